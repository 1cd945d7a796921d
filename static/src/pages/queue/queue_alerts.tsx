import type { Queue } from "../../api/types";
import { list, plural } from "../../lib/format";
import { isIdleShard, safetyTone } from "../../parts/queue_safety";
import { Notice } from "../../ui/status";

export function QueueAlerts({ queue }: { queue: Queue }) {
  return (
    <>
      <SafetyAlert queue={queue} />
      {queue.stale && (
        <Notice tone="warn">The master has not reported lately. These are the last figures that it gave.</Notice>
      )}
      {isIdleShard(queue) && (
        <Notice tone="warn">
          This shard has no consumer, so its share of the exchange's messages is not being processed.
        </Notice>
      )}
    </>
  );
}

function SafetyAlert({ queue }: { queue: Queue }) {
  const { status, copies_in_sync: copies, copies_wanted: wanted, copies_required: required } = queue.safety;
  const down = queue.replicas.filter((replica) => replica.state === "down").map((replica) => replica.node);
  const cause = down.length > 0 && `${list(down)} ${down.length === 1 ? "is" : "are"} down.`;

  if (status === "no_master") {
    return (
      <Notice tone="bad">
        <b>This queue has no master.</b> {cause} It takes and delivers nothing until a node with a complete copy is
        back.
      </Notice>
    );
  }
  if (status === "unmirrored" || copies >= wanted) return null;
  return (
    <Notice tone={safetyTone(queue)}>
      <b>{copies === 1 ? "This queue is down to one copy." : `This queue has ${copies} of its ${wanted} copies.`}</b>{" "}
      {cause} {status === "syncing" && "A mirror is catching up. "}
      {queue.safety.confirms_wait &&
        `Publishers wait for their confirms until ${plural(required, "copy is", "copies are")} in sync.`}
    </Notice>
  );
}
