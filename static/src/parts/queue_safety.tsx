import type { Queue, Replica } from "../api/types";
import { Icon, type Tone } from "../ui/icon";
import { Status } from "../ui/status";

export function safetyTone({ safety, mirroring_warning: shadowed }: Queue): Tone {
  if (safety.status === "no_master") return "bad";
  if (shadowed) return "warn";
  if (safety.status === "at_risk") return safety.copies_in_sync > 1 ? "warn" : "bad";
  return ({ safe: "good", syncing: "busy", unmirrored: "plain" } as const)[safety.status];
}

export function QueueSafety({ queue }: { queue: Queue }) {
  const { status, copies_in_sync: copies, copies_wanted: wanted } = queue.safety;
  const unmirrored = queue.mirroring_warning ? "Not mirrored: policy shadowed" : "Not mirrored";
  const text = status === "no_master" ? "No master" : status === "unmirrored" ? unmirrored : `${copies} of ${wanted}`;
  return <Status tone={safetyTone(queue)}>{text}</Status>;
}

export function percentDone({ done, total }: { done: number; total: number }): number {
  return total > 0 ? Math.min(100, Math.floor((100 * done) / total)) : 100;
}

export function ReplicaChip({ replica: { role, state, catch_up: catchUp } }: { replica: Replica }) {
  if (state === "down") return <Chip tone="bad" icon="close" text={role === "master" ? "master down" : "down"} />;
  if (role === "master") return <Chip tone="info" icon="master" text="master" />;
  if (state === "in_sync") return <Chip tone="plain" icon="check" text="mirror" />;
  if (state === "unsynced") return <Chip tone="warn" icon="warn" text="unsynced" />;
  return <Chip tone="warn" icon="busy" text={catchUp ? `syncing ${percentDone(catchUp)}%` : "syncing"} />;
}

function Chip({ tone, icon, text }: { tone: Tone; icon: Tone | "master" | "check" | "close"; text: string }) {
  return (
    <span class={`chip ${tone}`}>
      <Icon name={icon} />
      {text}
    </span>
  );
}

export function masterWasRemoved({ replicas }: Queue): boolean {
  return replicas.some(({ role, removed }) => role === "master" && removed);
}

export const shardPrefix = "sharding: ";

export function isIdleShard({ name, consumers }: Queue): boolean {
  return name.startsWith(shardPrefix) && consumers === 0;
}
