import type { ClusterEvent } from "../api/types";
import { useResource } from "../api/use_resource";
import { capitalised, moment, plural } from "../lib/format";
import { type Query, withQuery } from "../lib/url";
import { Loaded } from "../ui/loaded";
import { LongTable } from "../ui/long_table";
import { mentions } from "../ui/search";
import { Status } from "../ui/status";
import { type Burst, burstsOf } from "./event_bursts";
import { QueueLink } from "./links";

export const eventKinds: Record<string, string> = {
  promotion: "Promotion",
  in_sync: "Mirror",
  membership: "Membership",
  alarm: "Alarm",
  policy: "Policy",
  operation: "Operation",
  access: "Access",
  deletion: "Deletion",
};

const tones = { info: "info", warning: "warn", error: "bad" } as const;

interface Props {
  query: Query;
  /** Narrows what the node sent to the events that mention it. */
  containing?: string;
  rowsAtMost?: number;
}

export function EventList({ query, containing = "", rowsAtMost }: Props) {
  const events = useResource<ClusterEvent[]>(withQuery("events", query));
  const matches = ({ text, author, address, client }: ClusterEvent) =>
    mentions([text, author, address, client].join(" "), containing);
  // A queue's own history is the place for every step, and for no other queue's.
  const group = query.queue ? (all: ClusterEvent[]) => all.map((event): Burst => [{ ...event, count: 1 }]) : burstsOf;
  return (
    <Loaded resource={events}>
      {(all) => (
        <LongTable
          label="Events"
          rows={group(all.filter(matches)).slice(0, rowsAtMost)}
          rowKey={(burst) => burst.at(-1)?.id}
          pageSize={50}
          empty={all.length > 0 ? "No events match." : "Nothing has happened yet."}
          columns={[
            {
              title: "Time",
              cell: ([{ timestamp }]) => <time dateTime={new Date(timestamp).toISOString()}>{moment(timestamp)}</time>,
            },
            {
              title: "Kind",
              minor: true,
              cell: ([{ kind, severity }]) => <Status tone={tones[severity]}>{eventKinds[kind] ?? kind}</Status>,
            },
            { title: "What happened", kind: "prose", cell: (burst) => <Story burst={burst} /> },
          ]}
        />
      )}
    </Loaded>
  );
}

function Story({ burst }: { burst: Burst }) {
  const [latest, ...earlier] = burst;
  const total = burst.reduce((sum, event) => sum + event.count, 0);
  const unnamed = total - burst.length;
  return (
    <div class="story">
      <Sentence event={latest} />
      {total > 1 && (
        <details>
          <summary>and {plural(total - 1, "more", "more")} like it</summary>
          {earlier.map((event) => (
            <Sentence key={event.id} event={event} />
          ))}
          {unnamed > 0 && <p class="muted">{plural(unnamed, "other was", "others were")} only counted.</p>}
        </details>
      )}
    </div>
  );
}

/** Only these words take a capital. Any other is a node's name, which must stay as it is spelled. */
function opening(words: string): string {
  return /^(an?|the|queue|exchange|vhost|user|policy|operator|job|memory|disk) /.test(words)
    ? capitalised(words)
    : words;
}

/** Who asked and from where, as far as the event's text does not say it. */
function askedBy({ text, author, address, protocol, client }: ClusterEvent): string {
  const parts = [
    author && !text.includes(` by ${author}`) && `by ${author}`,
    address && `from ${address}`,
    protocol && `over ${protocol}`,
    client && `(${client})`,
  ];
  return parts.filter(Boolean).join(" ");
}

/** The node's own words, with the queue that they name as a link. */
function Sentence({ event }: { event: ClusterEvent }) {
  const { text, vhost, name } = event;
  const asked = askedBy(event);
  const by = asked && <span class="muted"> · {asked}</span>;
  const mention = `queue '${name ?? ""}' in vhost '${vhost ?? ""}'`;
  const at = text.indexOf(mention);
  if (at < 0 || name === null || vhost === null) {
    return (
      <p>
        {opening(text)}
        {by}
      </p>
    );
  }
  return (
    <p>
      {opening(text.slice(0, at))}
      <QueueLink vhost={vhost} name={name} />
      {vhost !== "/" && ` in ${vhost}`}
      {text.slice(at + mention.length)}
      {by}
    </p>
  );
}
