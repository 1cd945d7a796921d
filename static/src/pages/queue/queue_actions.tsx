import { useState } from "preact/hooks";
import { change } from "../../api/client";
import { useRight } from "../../api/session";
import type { Queue, QueueInFull } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { go } from "../../lib/address";
import { plural } from "../../lib/format";
import { queuePath } from "../../parts/links";
import { PublishDialog } from "../../parts/publish_dialog";
import { FormDialog, Opener } from "../../ui/dialog";
import { BrowseDialog } from "./browse_dialog";
import { GetDialog } from "./get_dialog";
import { noFilter } from "./message_filter";
import { MoveDialog } from "./move_dialog";

export function QueueActions({ queue }: { queue: QueueInFull }) {
  const { publish, read, configure } = queue.allowed;
  const writes = useRight("write")(queue.vhost);
  // An exclusive queue answers to its own connection only.
  const shared = !queue.exclusive;
  // A move starts with the messages that were last browsed, and not with all.
  const [filter, setFilter] = useState(noFilter);
  return (
    <>
      {publish && (
        <Opener dialog={<PublishDialog exchange={{ vhost: queue.vhost, name: "" }} queue={queue.name} />}>
          Publish
        </Opener>
      )}
      {shared && read && (
        <>
          <Opener dialog={<GetDialog queue={queue} />}>Get</Opener>
          <Opener dialog={<BrowseDialog queue={queue} mayMove={writes} filter={filter} onFilter={setFilter} />}>
            Browse
          </Opener>
          {writes && <Opener dialog={<MoveDialog queue={queue} filter={filter} />}>Move messages</Opener>}
          <Opener look="caution" dialog={<PurgeDialog queue={queue} />}>
            Purge
          </Opener>
        </>
      )}
      {shared && configure && (
        <Opener look="caution" dialog={<DeleteDialog queue={queue} />}>
          Delete
        </Opener>
      )}
    </>
  );
}

/** What will be lost must be counted now, not when the dialog opened. */
function useCurrent(queue: Queue): Queue {
  return useResource<Queue>(queuePath(queue), { everyMs: 1000 }).data ?? queue;
}

function PurgeDialog({ queue }: { queue: Queue }) {
  const { name, messages_ready: ready, stale } = useCurrent(queue);
  return (
    <FormDialog
      title={`Purge ${name}?`}
      submit="Purge queue"
      danger
      done={`Purged ${name}.`}
      onSubmit={() => change("DELETE", `${queuePath(queue)}/contents`)}
    >
      <p>
        <b>{stale || ready === null ? "All its ready messages" : plural(ready, "ready message")}</b> will be lost for
        good, on the master and on every mirror. Messages that consumers hold are kept.
      </p>
    </FormDialog>
  );
}

function DeleteDialog({ queue }: { queue: Queue }) {
  const { name, messages, consumers, stale } = useCurrent(queue);
  const remove = async () => {
    await change("DELETE", queuePath(queue));
    go("queues");
  };
  return (
    <FormDialog title={`Delete ${name}?`} submit="Delete queue" danger done={`Deleted ${name}.`} onSubmit={remove}>
      <p>
        <b>{stale || messages === null ? "All its messages" : plural(messages, "message")}</b> will be lost for good,
        with the queue's mirrors and bindings. {!!consumers && `${plural(consumers, "consumer")} will be cancelled.`}
      </p>
    </FormDialog>
  );
}
