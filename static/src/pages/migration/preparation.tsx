// The steps before a migration runs. Only what has been checked can be started.
import { useState } from "preact/hooks";
import { change, request } from "../../api/client";
import { TextField } from "../../ui/fields";
import { Form } from "../../ui/form";
import { Card } from "../../ui/layout";
import { TakeAll } from "./actions";
import { ReportView } from "./report";
import type { Report, Source } from "./types";

const checkTimeoutMs = 120_000;

export function Preparation() {
  const [source, setSource] = useState<Source>({ url: "", user: "", password: "", amqp_urls: "", ca_file: "" });
  const [checked, setChecked] = useState<{ source: Source; report: Report }>();
  const [takeAll, setTakeAll] = useState(false);
  const report = checked?.source === source ? checked.report : undefined;

  const wired = (field: keyof Source) => ({
    value: source[field],
    onChange: (value: string) => setSource((last) => ({ ...last, [field]: value })),
  });
  const check = async () => {
    setChecked(undefined);
    const call = { method: "POST", body: source, timeoutMs: checkTimeoutMs } as const;
    setChecked({ source, report: await request<Report>("migration/check", call) });
  };
  const start = () => change("POST", "migration/start", { ...source, take_all: takeAll });

  return (
    <>
      <Card title="1. Check the old broker">
        <Form submit="Check" onSubmit={check}>
          <p>This changes nothing, on either side.</p>
          <div class="columns top">
            <div class="stack">
              <TextField
                {...wired("url")}
                required
                label="Management URL"
                placeholder="http://rabbit1:15672"
                help="As Warren's nodes reach it."
              />
              <TextField {...wired("user")} required label="Administrator there" />
              <TextField {...wired("password")} type="password" label="Their password" help="It is not stored." />
            </div>
            <div class="stack">
              <TextField
                {...wired("amqp_urls")}
                label="AMQP addresses"
                placeholder="amqps://rabbit1:5671, amqps://rabbit2:5671"
                help="If empty, the URL's host with the port that the old broker listens on."
              />
              <TextField
                {...wired("ca_file")}
                label="Authority for TLS"
                help="A file that every Warren node has. If empty, the system's authorities."
              />
            </div>
          </div>
        </Form>
      </Card>
      <Card title="2. Read the report, and start">
        {report ? (
          <Form submit="Start the migration" disabled={report.problems.length > 0} onSubmit={start}>
            <ReportView report={report} />
            <TakeAll value={takeAll} onChange={setTakeAll} />
            <p>
              Starting makes users on the old broker, copies the definitions, and takes the messages out of its queues.
              You then move the clients, and finish.
            </p>
          </Form>
        ) : (
          <p class="muted">The check says what will move, what will behave differently, and what Warren lacks.</p>
        )}
      </Card>
    </>
  );
}
