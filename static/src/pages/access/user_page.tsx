import type { User } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { go } from "../../lib/address";
import { url } from "../../lib/url";
import { ChangeDialog } from "../../parts/consequences";
import { Opener } from "../../ui/dialog";
import { Page } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { Tags } from "../../ui/status";
import { LimitsCard } from "./limits";
import { PermissionsCard } from "./permissions";
import { TopicPermissionsCard } from "./topic_permissions";
import { EditUserDialog } from "./user_dialog";

export function UserPage({ name }: { name: string }) {
  const resource = useResource<User>(url`users/${name}`, { everyMs: 5000 });
  const { data } = resource;
  const actions = data && (
    <>
      <Opener dialog={<EditUserDialog name={name} />}>Edit</Opener>
      <Opener look="caution" dialog={<DeleteDialog name={name} />}>
        Delete
      </Opener>
    </>
  );
  return (
    <Page title={name} parent={<a href="#/users">Users</a>} about={data && <Tags tags={data.tags} />} actions={actions}>
      <Loaded resource={resource} missing="There is no such user.">
        {() => (
          <>
            <PermissionsCard of="user" name={name} />
            <TopicPermissionsCard user={name} />
            <LimitsCard
              path={url`user-limits/${name}`}
              labels={{ "max-connections": "Most connections", "max-channels": "Most channels" }}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function DeleteDialog({ name }: { name: string }) {
  return (
    <ChangeDialog
      title={`Delete ${name}?`}
      submit="Delete user"
      danger
      done={`Deleted ${name}.`}
      change={{ method: "DELETE", path: url`users/${name}` }}
      onDone={() => go("users")}
    />
  );
}
