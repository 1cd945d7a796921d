import { useState } from "preact/hooks";
import { change } from "../../api/client";
import { go } from "../../lib/address";
import { url, withQuery } from "../../lib/url";
import { FormDialog } from "../../ui/dialog";
import { Toggle } from "../../ui/fields";

export function RemoveNodeDialog({ node }: { node: string }) {
  const [acceptLoss, setAcceptLoss] = useState(false);
  const remove = async () => {
    await change("DELETE", withQuery(url`nodes/${node}`, { accept_loss: acceptLoss }));
    go("nodes");
  };
  return (
    <FormDialog
      title={`Remove ${node} from the cluster?`}
      submit="Remove node"
      danger
      done={`Removed ${node}.`}
      onSubmit={remove}
    >
      <p>
        <b>{node}</b> stops being a member, and the copies that it holds are given up. It can come back only as a new
        node, with an empty data directory.
      </p>
      <Toggle
        label="Even if it holds the last copy of a queue"
        help="Those messages are lost for good. Without this, the removal is refused and you are told which queues."
        value={acceptLoss}
        onChange={setAcceptLoss}
      />
    </FormDialog>
  );
}
