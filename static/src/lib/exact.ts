// Tables as people read them. Beside a table the API repeats, in an exact form, the entries that JSON cannot carry.
import { plain, visible } from "./format";
import { LongInteger } from "./json";

type Table = Record<string, unknown>;

/** Each name with its value, such as ["price", "1.50 (decimal)"]. */
export function entriesOf(table: Table | undefined, exact: Table = {}): [string, string][] {
  return Object.entries(table ?? {}).map(([name, value]) => [
    visible(name),
    Object.hasOwn(exact, name) ? exactText(exact[name]) : visible(plain(value)),
  ]);
}

function exactText(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(exactText).join(", ")}]`;
  if (typeof value !== "object" || value === null || value instanceof LongInteger) return JSON.stringify(value);
  const [type = "", content] = Object.entries(value as Table)[0] ?? [];
  if (type !== "table") return `${plain(content)} (${type === "longstr" ? "text, in hex" : type})`;
  const entries = Object.entries(content as Table).map(
    ([name, inner]) => `${JSON.stringify(name)}: ${exactText(inner)}`,
  );
  return `{${entries.join(", ")}}`;
}
