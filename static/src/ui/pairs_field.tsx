import { fits64Bits, LongInteger, parseJson } from "../lib/json";
import { OptionList } from "./fields";
import { Icon } from "./icon";

export interface Pair {
  name: string;
  value: string;
  type: string;
}

const types = {
  text: "text",
  number: "number",
  decimal: "decimal",
  binary: "binary (hex)",
  boolean: "boolean",
  JSON: "JSON",
};

type Table = Record<string, unknown>;

/** The pairs that JSON can carry, and the others in the API's exact form. Throws if a value is not of its type. */
export function tablesOf(pairs: Pair[]): { plain: Table; exact: Table } {
  const named = pairs.filter((pair) => pair.name !== "");
  const isExact = ({ type }: Pair) => type === "decimal" || type === "binary";
  return {
    plain: Object.fromEntries(named.filter((pair) => !isExact(pair)).map((pair) => [pair.name, valueOf(pair)])),
    exact: Object.fromEntries(named.filter(isExact).map(({ name, type, value }) => [name, { [type]: value.trim() }])),
  };
}

function valueOf({ name, value, type }: Pair): unknown {
  if (type === "text") return value;
  const parsed = parsedOrNothing(value);
  const found = parsed instanceof LongInteger ? "number" : typeof parsed;
  if (parsed === undefined || (type !== "JSON" && found !== type) || parsed === Infinity || parsed === -Infinity) {
    throw new Error(`The value of ${name} is not a valid ${type === "JSON" ? "JSON value" : type}.`);
  }
  if (!fits64Bits(parsed)) throw new Error(`The value of ${name} does not fit a 64-bit integer.`);
  return parsed;
}

function parsedOrNothing(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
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
            <OptionList options={types} />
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
