import { useState } from "preact/hooks";
import { change } from "../../api/client";
import type { Message, Named } from "../../api/types";
import { useDraft } from "../../lib/use_draft";
import { queuePath } from "../../parts/links";
import { CloseButton, Dialog } from "../../ui/dialog";
import { RadioField, TextField } from "../../ui/fields";
import { Form } from "../../ui/form";
import { MessageList, payloadLimitBytes } from "./message_list";

const fates = {
  ack_requeue_true: "Put them back, marked as redelivered",
  reject_requeue_false: "Reject them: they are dead-lettered, or else lost",
  ack_requeue_false: "Remove them for good",
};

export function GetDialog({ queue }: { queue: Named }) {
  const [{ count, ackmode }, bind] = useDraft({ count: "1", ackmode: "ack_requeue_true" });
  const [messages, setMessages] = useState<Message[]>();
  const removes = ackmode !== "ack_requeue_true";
  const get = async () => {
    const body = { count: Number(count), ackmode, encoding: "auto", truncate: payloadLimitBytes };
    setMessages(await change<Message[]>("POST", `${queuePath(queue)}/get`, body));
  };
  return (
    <Dialog title={`Get messages from ${queue.name}`} wide>
      <Form
        submit={removes ? "Get and remove" : "Get messages"}
        danger={removes}
        onSubmit={get}
        buttons={<CloseButton />}
      >
        <TextField label="How many" type="number" min={1} max={100} required {...bind("count")} />
        <RadioField label="Afterwards" options={fates} {...bind("ackmode")} />
      </Form>
      {messages && <MessageList messages={messages} empty="The queue has no ready messages." />}
    </Dialog>
  );
}
