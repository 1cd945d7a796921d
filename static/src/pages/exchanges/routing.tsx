import { useState } from "preact/hooks";
import { messageOf } from "../../api/client";
import type { Binding, Exchange } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { setQuery, useAddress } from "../../lib/address";
import { plural } from "../../lib/format";
import { useDebounced } from "../../lib/use_debounced";
import { exchangePath, QueueLink } from "../../parts/links";
import { TextField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { type Pair, PairsField, tableOf } from "../../ui/pairs_field";
import { Notice } from "../../ui/status";
import { BindingPicture } from "./binding_picture";

const namedAtMost = 20;

function questionOf(key: string, headers: Pair[]): { body?: unknown; problem?: string } {
  try {
    return { body: { routing_key: key, headers: tableOf(headers) } };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** The picture of an exchange's bindings, and a tester that lights up where a message would go. */
export function Routing({ exchange, bindings }: { exchange: Exchange; bindings: Binding[] }) {
  const { key = "" } = useAddress().query;
  const [headers, setHeaders] = useState<Pair[]>([]);
  const { body, problem } = questionOf(useDebounced(key), useDebounced(headers));
  const answer = useResource<{ queues: string[] }>(body ? `${exchangePath(exchange)}/route` : undefined, {
    everyMs: 5000,
    body,
  });
  const reached = answer.data?.queues;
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
          {!["direct", "topic", "fanout"].includes(exchange.type) && (
            <PairsField noun="header" value={headers} onChange={setHeaders} />
          )}
        </div>
        <div role="status" class="beside-field">
          {failure ? (
            <Notice tone="warn">{failure}</Notice>
          ) : (
            reached && <Outcome vhost={exchange.vhost} queues={reached} />
          )}
        </div>
      </div>
      {exchange.name === "" && <p class="muted">This exchange routes to the queue whose name is the routing key.</p>}
      {bindings.length > 0 && <BindingPicture exchange={exchange} bindings={bindings} reached={new Set(reached)} />}
    </Card>
  );
}

function Outcome({ vhost, queues }: { vhost: string; queues: string[] }) {
  if (queues.length === 0) return <p>With this key a message reaches no queue.</p>;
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
    </p>
  );
}
