import { change } from "../../api/client";
import { usePreview } from "../../api/preview";
import type { QueueInFull } from "../../api/types";
import { useDraft } from "../../lib/use_draft";
import { DraftDialog } from "../../parts/consequences";
import { queuePath } from "../../parts/links";
import { RadioField, TextField } from "../../ui/fields";
import { conditionsOf, FilterFields, type MessageFilter } from "./message_filter";

const targets = { queue: "A queue", exchange: "An exchange", origin: "The queue in which each dead letter died" };

export function MoveDialog({ queue, filter: initial }: { queue: QueueInFull; filter: MessageFilter }) {
  // The other two targets are reached through the default exchange.
  const { publish } = queue.allowed;
  const [{ kind, name, limit, rate }, bind] = useDraft({
    kind: publish ? "queue" : "exchange",
    name: "",
    limit: "",
    rate: "",
  });
  const [filter, bindFilter] = useDraft(initial);
  const path = `${queuePath(queue)}/move`;
  const body = {
    to: kind === "origin" ? kind : { [kind]: name },
    filter: conditionsOf(filter),
    limit: limit ? Number(limit) : undefined,
    rate: rate ? Number(rate) : undefined,
  };
  const hasTarget = kind === "origin" || name !== "";
  const preview = usePreview(hasTarget ? { method: "POST", path, body } : undefined);
  return (
    <DraftDialog
      title={`Move messages from ${queue.name}`}
      submit="Start moving"
      done="Moving the messages."
      preview={hasTarget ? preview : undefined}
      onSubmit={() => change("POST", path, body)}
    >
      <RadioField label="To" options={publish ? targets : { exchange: targets.exchange }} {...bind("kind")} />
      {kind !== "origin" && <TextField label="Its name" required {...bind("name")} />}
      <div class="columns narrow">
        <TextField label="At most" type="number" min={1} placeholder="All" {...bind("limit")} />
        <TextField label="Per second" type="number" min={1} placeholder="Full speed" {...bind("rate")} />
      </div>
      <FilterFields bind={bindFilter} />
    </DraftDialog>
  );
}
