import type { ClusterEvent } from "../api/types";
import { useResource } from "../api/use_resource";
import { moment } from "../lib/format";
import { type Query, withQuery } from "../lib/url";
import { Loaded } from "../ui/loaded";
import { LongTable } from "../ui/long_table";
import { Status } from "../ui/status";

export const eventKinds: Record<string, string> = {
  promotion: "Promotion",
  in_sync: "Mirror",
  membership: "Membership",
  alarm: "Alarm",
  policy: "Policy",
  operation: "Operation",
};

const tones = { info: "plain", warning: "warn", error: "bad" } as const;

/** `containing` narrows what the node sent to the events that mention it. */
export function EventList({ query, containing = "" }: { query: Query; containing?: string }) {
  const events = useResource<ClusterEvent[]>(withQuery("events", query));
  const matches = ({ text, author }: ClusterEvent) =>
    `${text} ${author ?? ""}`.toLowerCase().includes(containing.toLowerCase());
  return (
    <Loaded resource={events}>
      {(all) => (
        <LongTable
          label="Events"
          rows={all.filter(matches)}
          rowKey={(event) => event.id}
          pageSize={50}
          empty={all.length > 0 ? "No events match." : "Nothing has happened yet."}
          columns={[
            {
              title: "Time",
              cell: (event) => (
                <time dateTime={new Date(event.timestamp).toISOString()}>{moment(event.timestamp)}</time>
              ),
            },
            {
              title: "Kind",
              minor: true,
              cell: (event) => <Status tone={tones[event.severity]}>{eventKinds[event.kind] ?? event.kind}</Status>,
            },
            { title: "What happened", kind: "prose", cell: (event) => event.text },
            { title: "By", minor: true, cell: (event) => event.author },
          ]}
        />
      )}
    </Loaded>
  );
}
