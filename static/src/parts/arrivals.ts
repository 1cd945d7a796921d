// What became of a published message, in sentences.
import type { Arrival } from "../api/types";
import { list, plural, visible } from "../lib/format";

const namedAtMost = 10;

/** Worst first. */
const sentences: Record<Arrival["outcome"] | "delayed", (names: string) => string> = {
  refused: (names) => `Refused by ${names}: full, or without a master.`,
  unanswered: (names) => `No answer in time from ${names}: no master, or too few copies in sync. It may still arrive.`,
  deleted: () => "A queue was deleted while the message was on its way.",
  duplicate: (names) => `Dropped as a duplicate by ${names}.`,
  taken_or_duplicate: (names) => `Taken by ${names}, unless it was a duplicate.`,
  taken: (names) => `Taken by ${names}.`,
  delayed: (names) => `Held by ${names}, to be routed when its delay is over.`,
};

export function describeArrivals(arrivals: Arrival[]): string {
  const kindOf = ({ type, outcome }: Arrival) => (type === "exchange" && outcome === "taken" ? "delayed" : outcome);
  return Object.entries(sentences)
    .flatMap(([kind, sentence]) => {
      const names = arrivals.filter((arrival) => kindOf(arrival) === kind).map(({ name }) => visible(name));
      const others = names.length > namedAtMost ? [plural(names.length - namedAtMost, "other")] : [];
      return names.length > 0 ? [sentence(list([...names.slice(0, namedAtMost), ...others]))] : [];
    })
    .join(" ");
}
