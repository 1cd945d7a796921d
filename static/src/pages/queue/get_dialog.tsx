import { useState } from "preact/hooks";
import { change, request } from "../../api/client";
import { isReviewed, usePreview } from "../../api/preview";
import type { Message, Named } from "../../api/types";
import { withQuery } from "../../lib/url";
import { useDraft } from "../../lib/use_draft";
import { LiveConsequences } from "../../parts/consequences";
import { queuePath } from "../../parts/links";
import { CloseButton, Dialog } from "../../ui/dialog";
import { RadioField, TextField } from "../../ui/fields";
import { Form } from "../../ui/form";
import { MessageList, payloadLimitBytes } from "./message_list";

const fates = {
  look: "Put them back, exactly as they were",
  reject_requeue_false: "Reject them: they are dead-lettered, or else lost",
  ack_requeue_false: "Remove them for good",
};

/** A requeue would count towards a delivery limit and start a retry delay, so these messages never leave the queue. */
async function look(queue: Named, limit: number): Promise<Message[]> {
  const query = { order: "delivery", limit, truncate: payloadLimitBytes };
  return (await request<{ items: Message[] }>(withQuery(`${queuePath(queue)}/messages`, query))).items;
}

export function GetDialog({ queue }: { queue: Named }) {
  const [{ count, fate }, bind] = useDraft({ count: "1", fate: "look" });
  const [messages, setMessages] = useState<Message[]>();
  const removes = fate !== "look";
  const path = `${queuePath(queue)}/get`;
  const body = { count: Number(count), ackmode: fate, encoding: "auto", truncate: payloadLimitBytes };
  const preview = usePreview(removes ? { method: "POST", path, body } : undefined);
  const get = async () =>
    setMessages(await (removes ? change<Message[]>("POST", path, body) : look(queue, body.count)));
  return (
    <Dialog title={`Get messages from ${queue.name}`} wide>
      <Form
        submit={removes ? "Get and remove" : "Get messages"}
        danger={removes}
        disabled={removes && !isReviewed(preview)}
        onSubmit={get}
        buttons={<CloseButton />}
      >
        <TextField label="How many" type="number" min={1} max={100} required {...bind("count")} />
        <RadioField label="Afterwards" options={fates} {...bind("fate")} />
        {removes && <LiveConsequences preview={preview} />}
      </Form>
      {messages && <MessageList messages={messages} empty="No message can be delivered now." />}
    </Dialog>
  );
}
