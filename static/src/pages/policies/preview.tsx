import type { PolicyKind, PolicyPreview, PreviewedQueue } from "../../api/types";
import { type Resource, useResource } from "../../api/use_resource";
import { bytes, list, plural } from "../../lib/format";
import { useDebounced } from "../../lib/use_debounced";
import { Card } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { LongTable } from "../../ui/long_table";
import { Notice, Status, Warnings } from "../../ui/status";
import { bodyOf, type PolicyDraft, policyPath } from "./policy";

export function usePreview(kind: PolicyKind, typing: PolicyDraft): Resource<PolicyPreview> {
  const draft = useDebounced(typing);
  const path = policyPath(kind, { vhost: draft.vhost, name: draft.name || "(unnamed)" });
  return useResource<PolicyPreview>(`${path}/preview`, { everyMs: 15_000, body: bodyOf(draft) });
}

export function LossNotice({ queues }: { queues: PreviewedQueue[] }) {
  const losing = queues.filter(losesCopies).length;
  return losing > 0 ? <Notice tone="warn">{plural(losing, "queue")} will lose mirrors.</Notice> : null;
}

function losesCopies(queue: PreviewedQueue): boolean {
  return queue.copies_after < queue.copies_before;
}

export function Preview({ preview }: { preview: Resource<PolicyPreview> }) {
  return (
    <Card title="What it would do">
      <Loaded resource={preview}>
        {(result) => (
          <>
            <p role="status">{summaryOf(result)}</p>
            <Warnings warnings={result.warnings} />
            <PreviewedQueues queues={result.queues} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

function summaryOf({ queues, exchanges, bytes_to_copy: toCopy }: PolicyPreview): string {
  const gaining = queues.filter((queue) => queue.mirrors_gained.length > 0).length;
  const losing = queues.filter(losesCopies).length;
  const governed = [plural(queues.filter((queue) => queue.applies).length, "queue")];
  if (exchanges.length > 0) governed.push(plural(exchanges.length, "exchange"));
  return [
    `Applies to ${list(governed)}.`,
    gaining > 0 ? `${plural(gaining, "gains", "gain")} mirrors, with ${bytes(toCopy)} to copy.` : "",
    losing > 0 ? `${plural(losing, "loses", "lose")} mirrors.` : "",
  ].join(" ");
}

/** Those that lose copies come first, as they are what a careless policy harms, and then those that it governs. */
export function PreviewedQueues({ queues }: { queues: PreviewedQueue[] }) {
  const rank = (queue: PreviewedQueue) => (losesCopies(queue) ? 0 : queue.applies ? 1 : 2);
  return (
    <LongTable
      label="Affected queues"
      rows={queues.toSorted((a, b) => rank(a) - rank(b))}
      rowKey={(queue) => queue.name}
      pageSize={12}
      empty="No queue matches yet. The policy will apply to those declared later."
      columns={[
        {
          title: "Queue",
          kind: "name",
          cell: (queue) => (
            <>
              {queue.name}
              <small>{describePrecedence(queue)}</small>
            </>
          ),
        },
        { title: "Copies", cell: (queue) => <Copies queue={queue} /> },
        {
          title: "Mirrors",
          minor: true,
          cell: (queue) =>
            [...queue.mirrors_gained.map((node) => `+${node}`), ...queue.mirrors_lost.map((node) => `−${node}`)].join(
              " ",
            ),
        },
        { title: "To copy", kind: "number", cell: (queue) => bytes(queue.bytes_to_copy) },
      ]}
    />
  );
}

function describePrecedence({
  applies,
  shadows,
  shadowed_by: shadowedBy,
  policy_after: after,
}: PreviewedQueue): string {
  if (shadowedBy) return `shadowed by ${shadowedBy}`;
  if (applies) return shadows ? `shadows ${shadows}` : "";
  return after ? `passes to ${after}` : "left with no policy";
}

function Copies({ queue: { copies_before: before, copies_after: after } }: { queue: PreviewedQueue }) {
  if (before === after) return <span class="muted">stays {after}</span>;
  return (
    <Status tone={after > before ? "good" : "warn"}>
      {before} → {after}
    </Status>
  );
}
