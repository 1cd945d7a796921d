import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ClusterNode, Overview, PolicyKind, Right, User } from "./types";

export type Role = "management" | "policymaker" | "monitoring" | "administrator";

/** What every page may take for granted. */
export interface Session {
  user: User;
  overview: Overview;
  /** Undefined for those who may not see them. */
  nodes?: ClusterNode[];
  vhosts: string[];
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("A page was drawn outside the shell.");
  return session;
}

/** Of several roles, any one is enough. */
export function hasRole({ tags }: User, roles: Role | Role[]): boolean {
  return [roles].flat().some((role) => role === "management" || tags.includes(role) || tags.includes("administrator"));
}

/** Whether what the user's tags allow holds in this vhost. The monitoring tag only looks into the others. */
export function mayChangeIn(user: User, vhost: string): boolean {
  return hasRole(user, "administrator") || (user.permissions ?? []).some((granted) => granted.vhost === vhost);
}

export function useRole(role: Role | Role[]): boolean {
  return hasRole(useSession().user, role);
}

export function useMayEdit(kind: PolicyKind): boolean {
  return useRole(kind === "policy" ? "policymaker" : "administrator");
}

const matchingNoName = ["", "^$"];

/** Tells whether the user may have this right to some name in a vhost. In doubt it says yes, and the node decides. */
export function useRight(right: Right): (vhost: string) => boolean {
  const { vhosts, user } = useSession();
  const { permissions = [] } = user;
  return (vhost) => {
    // The session's lists may be older than the vhost.
    if (!vhosts.includes(vhost)) return true;
    return permissions.some((granted) => granted.vhost === vhost && !matchingNoName.includes(granted[right]));
  };
}
