import { change } from "../../api/client";
import type { Queue } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { useSession } from "../../api/session";
import { bytes } from "../../lib/format";
import { useDraft } from "../../lib/use_draft";
import { queuePath } from "../../parts/links";
import { masterWasRemoved } from "../../parts/queue_safety";
import { FormDialog } from "../../ui/dialog";
import { RadioField } from "../../ui/fields";
import { Loaded } from "../../ui/loaded";
import { Notice } from "../../ui/status";

export function MoveMasterDialog({ queue }: { queue: Queue }) {
  const candidates = (useSession().nodes ?? []).filter(
    (node) => node.running && node.voter && !node.draining && node.name !== queue.node,
  );
  const inSync = (node: string) =>
    queue.replicas.some((replica) => replica.node === node && replica.state === "in_sync");
  const names = candidates.map((node) => node.name);
  const [{ node }, bind] = useDraft({ node: names.find(inSync) ?? names[0] ?? "" });
  const options = names.map(
    (name) =>
      [name, inSync(name) ? `${name}: in sync` : `${name}: up to ${bytes(queue.message_bytes)} to copy first`] as const,
  );
  return (
    <FormDialog
      title={`Move the master of ${queue.name}`}
      submit="Move master"
      done={`Moving the master to ${node}.`}
      disabled={node === ""}
      onSubmit={() => change("POST", `${queuePath(queue)}/master`, { node })}
    >
      <p>It is on {queue.node} now. A planned move loses nothing, and clients stay connected.</p>
      {names.length > 0 ? (
        <RadioField label="Move it to" options={Object.fromEntries(options)} {...bind("node")} />
      ) : (
        <Notice tone="info">No other node can take it just now.</Notice>
      )}
    </FormDialog>
  );
}

export function PromoteDialog({ queue }: { queue: Queue }) {
  const path = `${queuePath(queue)}/promotion`;
  const plan = useResource<{ node: string; warning: string }>(path);
  return (
    <FormDialog
      title={`Force a promotion for ${queue.name}?`}
      submit="Promote and accept the loss"
      danger
      done="Promoted."
      disabled={!plan.data}
      onSubmit={() => change("POST", path, { node: plan.data?.node, accept_loss: true })}
    >
      <Loaded resource={plan}>{({ warning }) => <Notice tone="warn">{warning}</Notice>}</Loaded>
      {!masterWasRemoved(queue) && <p>If {queue.node} can be brought back, do that instead.</p>}
    </FormDialog>
  );
}
