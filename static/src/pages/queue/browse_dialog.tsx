import { useState } from "preact/hooks";
import type { Message, Named } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { withQuery } from "../../lib/url";
import { useDebounced } from "../../lib/use_debounced";
import { useDraft } from "../../lib/use_draft";
import { queuePath } from "../../parts/links";
import { CloseButton, Dialog } from "../../ui/dialog";
import { Loaded } from "../../ui/loaded";
import { conditionsOf, FilterFields, noFilter } from "./message_filter";
import { MessageList, payloadLimitBytes } from "./message_list";

export function BrowseDialog({ queue }: { queue: Named }) {
  const [filter, bind] = useDraft(noFilter);
  const firstPage = useDebounced(
    withQuery(`${queuePath(queue)}/messages`, { limit: 10, truncate: payloadLimitBytes, ...conditionsOf(filter) }),
  );
  return (
    <Dialog title={`Messages in ${queue.name}`} wide>
      <FilterFields bind={bind} />
      <Pages key={firstPage} firstPage={firstPage} />
    </Dialog>
  );
}

function Pages({ firstPage }: { firstPage: string }) {
  const [cursors, setCursors] = useState<string[]>([]);
  const after = cursors.at(-1);
  const path = after === undefined ? firstPage : `${firstPage}&after=${encodeURIComponent(after)}`;
  const page = useResource<{ items: Message[]; next: string | null }>(path, { everyMs: 0 });
  const next = page.data?.next;
  return (
    <>
      <div class="row">
        <p class="muted grow">Browsing changes nothing in the queue.</p>
        <button type="button" disabled={after === undefined} onClick={() => setCursors(cursors.slice(0, -1))}>
          Previous
        </button>
        <button type="button" disabled={!next || next === after} onClick={() => next && setCursors([...cursors, next])}>
          Next
        </button>
        <CloseButton />
      </div>
      <Loaded resource={page}>
        {({ items }) => (
          <MessageList
            messages={items}
            empty={next ? "None so far. Next looks further." : "There are no such messages."}
          />
        )}
      </Loaded>
    </>
  );
}
