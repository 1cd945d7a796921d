import { change } from "../../api/client";
import { usePreview } from "../../api/preview";
import type { Queue } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { useSession } from "../../api/session";
import { bytes } from "../../lib/format";
import { useDraft } from "../../lib/use_draft";
import { ChangeDialog, ReviewDialog } from "../../parts/consequences";
import { queuePath } from "../../parts/links";
import { CloseButton, Dialog } from "../../ui/dialog";
import { RadioField } from "../../ui/fields";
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
  const title = `Move the master of ${queue.name}`;
  if (node === "") {
    return (
      <Dialog title={title}>
        <Notice tone="info">No other node can take it just now.</Notice>
        <div class="row end">
          <CloseButton />
        </div>
      </Dialog>
    );
  }
  return (
    <ChangeDialog
      title={title}
      submit="Move master"
      done={`Moving the master to ${node}.`}
      change={{ method: "POST", path: `${queuePath(queue)}/master`, body: { node } }}
    >
      <p>It is on {queue.node} now.</p>
      <RadioField label="Move it to" options={Object.fromEntries(options)} {...bind("node")} />
    </ChangeDialog>
  );
}

export function PromoteDialog({ queue }: { queue: Queue }) {
  const path = `${queuePath(queue)}/promotion`;
  // Naming the node keeps the promotion to the one that was previewed.
  const plan = useResource<{ node: string }>(path, { perishable: true });
  const body = { node: plan.data?.node, accept_loss: true };
  const preview = usePreview(plan.data && { method: "POST", path, body });
  return (
    <ReviewDialog
      title={`Force a promotion for ${queue.name}?`}
      submit="Promote and accept the loss"
      danger
      done="Promoted."
      preview={plan.error ? { error: plan.error } : preview}
      onSubmit={() => change("POST", path, body)}
    />
  );
}
