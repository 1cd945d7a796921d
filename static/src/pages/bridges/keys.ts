// The keys of shovels and upstreams, other than those for which the editors have fields of their own.
import type { Setting } from "../../parts/settings";

const prefetch = {
  label: "Prefetch",
  help: "How many messages may be on their way at once. By default 1000.",
  type: "number",
} as const;

export const shovelKeys: Setting[] = [
  { key: "src-prefetch-count", ...prefetch },
  {
    key: "src-delete-after",
    label: "Delete the shovel after",
    help: "A number of messages, queue-length for those that wait when it starts, or never.",
    type: "json",
  },
  {
    key: "reconnect-delay",
    label: "Longest wait to reconnect (s)",
    help: "By default 5. With 0 it gives up at the first failure.",
    type: "number",
  },
  {
    key: "src-predeclared",
    label: "Wait for the source queue",
    help: "A missing queue is waited for, and not made.",
    type: "boolean",
  },
  {
    key: "dest-predeclared",
    label: "Wait for the destination queue",
    help: "A missing queue is waited for, and not made.",
    type: "boolean",
  },
  {
    key: "src-queue-args",
    label: "Arguments of the source queue",
    help: 'Used if it is missing. JSON, such as {"x-queue-type": "quorum"}.',
    type: "json",
  },
  {
    key: "dest-queue-args",
    label: "Arguments of the destination queue",
    help: 'Used if it is missing. JSON, such as {"x-queue-type": "quorum"}.',
    type: "json",
  },
  {
    key: "src-consumer-args",
    label: "Arguments of the consumer",
    help: 'JSON, such as {"x-priority": -1}.',
    type: "json",
  },
  {
    key: "src-yield-to-consumers",
    label: "Yield to other consumers",
    help: "It takes nothing while the source has another consumer.",
    type: "boolean",
  },
  {
    key: "dest-keep-route",
    label: "Keep the route",
    help: "In a queue of this cluster, each message keeps its exchange and routing key.",
    type: "boolean",
  },
  {
    key: "dest-publish-properties",
    label: "Properties to replace",
    help: 'JSON, such as {"delivery_mode": 2}.',
    type: "json",
  },
  {
    key: "dest-add-forward-headers",
    label: "Note the way in a header",
    help: "Adds x-shovelled to each message.",
    type: "boolean",
  },
  {
    key: "dest-add-timestamp-header",
    label: "Note the time in a header",
    help: "Adds x-shovelled-timestamp to each message.",
    type: "boolean",
  },
];

export const upstreamKeys: Setting[] = [
  { key: "exchange", label: "Exchange upstream", help: "By default it has the name of the one here.", type: "text" },
  { key: "queue", label: "Queue upstream", help: "By default it has the name of the one here.", type: "text" },
  { key: "prefetch-count", ...prefetch },
  { key: "reconnect-delay", label: "Longest wait to reconnect (s)", help: "By default 5.", type: "number" },
  {
    key: "max-hops",
    label: "Most hops",
    help: "How many links a message of an exchange may cross. By default 1.",
    type: "number",
  },
  {
    key: "trust-user-id",
    label: "Trust user ids",
    help: "Keeps user_id, which is otherwise removed.",
    type: "boolean",
  },
  {
    key: "queue-type",
    label: "Type of the link's queue",
    help: "An exchange's link keeps a queue upstream. This takes effect when that is made.",
    type: ["quorum", "classic"],
  },
  {
    key: "expires",
    label: "Lifetime of the link's queue when unused (ms)",
    help: "It is deleted, with its messages, after the link has been down this long.",
    type: "number",
  },
  {
    key: "message-ttl",
    label: "Message lifetime in the link's queue (ms)",
    help: "A message that has waited upstream this long expires.",
    type: "number",
  },
  {
    key: "resource-cleanup-mode",
    label: "Delete the link's queue",
    help: '"never" leaves it upstream when the link is removed.',
    type: ["never", "default"],
  },
  { key: "consumer-tag", label: "Consumer tag", help: "How the link's consumer is listed upstream.", type: "text" },
];
