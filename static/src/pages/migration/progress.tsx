// Each queue's progress, and who is still connected to the old broker.
import { useAddress } from "../../lib/address";
import { count, rate, sentence, unknown, visible } from "../../lib/format";
import { Card, Figures } from "../../ui/layout";
import { LongTable } from "../../ui/long_table";
import { mentions, Search } from "../../ui/search";
import { Notice, Status } from "../../ui/status";
import { queueColumn, queueKey } from "./report";
import type { OldClient, Progress, QueueProgress } from "./types";

// In the order of the table, so that among thousands those that need attention come first.
const tones = {
  failed: "bad",
  blocked: "warn",
  held: "warn",
  moving: "busy",
  waiting: "info",
  starting: "busy",
  stopped: "warn",
  left: "plain",
  empty: "good",
} as const;

const rank = ({ state }: QueueProgress) => Object.keys(tones).indexOf(state);

function State({ queue: { state, reason } }: { queue: QueueProgress }) {
  return (
    <div class="bridge">
      <Status tone={tones[state]}>{state}</Status>
      {reason && <small>{sentence(reason)}</small>}
    </div>
  );
}

export function ProgressCards({ progress }: { progress: Progress }) {
  const { search = "" } = useAddress().query;
  const queues = progress.queues
    .filter(({ vhost, name, state }) => mentions([vhost, name, state].join("\n"), search))
    .sort((one, other) => rank(one) - rank(other));
  return (
    <>
      {progress.state === "stopped" && (
        <Notice tone="warn">The migration is stopped. No message is carried until you start it again.</Notice>
      )}
      <Card title="3. Move the clients">
        <p>
          Point the consumers at Warren first, and then the publishers. Where order matters, stop a queue's publishers
          and let it become empty before they publish here.
        </p>
        <Figures
          figures={{
            "Messages there": (progress.uncounted_queues > 0 ? "at least " : "") + count(progress.remaining),
            Moved: count(progress.moved),
            "Clients there": count(progress.clients.length),
          }}
        />
        <LongTable<OldClient>
          label="Still connected to the old broker"
          rows={progress.clients}
          rowKey={(client) => client.name}
          empty="No client is connected to the old broker."
          columns={[
            {
              title: "Still connected there",
              kind: "name",
              cell: ({ name, label }) => (
                <>
                  {visible(label)}
                  <small>{name}</small>
                </>
              ),
            },
            { title: "User", cell: ({ user }) => visible(user) },
            { title: "Vhost", minor: true, cell: ({ vhost }) => visible(vhost) },
            { title: "Protocol", minor: true, cell: ({ protocol }) => protocol },
            { title: "Publishes", cell: ({ publishes }) => (publishes === null ? unknown : publishes ? "Yes" : "No") },
            { title: "Consumers", kind: "number", cell: ({ consumers }) => count(consumers) },
          ]}
        />
      </Card>
      <Card title="Queues" actions={<Search label="Search queues" hint="Name, vhost, state" />}>
        <LongTable<QueueProgress>
          label="Queues"
          rows={queues}
          rowKey={queueKey}
          empty={progress.queues.length > 0 ? "None match." : "The old broker has no queues."}
          columns={[
            queueColumn,
            { title: "State", cell: (queue) => <State queue={queue} /> },
            { title: "Remaining", kind: "number", cell: (queue) => count(queue.remaining) },
            { title: "Moved", kind: "number", minor: true, cell: (queue) => count(queue.moved) },
            { title: "Rate", kind: "number", minor: true, cell: (queue) => rate(queue.rate) },
            { title: "Consumers there", kind: "number", minor: true, cell: (queue) => count(queue.consumers) },
          ]}
        />
      </Card>
    </>
  );
}
