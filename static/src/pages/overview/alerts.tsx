import { useRole, useSession } from "../../api/session";
import type { BridgeReport, Paged, Queue } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { plural } from "../../lib/format";
import { url, withQuery } from "../../lib/url";
import { isStuck, stateFields, stateOf } from "../../parts/bridge_states";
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
      {useRole("monitoring") && <BridgeAlerts />}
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

function BridgeAlerts() {
  const shovels = useResource<Partial<BridgeReport>[]>(`shovels?columns=${stateFields}`, { everyMs: 5000 });
  const links = useResource<Partial<BridgeReport>[]>(`federation-links?columns=${stateFields}`, { everyMs: 5000 });
  const states = [...(shovels.data ?? []), ...(links.data ?? [])].map(stateOf);
  const stuck = states.filter(isStuck).length;
  const stopped = states.filter((state) => state === "stopped").length;
  return (
    <>
      {stuck > 0 && (
        <Notice tone="bad">
          <a href="#/bridges?filter=stuck">
            {plural(stuck, "bridge has failed or is", "bridges have failed or are")} blocked
          </a>
          , so messages are not being passed on.
        </Notice>
      )}
      {stopped > 0 && (
        <Notice tone="info">
          <a href="#/bridges?filter=stopped">{plural(stopped, "bridge is", "bridges are")} stopped</a>.
        </Notice>
      )}
    </>
  );
}
