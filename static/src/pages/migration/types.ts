// What /api/migration takes and gives.
import type { Named } from "../../api/types";

export interface Source {
  url: string;
  user: string;
  password: string;
  amqp_urls: string;
  ca_file: string;
}

export interface Report {
  source: { url: string; amqp_urls: string[]; product: string; version: string };
  definitions: Record<string, number>;
  carried: { queues: number; messages: number; with_consumers: number };
  left: (Named & { messages: number | null; reason: string })[];
  unmirrored: (Named & { reason: string })[];
  notes: string[];
  differences: string[];
  lacks: string[];
  problems: string[];
}

export interface QueueProgress extends Named {
  state: "starting" | "moving" | "empty" | "waiting" | "blocked" | "failed" | "stopped" | "held" | "left";
  reason: string | null;
  remaining: number | null;
  consumers: number;
  moved: number;
  rate: number;
}

export interface OldClient {
  name: string;
  label: string;
  user: string;
  vhost: string;
  protocol: string;
  publishes: boolean | null;
  consumers: number;
}

interface Begun {
  source: { url: string };
  take_all: boolean;
}

export interface Progress extends Begun {
  state: "running" | "stopped";
  remaining: number;
  uncounted_queues: number;
  moved: number;
  queues: QueueProgress[];
  clients: OldClient[];
  obstacles: string[];
}

/** Its state is unknown while the old broker does not answer. */
export type UnderWay = Progress | (Begun & { state: "unknown"; reason: string });

export interface Ending {
  verb: "finished" | "cancelled";
  warnings: string[];
}
