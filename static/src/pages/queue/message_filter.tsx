import { useState } from "preact/hooks";
import type { Named, Queue } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { plural } from "../../lib/format";
import { withQuery } from "../../lib/url";
import { useDebounced } from "../../lib/use_debounced";
import type { Bind } from "../../lib/use_draft";
import { queuePath } from "../../parts/links";
import { SelectField, TextField } from "../../ui/fields";

/** Named as the API names them. What is empty matches everything. */
export const noFilter = { routing_key: "", reason: "", header: "", header_value: "" };

export type MessageFilter = typeof noFilter;

export function conditionsOf(filter: MessageFilter): Record<string, string> {
  const meant = { ...filter, header_value: filter.header && filter.header_value };
  return Object.fromEntries(Object.entries(meant).filter(([, value]) => value !== ""));
}

const reasons = {
  "": "Any or none",
  rejected: "Rejected",
  expired: "Expired",
  maxlen: "Queue overflowed",
  delivery_limit: "Delivery limit",
};

export function FilterFields({ bind }: { bind: Bind<MessageFilter> }) {
  // A filter that is in force from the start must be in sight.
  const [open] = useState((Object.keys(noFilter) as (keyof MessageFilter)[]).some((name) => bind(name).value !== ""));
  return (
    <details open={open}>
      <summary>Only some messages</summary>
      <div class="stack tight">
        <div class="columns narrow">
          <TextField label="With routing key" code {...bind("routing_key")} />
          <SelectField label="Dead-letter reason" options={reasons} {...bind("reason")} />
        </div>
        <div class="columns narrow">
          <TextField label="With header" code {...bind("header")} />
          <TextField
            label="Whose value is"
            code
            placeholder="Anything"
            disabled={bind("header").value === ""}
            {...bind("header_value")}
          />
        </div>
      </div>
    </details>
  );
}

/** How many ready messages pass the filter. */
export function MatchCount({ queue, filter }: { queue: Named; filter: MessageFilter }) {
  const conditions = conditionsOf(useDebounced(filter));
  const path = withQuery(`${queuePath(queue)}/messages/count`, conditions);
  return Object.keys(conditions).length > 0 ? <Matches key={path} path={path} /> : <ReadyCount queue={queue} />;
}

function Matches({ path }: { path: string }) {
  const { data } = useResource<{ count: number; next: string | null }>(path, { everyMs: 0 });
  if (!data) return null;
  const matches = plural(data.count, "message matches", "messages match");
  return <b>{data.next === null ? `${matches}.` : `${matches} so far: the queue is too long to search at once.`}</b>;
}

function ReadyCount({ queue }: { queue: Named }) {
  const { data } = useResource<Queue>(queuePath(queue));
  if (!data || data.stale || data.messages_ready === null) return null;
  return <b>{plural(data.messages_ready, "message is", "messages are")} ready.</b>;
}
