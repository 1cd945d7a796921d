import { setQuery, useAddress } from "../lib/address";
import { eventKinds, EventList } from "../parts/event_list";
import { Choices } from "../ui/choices";
import { Page } from "../ui/layout";
import { Search } from "../ui/search";

export function EventsPage() {
  const { kind = "", search } = useAddress().query;
  return (
    <Page title="Events" about="The latest 1,000, newest first. Every node keeps the same history.">
      <div class="card">
        <div class="row">
          <Search label="Search events" />
          <Choices
            label="Kind"
            choices={{ "": "All", ...eventKinds }}
            value={kind}
            onChange={(next) => setQuery({ kind: next })}
          />
        </div>
        <EventList query={{ kind, limit: 1000 }} containing={search} />
      </div>
    </Page>
  );
}
