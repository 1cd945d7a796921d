// What can be done to a migration that is under way.
import { useState } from "preact/hooks";
import { change } from "../../api/client";
import { ChangeDialog } from "../../parts/consequences";
import { CloseButton, Dialog, FormDialog, Opener } from "../../ui/dialog";
import { Toggle } from "../../ui/fields";
import { Form } from "../../ui/form";
import { Card } from "../../ui/layout";
import { ReportView, Sentences } from "./report";
import type { Ending, Report, UnderWay } from "./types";

interface Ends {
  onEnd: (ending: Ending) => void;
}

export function TakeAll(choice: { value: boolean; onChange: (value: boolean) => void }) {
  return (
    <Toggle
      {...choice}
      label="Also take from queues that have consumers there"
      help="Otherwise each is left alone until its consumers have gone, which keeps its order."
    />
  );
}

export function Actions({ migration, onEnd }: Ends & { migration: UnderWay }) {
  const stop = (
    <ChangeDialog
      title="Stop the migration?"
      submit="Stop carrying"
      done="Stopped the migration."
      change={{ method: "POST", path: "migration/stop" }}
    />
  );
  const cancel = async () =>
    onEnd({ verb: "cancelled", ...(await change<Pick<Ending, "warnings">>("DELETE", "migration")) });
  const cancelDialog = (
    <FormDialog title="Cancel the migration?" submit="Cancel the migration" danger onSubmit={cancel}>
      <p>
        Its shovels and its users on the old broker are removed. The definitions and messages that have reached Warren
        stay here, and the rest there.
      </p>
    </FormDialog>
  );
  return (
    <>
      <Opener dialog={<Repeat tookAll={migration.take_all} />}>Start again</Opener>
      {migration.state !== "stopped" && <Opener dialog={stop}>Stop</Opener>}
      <Opener look="caution" dialog={cancelDialog}>
        Cancel migration
      </Opener>
    </>
  );
}

function Repeat({ tookAll }: { tookAll: boolean }) {
  const [takeAll, setTakeAll] = useState(tookAll);
  const [report, setReport] = useState<Report>();
  const start = async () => setReport(await change<Report>("POST", "migration/start", { take_all: takeAll }));
  return (
    <Dialog title={report ? "Started" : "Start again?"} wide={report !== undefined}>
      {report ? (
        <>
          <ReportView report={report} />
          <div class="row end">
            <CloseButton />
          </div>
        </>
      ) : (
        <Form submit="Start" onSubmit={start} buttons={<CloseButton>Cancel</CloseButton>}>
          <p>This copies what is new on the old broker, and starts a shovel for each queue that has none running.</p>
          <TakeAll value={takeAll} onChange={setTakeAll} />
        </Form>
      )}
    </Dialog>
  );
}

export function Finish({ obstacles, onEnd }: Ends & { obstacles: string[] }) {
  const [leaves, setLeaves] = useState(false);
  const finish = async () => {
    const answer = await change<Pick<Ending, "warnings">>("POST", "migration/finish", { leave_uncarried: leaves });
    onEnd({ verb: "finished", ...answer });
  };
  return (
    <Card title="4. Finish">
      <Form submit="Finish" onSubmit={finish}>
        <p>
          This watches the old broker for some seconds. If no message and no publisher remains there, it removes the
          migration's shovels and users.
        </p>
        <Sentences title="Before it can finish" sentences={obstacles} />
        <Toggle
          label="Leave what cannot be carried"
          help="The messages of streams, of exclusive and auto-delete queues, and those that are delayed."
          value={leaves}
          onChange={setLeaves}
        />
      </Form>
    </Card>
  );
}
