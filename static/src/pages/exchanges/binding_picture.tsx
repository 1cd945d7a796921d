import type { Binding, Exchange } from "../../api/types";
import { entriesOf } from "../../lib/exact";
import { plural, visible } from "../../lib/format";
import { Destination } from "../../parts/bindings";
import { Icon } from "../../ui/icon";
import { Status } from "../../ui/status";

const drawnAtMost = 12;

interface Branch {
  binding: Binding;
  labels: { text: string; matched: boolean }[];
}

function idOf({ source, destination_type: type, destination, properties_key: key }: Binding): string {
  return JSON.stringify([source, type, destination, key]);
}

/** One for each destination, however many bindings lead to it. */
function branchesOf(bindings: Binding[], matched: Set<string>): Branch[] {
  const branches = new Map<string, Branch>();
  for (const binding of bindings) {
    const id = `${binding.destination_type} ${binding.destination}`;
    const branch = branches.get(id) ?? { binding, labels: [] };
    const conditions = entriesOf(binding.arguments, binding.exact_arguments).map(([key, value]) => `${key}=${value}`);
    const text = [visible(binding.routing_key), ...conditions].join(" ").trim();
    branch.labels.push({ text, matched: matched.has(idOf(binding)) });
    branches.set(id, branch);
  }
  return [...branches.values()];
}

function isReached({ labels }: Branch): boolean {
  return labels.some((label) => label.matched);
}

interface Props {
  exchange: Exchange;
  bindings: Binding[];
  /** The bindings to light up. Those of other exchanges are ignored. */
  matched: Binding[];
}

export function BindingPicture({ exchange, bindings, matched }: Props) {
  const all = branchesOf(bindings, new Set(matched.map(idOf)));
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
              <code>
                {branch.labels
                  .filter((label) => label.text !== "")
                  .map(({ text, matched }, index) => [
                    index > 0 && ", ",
                    matched ? <mark key={index}>{text}</mark> : text,
                  ])}
              </code>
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
