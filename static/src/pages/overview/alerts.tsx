import { useSession } from "../../api/session";
import type { Paged, Queue } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { plural } from "../../lib/format";
import { url, withQuery } from "../../lib/url";
import { shardPrefix } from "../../parts/queue_safety";
import { Notice, Warnings } from "../../ui/status";

export function Alerts() {
  const { overview, user } = useSession();
  const idleShards =
    useResource<Paged<Queue>>(
      withQuery("queues", { page: 1, page_size: 1, filter: "no_consumers", name: `^${shardPrefix}`, use_regex: true }),
      { everyMs: 5000 },
    ).data?.filtered_count ?? 0;
  return (
    <>
      {overview.alarms.map(({ node, resource }) => (
        <Notice key={node + resource} tone="bad">
          <b>
            {node} is short of {resource === "disk" ? "disk space" : "memory"}.
          </b>{" "}
          Publishers are held back until it has room again. Consumers carry on.
        </Notice>
      ))}
      <Warnings warnings={overview.warnings} />
      {idleShards > 0 && (
        <Notice tone="warn">
          <a href={withQuery("#/queues", { filter: "no_consumers", search: shardPrefix })}>
            {plural(idleShards, "shard has", "shards have")} no consumer
          </a>
          , so a share of the messages is not being processed.
        </Notice>
      )}
      {overview.default_password_in_use && (
        <Notice tone="warn">
          The default password is still in use.{" "}
          <a href={user.default_password ? url`#/users/${user.name}` : "#/users"}>Change it</a>.
        </Notice>
      )}
    </>
  );
}
