import type { ClusterNode } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { useRole, useSession } from "../../api/session";
import { bytes, count, duration, unknown } from "../../lib/format";
import { url, withQuery } from "../../lib/url";
import { EventList } from "../../parts/event_list";
import { nodeFacts, NodeState } from "../../parts/node_cards";
import { Opener } from "../../ui/dialog";
import { Card, Facts, Page } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { Notice } from "../../ui/status";
import { DrainButton, DrainNotice } from "./drain";
import { RemoveNodeDialog } from "./remove_dialog";
import { StopImpactCard } from "./stop_impact";

export function NodePage({ name }: { name: string }) {
  const resource = useResource<ClusterNode>(url`nodes/${name}`, { everyMs: 1000 });
  const { data } = resource;
  // A node cannot remove itself.
  const removable = useSession().overview.node !== name;
  const actions = useRole("administrator") && data && (
    <>
      <DrainButton node={data} />
      {removable ? (
        <Opener look="caution" dialog={<RemoveNodeDialog node={name} />}>
          Remove
        </Opener>
      ) : (
        <small>To remove it, use another node's console.</small>
      )}
    </>
  );
  return (
    <Page title={name} parent={<a href="#/nodes">Nodes</a>} about={data && <NodeState node={data} />} actions={actions}>
      <Loaded resource={resource} missing="No member of the cluster has this name.">
        {(node) => (
          <>
            {!node.running && (
              <Notice tone="bad">
                <b>{name} cannot be reached.</b> Start it again and it catches up by itself. Remove it only if it will
                never return.
              </Notice>
            )}
            {node.draining && <DrainNotice node={name} />}
            <div class="columns top">
              {node.running && <StopImpactCard node={name} />}
              <Details node={node} />
            </div>
            <Card title="History">
              <EventList query={{ node: name, limit: 200 }} rowsAtMost={20} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Details({ node }: { node: ClusterNode }) {
  const listeners = useSession().overview.listeners.filter((listener) => listener.node === node.name);
  const live = node.running && {
    "Disk alarm below": bytes(node.disk_free_limit),
    "Open files": `${count(node.fd_used)} of ${count(node.fd_total)}`,
    Connections: count(node.connections),
    "Up for": duration(node.uptime === undefined ? undefined : node.uptime / 1000),
    "Listens on": listeners.map(({ protocol, port }) => `${port} (${protocol})`).join(", "),
  };
  return (
    <Card title="Details" actions={<a href={withQuery("#/queues", { node: node.name })}>Its queues</a>}>
      <Facts
        facts={{
          ...nodeFacts(node),
          ...live,
          Raft: node.leader ? "Leader" : node.voter ? "Voter" : "Not yet a voter",
          "Cluster address": node.cluster_address ?? unknown,
          Version: node.version ?? unknown,
        }}
      />
    </Card>
  );
}
