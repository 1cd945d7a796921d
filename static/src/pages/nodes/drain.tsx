import { change } from "../../api/client";
import { includes, usePreview } from "../../api/preview";
import type { ClusterNode, DrainProgress } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { list, plural } from "../../lib/format";
import { url } from "../../lib/url";
import { ReviewDialog } from "../../parts/consequences";
import { ActionButton } from "../../ui/action_button";
import { Opener } from "../../ui/dialog";
import { Notice } from "../../ui/status";

export function DrainButton({ node }: { node: ClusterNode }) {
  const { name } = node;
  if (!node.draining) {
    return (
      <Opener subject={name} dialog={<DrainDialog node={node} />}>
        Drain
      </Opener>
    );
  }
  return (
    <ActionButton action={() => change("POST", url`nodes/${name}/resume`)} done={`${name} takes masters again.`}>
      Resume
    </ActionButton>
  );
}

function DrainDialog({ node: { name } }: { node: ClusterNode }) {
  const path = url`nodes/${name}/drain`;
  const preview = usePreview({ method: "POST", path });
  const futile = includes(preview.data, "node_unavailable", "all_nodes_drained");
  return (
    <ReviewDialog
      title={`Drain ${name}?`}
      submit={futile ? "Drain anyway" : "Drain node"}
      danger={futile}
      done={`Draining ${name}.`}
      preview={preview}
      onSubmit={() => change("POST", path)}
    />
  );
}

export function DrainNotice({ node }: { node: string }) {
  const progress = useResource<DrainProgress>(url`nodes/${node}/drain`, { everyMs: 1000, perishable: true }).data;
  if (!progress) return null;
  const { done, masters, moving, stuck, stuck_queues: stuckQueues } = progress;
  if (done) return <Notice tone="info">{node} is drained. It is given no masters until you resume it.</Notice>;
  if (moving > 0 || stuck === 0) return <Notice tone="busy">Draining: {plural(masters, "master")} left.</Notice>;
  return (
    <Notice tone="warn">
      {plural(stuck, "master has", "masters have")} nowhere to go, such as{" "}
      {list(stuckQueues.slice(0, 3).map((queue) => queue.name))}.
    </Notice>
  );
}
