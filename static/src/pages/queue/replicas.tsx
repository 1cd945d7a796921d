import { change } from "../../api/client";
import type { QueueInFull, Replica } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { useRole } from "../../api/session";
import { count, unknown } from "../../lib/format";
import { NodeLink, queuePath } from "../../parts/links";
import { percentDone } from "../../parts/queue_safety";
import { ActionButton } from "../../ui/action_button";
import { Opener } from "../../ui/dialog";
import { Card } from "../../ui/layout";
import { Notice, Status } from "../../ui/status";
import { Table } from "../../ui/table";
import { MoveMasterDialog, PromoteDialog } from "./master_dialogs";

interface Mastership {
  successor: string | null;
  sync_requested: boolean;
}

export function Replicas({ queue }: { queue: QueueInFull }) {
  const mastership = useResource<Mastership>(`${queuePath(queue)}/master`).data;
  return (
    <Card title="Replicas" actions={mastership && <ReplicaActions queue={queue} mastership={mastership} />}>
      {mastership?.successor && (
        <Notice tone="busy">The master moves to {mastership.successor} once that copy is complete.</Notice>
      )}
      <Table
        label="Replicas"
        rows={queue.replicas.toSorted((a, b) => a.node.localeCompare(b.node))}
        rowKey={(replica) => replica.node}
        empty="No node holds this queue."
        columns={[
          { title: "Node", cell: (replica) => (replica.removed ? replica.node : <NodeLink name={replica.node} />) },
          { title: "Role", cell: (replica) => (replica.role === "master" ? <b>Master</b> : "Mirror") },
          { title: "State", cell: (replica) => <ReplicaState replica={replica} /> },
          {
            title: "Behind by",
            kind: "number",
            cell: (replica) =>
              replica.role === "master" || replica.state === "down" ? unknown : count(replica.lag_messages),
          },
        ]}
      />
    </Card>
  );
}

function ReplicaState({ replica: { node, state, removed, catch_up: catchUp } }: { replica: Replica }) {
  if (removed) return <Status tone="bad">Removed</Status>;
  if (state === "down") return <Status tone="bad">Down</Status>;
  if (state === "in_sync") return <Status tone="good">In sync</Status>;
  if (state === "unsynced") return <Status tone="warn">Not in sync</Status>;
  return (
    <>
      <Status tone="busy">Catching up{catchUp && `, ${count(catchUp.done)} of ${count(catchUp.total)}`}</Status>
      {catchUp && <progress aria-label={`Catch-up of ${node}`} value={percentDone(catchUp)} max={100} />}
    </>
  );
}

function ReplicaActions({ queue, mastership }: { queue: QueueInFull; mastership: Mastership }) {
  const administrator = useRole("administrator");
  const path = queuePath(queue);

  if (queue.safety.status === "no_master")
    return administrator ? (
      <Opener look="caution" dialog={<PromoteDialog queue={queue} />}>
        Force a promotion
      </Opener>
    ) : null;
  if (mastership.successor) {
    return administrator ? (
      <ActionButton action={() => change("POST", `${path}/master`, { node: queue.node })} done="Cancelled the move.">
        Cancel the move
      </ActionButton>
    ) : null;
  }
  return (
    <>
      {queue.allowed.configure && <SyncButton queue={queue} requested={mastership.sync_requested} />}
      {administrator && !queue.exclusive && <Opener dialog={<MoveMasterDialog queue={queue} />}>Move master</Opener>}
    </>
  );
}

function SyncButton({ queue, requested }: { queue: QueueInFull; requested: boolean }) {
  if (!requested && queue.replicas.every((replica) => replica.state !== "unsynced")) return null;
  return (
    <ActionButton
      action={() => change("POST", `${queuePath(queue)}/actions`, { action: requested ? "cancel_sync" : "sync" })}
      done={requested ? "Stopped filling the mirrors." : "Filling the mirrors."}
    >
      {requested ? "Cancel sync" : "Sync"}
    </ActionButton>
  );
}
