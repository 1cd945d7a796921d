import type { Account, Death, QueueInFull } from "../../api/types";
import { count, moment, plural } from "../../lib/format";
import type { Tone } from "../../ui/icon";
import { Card } from "../../ui/layout";
import { Status } from "../../ui/status";
import { Table } from "../../ui/table";

const outcomes = {
  "Still here": "info",
  Consumed: "good",
  "In another queue": "plain",
  "Dead-lettered": "warn",
  Dropped: "bad",
} satisfies Record<string, Tone>;

type Outcome = keyof typeof outcomes;

interface Entry {
  what: string;
  outcome: Outcome;
  messages: number;
}

const deaths: Record<Death, string> = {
  expired: "Expired",
  over_limit: "Pushed out by the length limit",
  refused: "Refused at the length limit",
  rejected: "Rejected by a consumer",
  delivery_limit: "Over the delivery limit",
};

function entriesOf({ here, left, dead_lettered: deadLettered, dropped }: Account): Entry[] {
  const entry = (what: string, outcome: Outcome, messages: number) => ({ what, outcome, messages });
  const died = (outcome: Outcome, counts: Record<Death, number>) =>
    (Object.keys(deaths) as Death[]).map((death) => entry(deaths[death], outcome, counts[death]));
  return [
    entry("Ready", "Still here", here.ready),
    entry("Waiting out a retry delay", "Still here", here.retrying),
    entry("Not yet acknowledged", "Still here", here.unacknowledged),
    entry("Not yet confirmed", "Still here", here.arriving),
    entry("Waiting for a dead-letter queue to take them", "Still here", here.leaving),
    entry("Acknowledged", "Consumed", left.acknowledged),
    entry("Moved", "In another queue", left.moved),
    ...died("Dead-lettered", deadLettered),
    ...died("Dropped", dropped),
    entry("Purged", "Dropped", left.purged),
    entry("Duplicate", "Dropped", left.duplicate),
  ].filter(({ messages }) => messages > 0);
}

export function QueueAccount({ queue: { account, stale } }: { queue: QueueInFull }) {
  return (
    <Card title="Where the messages went">
      {account ? (
        <Balance account={account} />
      ) : (
        <p class="muted">
          {stale
            ? "Only the queue's master knows, and this node has not heard from it."
            : "There is no account yet. Queues keep one from feature level 2."}
        </p>
      )}
    </Card>
  );
}

function Balance({ account }: { account: Account }) {
  const { inherited, received } = account.came;
  const entries = entriesOf(account);
  const total = inherited + received;
  return (
    <>
      <p>
        <b>{plural(received, "message")}</b> came since <time>{moment(account.since)}</time>, when the queue's master
        began.{inherited > 0 && ` It found ${count(inherited)} more in the queue.`}
      </p>
      {total > 0 && (
        <>
          <div class="shares" aria-hidden="true">
            {entries.map(({ what, outcome, messages }) => (
              <span
                key={what + outcome}
                class={outcomes[outcome]}
                style={{ flexGrow: messages }}
                title={`${what}: ${count(messages)}`}
              />
            ))}
          </div>
          <Table
            label="Where the messages went"
            rows={entries}
            rowKey={({ what, outcome }) => [what, outcome]}
            empty="None."
            columns={[
              { title: "Outcome", cell: ({ outcome }) => <Status tone={outcomes[outcome]}>{outcome}</Status> },
              { title: "How", kind: "prose", cell: ({ what }) => what },
              { title: "Messages", kind: "number", cell: ({ messages }) => count(messages) },
              { title: "Share", kind: "number", minor: true, cell: ({ messages }) => share(messages, total) },
            ]}
          />
        </>
      )}
    </>
  );
}

/** One message lost in a million must not be rounded away. */
function share(part: number, whole: number): string {
  const percent = Math.round((100 * part) / whole);
  if (percent === 0) return "< 1%";
  return percent === 100 && part < whole ? "> 99%" : `${percent}%`;
}
