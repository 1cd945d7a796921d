// Figures that may be out of date or unknown. Neither is ever shown as if it were a current zero.
import type { Depths, Queue } from "../api/types";
import { count } from "../lib/format";

export function queueFigure({ stale }: Queue, value: number | null, format: (value: number) => string = count): string {
  if (value === null) return "unknown";
  return stale ? `last ${format(value)}` : format(value);
}

export function depth(depths: Depths, name: Exclude<keyof Depths, "queues_uncounted">): string {
  const value = depths[name];
  if (value === null) return "unknown";
  return depths.queues_uncounted ? `at least ${count(value)}` : count(value);
}
