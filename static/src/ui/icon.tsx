const paths = {
  good: "M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M5.3 8.2l1.9 1.9 3.5-3.9",
  warn: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.1",
  bad: "M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8H5.3l-3.8-3.8V5.3zM6 6l4 4M10 6l-4 4",
  busy: "M13.5 8A5.5 5.5 0 1 1 11.6 3.8M12 1.5v2.8H9.2",
  info: "M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M8 7.5V11M8 5v.1",
  plain: "M5 8h6",
  master: "M2.5 12.5h11l.8-7.5-3.5 2.5L8 3 5.2 7.5 1.7 5z",
  check: "M3.5 8.5l3 3 6-7",
  close: "M4 4l8 8M12 4l-8 8",
  up: "M8 13V3M4 7l4-4 4 4",
  down: "M8 3v10M4 9l4 4 4-4",
  menu: "M2 4h12M2 8h12M2 12h12",
  overview: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  queues: "M2 4.5h12v7H2zM6 4.5v7M10 4.5v7",
  exchanges: "M1.5 8H6l4-4.5h4M6 8h8M6 8l4 4.5h4",
  policies: "M8 1.5l5.5 2V8c0 3-2.3 5.3-5.5 6.5C4.8 13.3 2.5 11 2.5 8V3.5z",
  connections: "M2 5h11M10.5 2.5 13 5l-2.5 2.5M14 11H3M5.5 8.5 3 11l2.5 2.5",
  bridges: "M1.5 5h13M1.5 12.5H3a5 5 0 0 1 10 0h1.5M3 5v7.5M13 5v7.5",
  nodes: "M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.8h.1M4.5 11.3h.1",
  events: "M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M8 4.5V8l2.5 1.5",
  users: "M8 2a3 3 0 1 0 0 6 3 3 0 0 0 0-6M2.5 14c.5-2.5 2.7-4 5.5-4s5 1.5 5.5 4",
  vhosts: "M8 2 1.5 5.5 8 9l6.5-3.5zM1.5 10 8 13.5l6.5-3.5",
  definitions: "M3.5 1.5H9l3.5 3.5v9.5h-9zM6 8h4M6 11h4",
  migration: "M9.5 2.5h4v11h-4M1.5 8h8.5M7 5l3 3-3 3",
  reference: "M5 4.5 1.5 8 5 11.5M11 4.5 14.5 8 11 11.5M9 3l-2 10",
};

export type IconName = keyof typeof paths;

/** Each tone has a shape of its own, so that no status is told by colour alone. */
export type Tone = "good" | "warn" | "bad" | "busy" | "info" | "plain";

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
