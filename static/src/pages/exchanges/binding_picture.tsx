import type { Binding, Exchange } from "../../api/types";
import { plain, plural } from "../../lib/format";
import { Destination } from "../../parts/bindings";
import { Icon } from "../../ui/icon";
import { Status } from "../../ui/status";

const drawnAtMost = 12;

interface Branch {
  binding: Binding;
  labels: string[];
}

/** One for each destination, however many bindings lead to it. */
function branchesOf(bindings: Binding[]): Branch[] {
  const branches = new Map<string, Branch>();
  for (const binding of bindings) {
    const id = `${binding.destination_type} ${binding.destination}`;
    const branch = branches.get(id) ?? { binding, labels: [] };
    const conditions = Object.entries(binding.arguments).map(([key, value]) => `${key}=${plain(value)}`);
    branch.labels.push([binding.routing_key, ...conditions].join(" ").trim());
    branches.set(id, branch);
  }
  return [...branches.values()];
}

interface Props {
  exchange: Exchange;
  bindings: Binding[];
  /** The queues to light up. */
  reached: Set<string>;
}

export function BindingPicture({ exchange, bindings, reached }: Props) {
  const isReached = ({ binding }: Branch) => binding.destination_type === "queue" && reached.has(binding.destination);
  const all = branchesOf(bindings);
  const drawn =
    all.length > drawnAtMost
      ? all.toSorted((a, b) => Number(isReached(b)) - Number(isReached(a))).slice(0, drawnAtMost)
      : all;
  return (
    <figure class="picture" aria-label={`Bindings of ${exchange.name}`}>
      <div class="box">
        <Icon name="exchanges" />
        <b>{exchange.name}</b>
      </div>
      <ul>
        {drawn.map((branch) => (
          <li
            key={branch.binding.destination_type + branch.binding.destination}
            class={isReached(branch) ? "reached" : undefined}
          >
            <span class="wire">
              <code>{branch.labels.filter(Boolean).join(", ")}</code>
            </span>
            <span class="box">
              <Icon name={branch.binding.destination_type === "queue" ? "queues" : "exchanges"} />
              <Destination binding={branch.binding} />
              {isReached(branch) && <Status tone="good">reached</Status>}
            </span>
          </li>
        ))}
        {all.length > drawn.length && (
          <li>
            <span class="wire" />
            <span class="box muted">and {plural(all.length - drawn.length, "other")}</span>
          </li>
        )}
      </ul>
    </figure>
  );
}
