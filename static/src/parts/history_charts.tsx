import type { History } from "../api/types";
import { useResource } from "../api/use_resource";
import { setQuery, useAddress } from "../lib/address";
import { count, rate } from "../lib/format";
import { Chart } from "../ui/chart";
import { Choices } from "../ui/choices";
import { Card } from "../ui/layout";
import { Loaded } from "../ui/loaded";

const spans = { "60": "1 min", "600": "10 min", "3600": "1 h", "86400": "24 h" };

export function HistoryCharts({ path }: { path: string }) {
  const { seconds: asked = "" } = useAddress().query;
  const seconds = Object.hasOwn(spans, asked) ? asked : "60";
  const history = useResource<History>(`${path}?seconds=${seconds}`, { everyMs: seconds === "60" ? 1000 : 5000 });
  const picker = (
    <Choices label="Period" choices={spans} value={seconds} onChange={(next) => setQuery({ seconds: next })} />
  );
  return (
    <Card title="Messages" actions={picker}>
      <Loaded resource={history}>
        {(data) => (
          <div class="columns">
            <Chart
              label="Message rates"
              times={data.time}
              spanSeconds={Number(seconds)}
              format={rate}
              series={[
                { label: "Published", values: data.publish_rate },
                { label: "Delivered", values: data.deliver_rate },
                { label: "Acknowledged", values: data.ack_rate },
              ]}
            />
            <Chart
              label="Queued messages"
              times={data.time}
              spanSeconds={Number(seconds)}
              format={count}
              series={[
                { label: "Ready", values: data.messages_ready },
                { label: "Unacknowledged", values: data.messages_unacknowledged },
              ]}
            />
          </div>
        )}
      </Loaded>
    </Card>
  );
}
