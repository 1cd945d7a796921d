import type { Policy, PolicyKind } from "../../api/types";
import { go } from "../../lib/address";
import { ChangeDialog } from "../../parts/consequences";
import { policyPath } from "./policy";

export function DeletePolicyDialog({ kind, policy }: { kind: PolicyKind; policy: Policy }) {
  return (
    <ChangeDialog
      title={`Delete ${policy.name}?`}
      wide
      submit="Delete policy"
      danger
      done={`Deleted ${policy.name}.`}
      change={{ method: "DELETE", path: policyPath(kind, policy) }}
      onDone={() => go("policies")}
    />
  );
}
