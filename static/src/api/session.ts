import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ClusterNode, OpenApi, Overview, User } from "./types";

export type Role = "management" | "policymaker" | "monitoring" | "administrator";

/** What every page may take for granted. */
export interface Session {
  user: User;
  overview: Overview;
  /** Undefined for those who may not see them. */
  nodes?: ClusterNode[];
  vhosts: string[];
  api?: OpenApi;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("A page was drawn outside the shell.");
  return session;
}

export function hasRole({ tags }: User, role: Role): boolean {
  return role === "management" || tags.includes(role) || tags.includes("administrator");
}

export function useRole(role: Role): boolean {
  return hasRole(useSession().user, role);
}

/** Whether the node has this route, as its OpenAPI document spells it. */
export function useOffered(path: string): boolean {
  return useSession().api?.paths[path] !== undefined;
}
