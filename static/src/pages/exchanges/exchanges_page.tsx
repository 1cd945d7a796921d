import type { Exchange } from "../../api/types";
import { rate } from "../../lib/format";
import { ExchangeLink, InVhost } from "../../parts/links";
import { useListPath, useVhostsToDeclareIn, VhostFilter } from "../../parts/vhost_choice";
import { Opener } from "../../ui/dialog";
import { Page } from "../../ui/layout";
import { PagedList } from "../../ui/paged_list";
import { Tags } from "../../ui/status";
import { traitsOf } from "./exchange_page";
import { NewExchangeDialog } from "./new_exchange_dialog";

export function ExchangesPage() {
  const vhosts = useVhostsToDeclareIn();
  return (
    <Page
      title="Exchanges"
      actions={
        vhosts.length > 0 && (
          <Opener look="primary" dialog={<NewExchangeDialog vhosts={vhosts} />}>
            New exchange
          </Opener>
        )
      }
    >
      <PagedList<Exchange>
        label="Exchanges"
        path={useListPath("exchanges")}
        rowKey={(exchange) => [exchange.vhost, exchange.name]}
        empty="You have access to no vhost."
        columns={[
          {
            title: "Name",
            kind: "name",
            sort: "name",
            cell: ({ vhost, name }) => (
              <InVhost vhost={vhost}>
                <ExchangeLink vhost={vhost} name={name} />
              </InVhost>
            ),
          },
          { title: "Type", sort: "type", cell: (exchange) => exchange.type },
          { title: "Features", minor: true, cell: (exchange) => <Tags tags={traitsOf(exchange)} /> },
          {
            title: "In",
            kind: "number",
            sort: "message_stats.publish_in_details.rate",
            cell: (exchange) => rate(exchange.message_stats?.publish_in_details?.rate),
          },
          {
            title: "Out",
            kind: "number",
            minor: true,
            sort: "message_stats.publish_out_details.rate",
            cell: (exchange) => rate(exchange.message_stats?.publish_out_details?.rate),
          },
        ]}
      >
        <VhostFilter />
      </PagedList>
    </Page>
  );
}
