export type Query = Record<string, string | number | boolean | undefined>;

/** A template tag that makes each value one path segment: url`queues/${vhost}/${name}`. */
export function url(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Leaves out what is empty or false. */
export function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    value ? [`${encodeURIComponent(key)}=${encodeURIComponent(value)}`] : [],
  );
  return pairs.length > 0 ? `${path}?${pairs.join("&")}` : path;
}
