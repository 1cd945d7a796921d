const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const conjunction = new Intl.ListFormat("en-GB");

export const unknown = "–";

export function count(value: number | null | undefined): string {
  return value == null ? unknown : whole.format(value);
}

export function compact(value: number): string {
  return short.format(value);
}

export function rate(perSecond: number | null | undefined): string {
  if (perSecond == null) return unknown;
  return `${(Math.abs(perSecond) < 10 ? tenths : whole).format(perSecond)}/s`;
}

export function bytes(value: number | null | undefined): string {
  if (value == null) return unknown;
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return `${tenths.format(value / 1024 ** power)} ${units[power] ?? ""}`;
}

export function duration(seconds: number | null | undefined): string {
  if (seconds == null) return unknown;
  if (seconds < 120) return `${whole.format(seconds)} s`;
  if (seconds < 2 * 3600) return `${whole.format(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${whole.format(seconds / 3600)} h`;
  return `${whole.format(seconds / 86400)} days`;
}

export function timeOfDay(milliseconds: number): string {
  return new Date(milliseconds).toLocaleTimeString("en-GB");
}

/** The time of day, with the date unless it is today's. */
export function moment(milliseconds: number): string {
  const date = new Date(milliseconds);
  if (date.toDateString() === new Date().toDateString()) return timeOfDay(milliseconds);
  return `${date.toLocaleDateString("en-GB", { dateStyle: "medium" })} ${timeOfDay(milliseconds)}`;
}

/** plural(1, "queue is", "queues are") gives "1 queue is". */
export function plural(value: number, one: string, many = `${one}s`): string {
  return `${count(value)} ${value === 1 ? one : many}`;
}

export function list(names: string[]): string {
  return conjunction.format(names);
}

/** Any JSON value as people write it: text without quotes. */
export function plain(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Marks the blanks that a page would hide, so that "pat " does not look like "pat". */
export function visible(name: string): string {
  return name.replace(/^\s+|\s+$|\s{2,}|[^\S ]|[\u200b\u2060]/g, (blanks) => "␣".repeat(blanks.length));
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Makes one of the node's clauses stand by itself. */
export function sentence(clause: string): string {
  return capitalised(clause).replace(/[^.]$/, "$&.");
}
