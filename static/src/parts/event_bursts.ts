// One failure leaves an event for each queue. Told as one, they leave room for the other things that happened.
import type { ClusterEvent } from "../api/types";

/** Newest first. */
export type Burst = [ClusterEvent, ...ClusterEvent[]];

const burstMs = 10_000;

/** What people did is never tucked away behind something else that they did. */
const toldSingly = ["policy", "access", "deletion"];

/** Gathers what one node did to its queues at about one time. `events` and the result are newest first. */
export function burstsOf(events: ClusterEvent[]): Burst[] {
  const bursts: Burst[] = [];
  const open = new Map<string, Burst>();
  for (const event of events) {
    const likeness = JSON.stringify([event.action, event.node, event.author]);
    const burst = open.get(likeness);
    if (burst && burst[0].timestamp - event.timestamp <= burstMs) {
      burst.push(event);
      continue;
    }
    const fresh: Burst = [event];
    bursts.push(fresh);
    if (event.name !== null && !toldSingly.includes(event.kind)) open.set(likeness, fresh);
  }
  return bursts;
}
