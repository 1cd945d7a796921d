import { list, plural } from "../lib/format";

/** The counts of an import's sections in words, such as "2 queues and 1 policy". */
export function contentsOf(counts: Record<string, number>): string {
  const parts = Object.entries(counts)
    .filter(([, value]) => value > 0)
    .map(([section, value]) => {
      const many = section.replace("_", " ");
      return plural(value, many.replace(/ies$/, "y").replace(/s$/, ""), many);
    });
  return parts.length > 0 ? list(parts) : "nothing";
}
