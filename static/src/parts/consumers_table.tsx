import type { Consumer } from "../api/types";
import { count } from "../lib/format";
import { LongTable } from "../ui/long_table";
import { closeColumn } from "./close_connection";
import { ConnectionLink, QueueLink } from "./links";

/** `within` names what the page is about, which needs no column. */
export function ConsumersTable({ consumers, within }: { consumers: Consumer[]; within?: "queue" | "connection" }) {
  return (
    <LongTable
      label="Consumers"
      rows={consumers}
      rowKey={(consumer) => [consumer.channel_details.name, consumer.consumer_tag]}
      empty="No consumers."
      columns={[
        {
          title: "Tag",
          kind: "name",
          cell: (consumer) => (
            <>
              <code>{consumer.consumer_tag}</code>
              {consumer.exclusive && <small>exclusive</small>}
            </>
          ),
        },
        within !== "queue" && { title: "Queue", cell: (consumer) => <QueueLink {...consumer.queue} /> },
        within !== "connection" && {
          title: "Connection",
          kind: "name",
          minor: true,
          cell: ({ channel_details: channel }) => (
            <ConnectionLink name={channel.connection_name} user={channel.user} client={channel.user_provided_name} />
          ),
        },
        within !== "connection" && { title: "User", minor: true, cell: (consumer) => consumer.channel_details.user },
        within !== "connection" && { title: "Node", minor: true, cell: (consumer) => consumer.channel_details.node },
        {
          title: "Acks",
          minor: true,
          cell: (consumer) => (consumer.ack_required ? "manual" : "automatic"),
        },
        {
          title: "Prefetch",
          kind: "number",
          minor: true,
          cell: ({ prefetch_count: most }) => (most > 0 ? count(most) : "no limit"),
        },
        { title: "Unacked", kind: "number", cell: (consumer) => count(consumer.messages_unacknowledged) },
        within !== "connection" &&
          closeColumn(({ channel_details: channel }: Consumer) => ({
            name: channel.connection_name,
            user: channel.user,
          })),
      ]}
    />
  );
}
