import { useState } from "preact/hooks";
import { change, hasDotSegment, messageOf, request, unaddressable } from "../api/client";
import { list, plural } from "../lib/format";
import { useListPath, VhostFilter } from "../parts/vhost_choice";
import { Field } from "../ui/fields";
import { Form } from "../ui/form";
import { Card, Page } from "../ui/layout";
import { Notice, Warnings } from "../ui/status";

interface DryRun {
  warnings: string[];
  counts: Record<string, number>;
}

type Stage =
  | { at: "start" | "checking" }
  | { at: "refused"; reason: string }
  | { at: "checked"; bytes: Blob; result: DryRun }
  | { at: "imported"; result: DryRun };

export function DefinitionsPage() {
  const path = useListPath("definitions");
  return (
    <Page
      title="Definitions"
      about="Everything but messages, as one JSON file in RabbitMQ's format."
      actions={<VhostFilter />}
    >
      {hasDotSegment(path) ? (
        <Notice tone="bad">{unaddressable}</Notice>
      ) : (
        <div class="columns top">
          <Import key={path} path={path} />
          <Export path={path} />
        </div>
      )}
    </Page>
  );
}

function Export({ path }: { path: string }) {
  return (
    <Card title="Export">
      <p>The file of the whole cluster holds password hashes, so keep it private.</p>
      <div class="row end">
        <a class="button" href={`api/${path}`} download="definitions.json">
          Download definitions
        </a>
      </div>
    </Card>
  );
}

function Import({ path }: { path: string }) {
  const [stage, setStage] = useState<Stage>({ at: "start" });

  const check = async (file: File | undefined) => {
    setStage({ at: file ? "checking" : "start" });
    if (!file) return;
    try {
      // A copy, so that what is imported is what was checked even if the file changes meanwhile.
      const bytes = new Blob([await file.arrayBuffer()]);
      const result = await request<DryRun>(`${path}?dry_run=true&summary=true`, { method: "POST", body: bytes });
      setStage({ at: "checked", bytes, result });
    } catch (error) {
      setStage({ at: "refused", reason: messageOf(error) });
    }
  };

  const apply = async () => {
    if (stage.at !== "checked") return;
    await change("POST", path, stage.bytes);
    setStage({ at: "imported", result: stage.result });
  };

  return (
    <Card title="Import">
      <Form submit="Import" disabled={stage.at !== "checked"} onSubmit={apply}>
        <Field label="Definitions file" help="It is tried first, and nothing changes until you import it.">
          {(wiring) => (
            <input
              {...wiring}
              type="file"
              disabled={stage.at === "checking"}
              // Otherwise choosing the same file after mending it would go unnoticed.
              onClick={(event) => (event.currentTarget.value = "")}
              onChange={(event) => void check(event.currentTarget.files?.[0])}
            />
          )}
        </Field>
        <Outcome stage={stage} />
      </Form>
    </Card>
  );
}

function Outcome({ stage }: { stage: Stage }) {
  switch (stage.at) {
    case "start":
      return null;
    case "checking":
      return <Notice tone="busy">Trying the file…</Notice>;
    case "refused":
      return <Notice tone="bad">{stage.reason}</Notice>;
    case "imported":
      return <Notice tone="good">Imported {contentsOf(stage.result)}.</Notice>;
    case "checked":
      return (
        <>
          <Notice tone="info">
            <b>This file can be imported.</b> It has {contentsOf(stage.result)}. Users, permissions and policies of the
            same name are replaced. Nothing is deleted.
          </Notice>
          <Warnings warnings={stage.result.warnings} />
        </>
      );
  }
}

function contentsOf({ counts }: DryRun): string {
  const parts = Object.entries(counts)
    .filter(([, value]) => value > 0)
    .map(([section, value]) => {
      const many = section.replace("_", " ");
      return plural(value, many.replace(/ies$/, "y").replace(/s$/, ""), many);
    });
  return parts.length > 0 ? list(parts) : "nothing";
}
