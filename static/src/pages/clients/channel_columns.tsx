import type { Channel } from "../../api/types";
import { count, rate } from "../../lib/format";
import { Tags } from "../../ui/status";
import type { Column } from "../../ui/table";

export const channelColumns: Column<Channel>[] = [
  { title: "Channel", cell: (channel) => channel.number },
  {
    title: "Mode",
    minor: true,
    cell: (channel) => <Tags tags={[channel.confirm && "confirms", channel.transactional && "transactions"]} />,
  },
  {
    title: "Consumers",
    kind: "number",
    sort: "consumer_count",
    minor: true,
    cell: (channel) => count(channel.consumer_count),
  },
  { title: "Prefetch", kind: "number", minor: true, cell: (channel) => count(channel.prefetch_count) },
  {
    title: "Unacked",
    kind: "number",
    sort: "messages_unacknowledged",
    cell: (channel) => count(channel.messages_unacknowledged),
  },
  {
    title: "Unconfirmed",
    kind: "number",
    sort: "messages_unconfirmed",
    minor: true,
    cell: (channel) => count(channel.messages_unconfirmed),
  },
  { title: "In", kind: "number", minor: true, cell: (channel) => rate(channel.message_stats?.publish_details?.rate) },
  {
    title: "Out",
    kind: "number",
    minor: true,
    cell: (channel) => rate(channel.message_stats?.deliver_get_details?.rate),
  },
];
