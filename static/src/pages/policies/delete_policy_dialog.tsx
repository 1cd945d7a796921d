import { change } from "../../api/client";
import type { Policy, PolicyKind, PolicyPreview } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { go } from "../../lib/address";
import { plural } from "../../lib/format";
import { FormDialog } from "../../ui/dialog";
import { Loaded } from "../../ui/loaded";
import { policyPath } from "./policy";
import { LossNotice, PreviewedQueues } from "./preview";

/** A policy that matches nothing has the effect of no policy, so its preview is that of a deletion. */
const matchesNothing = "(?!)";

export function DeletePolicyDialog({ kind, policy }: { kind: PolicyKind; policy: Policy }) {
  const path = policyPath(kind, policy);
  const preview = useResource<PolicyPreview>(`${path}/preview`, {
    everyMs: 5000,
    body: { ...policy, pattern: matchesNothing },
  });
  const remove = async () => {
    await change("DELETE", path);
    go("policies");
  };
  return (
    <FormDialog
      title={`Delete ${policy.name}?`}
      wide
      submit="Delete policy"
      danger
      done={`Deleted ${policy.name}.`}
      onSubmit={remove}
    >
      <Loaded resource={preview}>
        {({ queues }) => (
          <>
            <p>
              It governs {plural(queues.length, "queue")}. Their messages stay, and the next policy that matches takes
              over.
            </p>
            <LossNotice queues={queues} />
            {queues.length > 0 && <PreviewedQueues queues={queues} />}
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}
