import { usePreview } from "../../api/preview";
import type { TopicPermission } from "../../api/types";
import { type Save, saveIfNew } from "../../api/use_edited";
import { useResource } from "../../api/use_resource";
import { url } from "../../lib/url";
import { useDraft } from "../../lib/use_draft";
import { ChangeDialog, DraftDialog } from "../../parts/consequences";
import { Editing } from "../../parts/editing";
import { Opener } from "../../ui/dialog";
import { TextField } from "../../ui/fields";
import { Card, Page } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { LongTable } from "../../ui/long_table";
import { Pattern, sideColumn, SideField, useNamesOf } from "./grant_parts";

function pathOf({ vhost, user }: TopicPermission): string {
  return url`topic-permissions/${vhost}/${user}`;
}

export function TopicPermissionsPage() {
  return (
    <Page
      title="Topic permissions"
      parent={<a href="#/users">Users</a>}
      about="Each limits the routing keys with which one user publishes to, and binds to, one topic exchange."
    >
      <TopicPermissionsCard />
    </Page>
  );
}

/** Those of one user, of one vhost, or all. */
export function TopicPermissionsCard({ user, vhost }: { user?: string; vhost?: string }) {
  const owner = user ? url`users/${user}/` : vhost ? url`vhosts/${vhost}/` : "";
  const permissions = useResource<TopicPermission[]>(`${owner}topic-permissions`, { everyMs: 5000 });
  const fresh = { user: user ?? "", vhost: vhost ?? "", exchange: "", write: "", read: "" };
  return (
    <Card title="Topic permissions" actions={<Opener dialog={<TopicDialog permission={fresh} />}>Limit topics</Opener>}>
      <Loaded resource={permissions}>
        {(rows) => (
          <LongTable
            label="Topic permissions"
            rows={rows}
            rowKey={(row) => [row.vhost, row.user, row.exchange]}
            empty="No routing keys are limited."
            columns={[
              !user && sideColumn("user"),
              !vhost && sideColumn("vhost"),
              { title: "Exchange", kind: "name", cell: ({ exchange }) => exchange },
              { title: "Write", cell: ({ write }) => <Pattern text={write} /> },
              { title: "Read", cell: ({ read }) => <Pattern text={read} /> },
              { title: "Actions", kind: "actions", cell: (permission) => <RowActions permission={permission} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function RowActions({ permission }: { permission: TopicPermission }) {
  const { user, exchange } = permission;
  const subject = `${user} on ${exchange}`;
  const edit = (
    <Editing<TopicPermission[]> path={pathOf(permission)} title="Topic permission">
      {({ value, save }) => {
        const current = value.find((each) => each.exchange === exchange);
        return <TopicDialog permission={current ?? permission} replace={save} />;
      }}
    </Editing>
  );
  const lift = (
    <ChangeDialog
      title="Lift this limit?"
      submit="Lift"
      danger
      done="Lifted the limit."
      change={{ method: "DELETE", path: pathOf(permission) + url`/${exchange}` }}
    />
  );
  return (
    <>
      <Opener look="quiet" subject={subject} dialog={edit}>
        Edit
      </Opener>
      <Opener look="quiet" subject={subject} dialog={lift}>
        Lift
      </Opener>
    </>
  );
}

function TopicDialog({ permission, replace }: { permission: TopicPermission; replace?: Save }) {
  const [draft, bind] = useDraft(permission);
  const users = useNamesOf("user");
  const vhosts = useNamesOf("vhost");
  const { user, vhost, exchange, write, read } = draft;
  const body = { exchange, write, read };
  const chosen = user !== "" && vhost !== "" && exchange !== "";
  const preview = usePreview(chosen ? { method: "PUT", path: pathOf(draft), body, onlyIfNew: !replace } : undefined);
  return (
    <DraftDialog
      title={replace ? `Topics of ${user} on ${exchange}` : "New topic permission"}
      submit="Save topic permission"
      preview={chosen ? preview : undefined}
      done="Saved the topic permission."
      onSubmit={() => (replace ? replace(body) : saveIfNew(pathOf(draft), body))}
    >
      {permission.user === "" && <SideField side="user" among={users} {...bind("user")} />}
      {permission.vhost === "" && <SideField side="vhost" among={vhosts} {...bind("vhost")} />}
      {!replace && (
        <TextField label="Exchange" required help="Only a topic exchange is limited." {...bind("exchange")} />
      )}
      <p class="muted">
        Each is a regular expression for routing keys, and may hold {"{username}"} and {"{vhost}"}. Empty allows only
        the empty key.
      </p>
      <TextField label="Write" code help="The keys to publish with." {...bind("write")} />
      <TextField label="Read" code help="The keys to bind with. Bindings that exist stay." {...bind("read")} />
    </DraftDialog>
  );
}
