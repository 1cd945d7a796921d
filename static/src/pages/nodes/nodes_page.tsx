import { change } from "../../api/client";
import type { ClusterNode } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { useRole, useSession } from "../../api/session";
import { plural } from "../../lib/format";
import { NodeLink } from "../../parts/links";
import { NodeCards } from "../../parts/node_cards";
import { FormDialog, Opener } from "../../ui/dialog";
import { Card, Page } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { Notice, Warnings } from "../../ui/status";
import { Table } from "../../ui/table";
import { DrainButton } from "./drain";
import { ReleasesCard } from "./releases";
import { StopVerdict } from "./stop_impact";

export function NodesPage() {
  const { nodes, overview } = useSession();
  const administrator = useRole("administrator");
  const moving = useResource<{ moving: number }>("rebalance/queues").data?.moving ?? 0;
  return (
    <Page title="Nodes" actions={administrator && <Opener dialog={<RebalanceDialog />}>Rebalance masters</Opener>}>
      {moving > 0 && <Notice tone="busy">{plural(moving, "master is", "masters are")} moving.</Notice>}
      <Warnings warnings={overview.warnings} />
      <Loaded resource={{ data: nodes }}>
        {(all) => (
          <>
            <NodeCards nodes={all} />
            <Card title="Can I stop a node?">
              <Table<ClusterNode>
                label="Effect of stopping each node"
                rows={all.filter((node) => node.running)}
                rowKey={(node) => node.name}
                empty="No node is running."
                columns={[
                  { title: "Node", cell: (node) => <NodeLink name={node.name} /> },
                  { title: "Answer", kind: "prose", cell: (node) => <StopVerdict node={node.name} /> },
                  administrator && { title: "Actions", kind: "actions", cell: (node) => <DrainButton node={node} /> },
                ]}
              />
            </Card>
            <ReleasesCard />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function RebalanceDialog() {
  return (
    <FormDialog
      title="Rebalance masters?"
      submit="Rebalance"
      done="Rebalancing."
      onSubmit={() => change("POST", "rebalance/queues")}
    >
      <p>
        Masters move to their mirrors until each node has about as many. Nothing is lost, and clients stay connected.
      </p>
    </FormDialog>
  );
}
