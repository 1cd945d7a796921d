import { useState } from "preact/hooks";
import { change } from "../../api/client";
import type { Paged, Queue, Vhost } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { go } from "../../lib/address";
import { plural } from "../../lib/format";
import { url, withQuery } from "../../lib/url";
import { FormDialog, Opener } from "../../ui/dialog";
import { TextField } from "../../ui/fields";
import { Page } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { LimitsCard } from "./limits";
import { PermissionsCard } from "./permissions";
import { TopicPermissionsCard } from "./topic_permissions";

export function VhostPage({ name }: { name: string }) {
  const resource = useResource<Vhost>(url`vhosts/${name}`, { everyMs: 5000 });
  const { data } = resource;
  const actions = data && (
    <>
      <a class="button" href={withQuery("#/queues", { vhost: name })}>
        Its queues
      </a>
      <Opener look="caution" dialog={<DeleteDialog vhost={data} />}>
        Delete
      </Opener>
    </>
  );
  return (
    <Page title={name} parent={<a href="#/vhosts">Vhosts</a>} about={data?.description} actions={actions}>
      <Loaded resource={resource} missing="There is no such vhost.">
        {() => (
          <>
            <PermissionsCard of="vhost" name={name} />
            <TopicPermissionsCard vhost={name} />
            <LimitsCard
              path={url`vhost-limits/${name}`}
              labels={{ "max-connections": "Most connections", "max-queues": "Most queues" }}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function DeleteDialog({ vhost: { name, messages, queues_uncounted: uncounted } }: { vhost: Vhost }) {
  const [typed, setTyped] = useState("");
  const queues = useResource<Paged<Queue>>(url`queues/${name}?page=1&page_size=1`).data?.filtered_count;
  const remove = async () => {
    await change("DELETE", url`vhosts/${name}`);
    go("vhosts");
  };
  return (
    <FormDialog
      title={`Delete ${name}?`}
      submit="Delete vhost"
      danger
      disabled={typed !== name}
      done={`Deleted ${name}.`}
      onSubmit={remove}
    >
      <p>
        <b>
          {queues === undefined ? "Its queues" : plural(queues, "queue")} with{" "}
          {uncounted || messages == null ? "all their messages" : plural(messages, "message")}
        </b>{" "}
        will be lost for good, and so will its exchanges, bindings, policies and permissions. Its connections will be
        closed.
      </p>
      <TextField label="Type its name to confirm" value={typed} onChange={setTyped} />
    </FormDialog>
  );
}
