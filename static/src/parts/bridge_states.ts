// How shovels and federation links are doing. The API has RabbitMQ's words, which differ between the two.
import type { BridgeReport } from "../api/types";

export type BridgeState = "running" | "starting" | "blocked" | "failed" | "stopped";

/** All that stateOf needs, as a list's `columns`. */
export const stateFields = "state,status,blocked_status";

export function stateOf({ state, status, blocked_status: flow }: Partial<BridgeReport>): BridgeState {
  const word = state ?? status ?? "starting";
  if (word === "terminated" || word === "error") return "failed";
  return flow === "blocked" ? "blocked" : word;
}

export function isStuck(state: BridgeState | undefined): boolean {
  return state === "failed" || state === "blocked";
}
