import { OptionList } from "./fields";
import { Icon } from "./icon";

export interface Pair {
  name: string;
  value: string;
  type: string;
}

/** Throws if a value is not of its type. */
export function tableOf(pairs: Pair[]): Record<string, unknown> {
  return Object.fromEntries(pairs.filter((pair) => pair.name !== "").map((pair) => [pair.name, valueOf(pair)]));
}

function valueOf({ name, value, type }: Pair): unknown {
  if (type === "text") return value;
  try {
    const parsed: unknown = JSON.parse(value);
    if (type === "JSON" || typeof parsed === type) return parsed;
  } catch {
    // Reported below, like a value of another type.
  }
  throw new Error(`The value of ${name} is not a valid ${type === "JSON" ? "JSON value" : type}.`);
}

interface Props {
  /** What one pair is: "header". */
  noun: string;
  value: Pair[];
  onChange: (pairs: Pair[]) => void;
}

/** Edits an AMQP table with names of the user's own. */
export function PairsField({ noun, value: pairs, onChange }: Props) {
  const control = (index: number, pair: Pair, part: keyof Pair) => ({
    "aria-label": `${part} of ${noun} ${index + 1}`,
    value: pair[part],
    onInput: (event: { currentTarget: { value: string } }) =>
      onChange(pairs.with(index, { ...pair, [part]: event.currentTarget.value })),
  });
  return (
    <div class="stack tight">
      {pairs.map((pair, index) => (
        <div key={index} class="pair">
          <input placeholder="Name" {...control(index, pair, "name")} />
          <input placeholder="Value" {...control(index, pair, "value")} />
          <select {...control(index, pair, "type")}>
            <OptionList options={["text", "number", "boolean", "JSON"]} />
          </select>
          <RemoveButton label={`Remove ${noun} ${index + 1}`} onClick={() => onChange(pairs.toSpliced(index, 1))} />
        </div>
      ))}
      <div>
        <button type="button" onClick={() => onChange([...pairs, { name: "", value: "", type: "text" }])}>
          Add {noun}
        </button>
      </div>
    </div>
  );
}

export function RemoveButton({ label, onClick }: { label: string; onClick: () => void }) {
  return (
    <button type="button" class="quiet" aria-label={label} onClick={onClick}>
      <Icon name="close" />
    </button>
  );
}
