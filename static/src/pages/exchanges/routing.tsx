import { useState } from "preact/hooks";
import { messageOf } from "../../api/client";
import type { Binding, Exchange, RouteTrace } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { setQuery, useAddress } from "../../lib/address";
import { list, plural } from "../../lib/format";
import { useDebounced } from "../../lib/use_debounced";
import { exchangePath, QueueLink } from "../../parts/links";
import { TextField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { type Pair, PairsField, tablesOf } from "../../ui/pairs_field";
import { Notice } from "../../ui/status";
import { BindingPicture } from "./binding_picture";

const namedAtMost = 20;

function questionOf(key: string, headers: Pair[]): { body?: unknown; problem?: string } {
  try {
    const { plain, exact } = tablesOf(headers);
    return { body: { routing_key: key, headers: plain, exact_headers: exact } };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** The picture of an exchange's bindings, and a tester that lights up where a message would go. */
export function Routing({ exchange, bindings }: { exchange: Exchange; bindings: Binding[] }) {
  const { key = "" } = useAddress().query;
  const [headers, setHeaders] = useState<Pair[]>([]);
  const { body, problem } = questionOf(useDebounced(key), useDebounced(headers));
  const answer = useResource<RouteTrace>(body ? `${exchangePath(exchange)}/route?details=true` : undefined, {
    everyMs: 5000,
    body,
  });
  const trace = answer.data;
  const failure = problem ?? answer.error?.message;

  return (
    <Card title="Routing">
      <div class="columns top">
        <div class="stack tight">
          <TextField
            label="Try a routing key"
            code
            help="Nothing is published."
            value={key}
            onChange={(next) => setQuery({ key: next })}
          />
          <PairsField noun="header" value={headers} onChange={setHeaders} />
        </div>
        <div role="status" class="beside-field">
          {failure ? <Notice tone="warn">{failure}</Notice> : trace && <Outcome vhost={exchange.vhost} trace={trace} />}
        </div>
      </div>
      {exchange.name === "" && <p class="muted">This exchange routes to the queue whose name is the routing key.</p>}
      {bindings.length > 0 && (
        <BindingPicture exchange={exchange} bindings={bindings} matched={trace?.bindings ?? []} />
      )}
    </Card>
  );
}

function Outcome({ vhost, trace: { queues, delayed_by: holders } }: { vhost: string; trace: RouteTrace }) {
  const delay =
    holders.length > 0 &&
    ` ${holders.length > 1 ? "The exchanges" : "The exchange"} ${list(holders)} would hold it first, for its delay.`;
  if (queues.length === 0) return <p>With this key a message reaches no queue.{delay}</p>;
  return (
    <p>
      It reaches {plural(queues.length, "queue")}:
      {queues.slice(0, namedAtMost).map((name, index) => (
        <span key={name}>
          {index > 0 ? ", " : " "}
          <QueueLink vhost={vhost} name={name} />
        </span>
      ))}
      {queues.length > namedAtMost ? " and more." : "."}
      {delay}
    </p>
  );
}
