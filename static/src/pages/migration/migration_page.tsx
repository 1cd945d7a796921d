// Guides through a migration from RabbitMQ: check, start, move the clients, finish.
import { useState } from "preact/hooks";
import { useResource } from "../../api/use_resource";
import { Page } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { Notice, Warnings } from "../../ui/status";
import { Actions, Finish } from "./actions";
import { Preparation } from "./preparation";
import { ProgressCards } from "./progress";
import type { Ending, UnderWay } from "./types";

// Each look makes the old broker ask all its queues, and the node waits up to 45 s for that.
const polling = { everyMs: 3000, timeoutMs: 60_000, perishable: true };

export function MigrationPage() {
  const status = useResource<UnderWay | { state: "none" }>("migration", polling);
  const [ending, setEnding] = useState<Ending>();
  const underWay = status.data?.state === "none" ? undefined : status.data;
  return (
    <Page
      title="Migration"
      about={underWay ? `From ${underWay.source.url}` : "Take over a running RabbitMQ, with its messages."}
      actions={underWay && <Actions migration={underWay} onEnd={setEnding} />}
    >
      <Loaded resource={status}>
        {(migration) =>
          migration.state === "none" ? (
            <>
              {ending && <Notice tone="good">The migration is {ending.verb}.</Notice>}
              <Warnings warnings={ending?.warnings} />
              <Preparation />
            </>
          ) : migration.state === "unknown" ? (
            <Notice tone="bad">The progress is unknown. {migration.reason}</Notice>
          ) : (
            <>
              <ProgressCards progress={migration} />
              <Finish obstacles={migration.obstacles} onEnd={setEnding} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
