// A policy as the form holds it, and as people read it.
import type { Fields, Named, Policy, PolicyKind } from "../../api/types";
import { list, plain, plural } from "../../lib/format";
import { parseNumber } from "../../lib/json";
import { url } from "../../lib/url";
import { without } from "../../lib/without";
import { type Setting, settings, typed } from "../../parts/settings";

export const kinds = {
  policy: { noun: "policy", resource: "policies" },
  operator_policy: { noun: "operator policy", resource: "operator-policies" },
};

export function policyPath(kind: PolicyKind, { vhost, name }: Named): string {
  return kinds[kind].resource + url`/${vhost}/${name}`;
}

export function settingsFor(kind: PolicyKind): Setting[] {
  return settings.filter((setting) => (kind === "policy" ? setting.only !== "argument" : setting.operator));
}

export interface PolicyDraft extends Named {
  pattern: string;
  applyTo: string;
  priority: string;
  /** A value of ha-mode, or "none". */
  mode: string;
  copies: string;
  nodes: string[];
  others: Fields;
}

export function draftOf({ vhost, name, pattern, priority, definition, "apply-to": applyTo }: Policy): PolicyDraft {
  const { "ha-mode": mode = "none", "ha-params": params } = definition;
  return {
    vhost,
    name,
    pattern,
    applyTo,
    priority: String(priority),
    mode: plain(mode),
    copies: typeof params === "number" ? String(params) : "2",
    nodes: Array.isArray(params) ? params.map((node) => plain(node).replace(/^rabbit@/, "")) : [],
    others: without(definition, "ha-mode", "ha-params"),
  };
}

export function bodyOf(draft: PolicyDraft): Fields & { definition: Fields } {
  const { mode } = draft;
  const others = typed(draft.others, settings);
  const params = mode === "exactly" ? Number(draft.copies) : mode === "nodes" ? draft.nodes : undefined;
  // The other ha- keys mean nothing without a mode, and the node refuses them.
  const definition =
    mode === "none"
      ? without(others, ...Object.keys(others).filter(isMirroringKey))
      : { "ha-mode": mode, "ha-params": params, ...others };
  return { pattern: draft.pattern, "apply-to": draft.applyTo, priority: parseNumber(draft.priority), definition };
}

export function isMirroringKey(key: string): boolean {
  return key.startsWith("ha-");
}

export function describeMirroring(policy: Policy): string | undefined {
  const { mode, copies, nodes } = draftOf(policy);
  if (mode === "all") return "Every node";
  if (mode === "exactly") return plural(Number(copies), "copy", "copies");
  return mode === "nodes" ? `On ${list(nodes)}` : undefined;
}
