import { useState } from "preact/hooks";
import { change } from "../../api/client";
import { includes, usePreview } from "../../api/preview";
import { go } from "../../lib/address";
import { url, withQuery } from "../../lib/url";
import { ReviewDialog } from "../../parts/consequences";
import { Toggle } from "../../ui/fields";

export function RemoveNodeDialog({ node }: { node: string }) {
  const [acceptLoss, setAcceptLoss] = useState(false);
  const pathWith = (accepted: boolean) => withQuery(url`nodes/${node}`, { accept_loss: accepted });
  // A removal that would lose messages is refused unless that is accepted, and a refusal would not list them.
  const preview = usePreview({ method: "DELETE", path: pathWith(true) });
  const losesCopies = includes(preview.data, "queues_emptied", "last_complete_copy_lost");
  const remove = async () => {
    await change("DELETE", pathWith(acceptLoss));
    go("nodes");
  };
  return (
    <ReviewDialog
      title={`Remove ${node} from the cluster?`}
      wide
      submit="Remove node"
      danger
      disabled={losesCopies && !acceptLoss}
      done={`Removed ${node}.`}
      preview={preview}
      onSubmit={remove}
    >
      {losesCopies && <Toggle label="Accept the loss of these messages" value={acceptLoss} onChange={setAcceptLoss} />}
    </ReviewDialog>
  );
}
