import { useState } from "preact/hooks";
import { change } from "../../api/client";
import { includes, usePreview } from "../../api/preview";
import { useResource } from "../../api/use_resource";
import { list, plural } from "../../lib/format";
import { withQuery } from "../../lib/url";
import { ReviewDialog } from "../../parts/consequences";
import { Toggle } from "../../ui/fields";
import { Notice } from "../../ui/status";

interface Balance {
  moving: number;
  masters: Record<string, number>;
}

/** `onStarted` is given the number of moves. */
export function RebalanceDialog({ onStarted }: { onStarted: (moves: number) => void }) {
  const [unmirrored, setUnmirrored] = useState(true);
  const path = withQuery("rebalance/queues", { unmirrored, summary: true });
  const preview = usePreview({ method: "POST", path });
  const rebalance = async () => onStarted((await change<{ started: number }>("POST", path)).started);
  return (
    <ReviewDialog
      title="Rebalance masters?"
      submit="Rebalance"
      done="Rebalancing."
      preview={preview}
      onSubmit={rebalance}
    >
      {preview.data && !includes(preview.data, "masters_moved") && <p>No master would move.</p>}
      <Toggle
        label="Move unmirrored queues too"
        help="Their messages are copied to the new node first."
        value={unmirrored}
        onChange={setUnmirrored}
      />
    </ReviewDialog>
  );
}

/** The moves that are under way, and then the result of a rebalance that was asked for on this page. */
export function BalanceNotice({ started }: { started: number | undefined }) {
  const balance = useResource<Balance>("rebalance/queues", { everyMs: 1000, perishable: true }).data;
  if (!balance) return null;
  if (balance.moving > 0)
    return <Notice tone="busy">{plural(balance.moving, "master is", "masters are")} moving.</Notice>;
  if (started === undefined) return null;
  return (
    <Notice tone="info">
      {started > 0 ? `The rebalance began ${plural(started, "move")}.` : "The rebalance found nothing to move."} Masters
      now: {list(Object.entries(balance.masters).map(([node, masters]) => `${masters} on ${node}`))}.
    </Notice>
  );
}
