import { useState } from "preact/hooks";
import { change } from "../../api/client";
import type { Message, Named } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { useOffered } from "../../app/session";
import { withQuery } from "../../lib/url";
import { useDraft } from "../../lib/use_draft";
import { queuePath } from "../../parts/links";
import { CloseButton, Dialog, FormDialog, Opener } from "../../ui/dialog";
import { RadioField, TextField } from "../../ui/fields";
import { Loaded } from "../../ui/loaded";
import { MessageList } from "./message_list";

export function BacklogActions({ queue }: { queue: Named }) {
  const browses = useOffered("/api/queues/{vhost}/{queue}/messages");
  const moves = useOffered("/api/queues/{vhost}/{queue}/move");
  return (
    <>
      {browses && <Opener dialog={<BrowseDialog queue={queue} />}>Browse</Opener>}
      {moves && <Opener dialog={<MoveDialog queue={queue} />}>Move messages</Opener>}
    </>
  );
}

function BrowseDialog({ queue }: { queue: Named }) {
  const [cursors, setCursors] = useState<string[]>([]);
  const path = withQuery(`${queuePath(queue)}/messages`, { limit: 10, after: cursors.at(-1) });
  const page = useResource<{ items: Message[]; next: string | null }>(path, { everyMs: 0 });
  const next = page.data?.next;
  return (
    <Dialog title={`Messages in ${queue.name}`} wide>
      <div class="row">
        <p class="muted grow">Browsing changes nothing in the queue.</p>
        <button type="button" disabled={cursors.length === 0} onClick={() => setCursors(cursors.slice(0, -1))}>
          Previous
        </button>
        <button
          type="button"
          disabled={!next || next === cursors.at(-1)}
          onClick={() => next && setCursors([...cursors, next])}
        >
          Next
        </button>
        <CloseButton />
      </div>
      <Loaded resource={page}>
        {({ items }) => <MessageList messages={items} empty="There are no messages here." />}
      </Loaded>
    </Dialog>
  );
}

const targets = { queue: "A queue", exchange: "An exchange", origin: "The queue in which each dead letter died" };

function MoveDialog({ queue }: { queue: Named }) {
  const [{ kind, name, limit, rate }, bind] = useDraft({ kind: "queue", name: "", limit: "", rate: "" });
  const move = () =>
    change("POST", `${queuePath(queue)}/move`, {
      to: kind === "origin" ? kind : { [kind]: name },
      limit: limit ? Number(limit) : undefined,
      rate: rate ? Number(rate) : undefined,
    });
  return (
    <FormDialog
      title={`Move messages from ${queue.name}`}
      submit="Move messages"
      done="Moving the messages."
      onSubmit={move}
    >
      <p>A message leaves this queue only once its target has it.</p>
      <RadioField label="To" options={targets} {...bind("kind")} />
      {kind !== "origin" && <TextField label="Its name" required {...bind("name")} />}
      <div class="columns narrow">
        <TextField label="At most" type="number" min={1} placeholder="All" {...bind("limit")} />
        <TextField label="Per second" type="number" min={1} placeholder="Full speed" {...bind("rate")} />
      </div>
    </FormDialog>
  );
}
