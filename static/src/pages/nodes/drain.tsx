import { change } from "../../api/client";
import type { ClusterNode, DrainProgress } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { list, plural } from "../../lib/format";
import { url } from "../../lib/url";
import { ActionButton } from "../../ui/action_button";
import { FormDialog, Opener } from "../../ui/dialog";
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

function DrainDialog({ node: { name, masters } }: { node: ClusterNode }) {
  return (
    <FormDialog
      title={`Drain ${name}?`}
      submit="Drain node"
      done={`Draining ${name}.`}
      onSubmit={() => change("POST", url`nodes/${name}/drain`)}
    >
      <p>
        Its {plural(masters, "master")} will move to other nodes, and it is given no new ones until you resume it.
        Nothing is lost.
      </p>
    </FormDialog>
  );
}

export function DrainNotice({ node }: { node: string }) {
  const progress = useResource<DrainProgress>(url`nodes/${node}/drain`, { everyMs: 1000 }).data;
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
