import { useEffect, useState } from "preact/hooks";
import { change, hasDotSegment, messageOf, unaddressable } from "../api/client";
import { noteIfLoggedOut, type Preview, previewUpload } from "../api/preview";
import { useSession } from "../api/session";
import { useAddress } from "../lib/address";
import { Consequences } from "../parts/consequences";
import { contentsOf } from "../parts/definition_counts";
import { useListPath, VhostFilter } from "../parts/vhost_choice";
import { Field } from "../ui/fields";
import { Form } from "../ui/form";
import { Card, Page } from "../ui/layout";
import { Notice, Warnings } from "../ui/status";

interface Contents {
  warnings: string[];
  counts: Record<string, number>;
  /** Some of its objects name no vhost, as those in the export of one vhost. */
  vhost_assumed?: boolean;
}

type Stage =
  | { at: "start" | "checking" }
  | { at: "refused"; reason: string }
  | { at: "checked"; preview: Preview<Contents> }
  | { at: "imported"; contents: Contents };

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
          <Import path={path} />
          <Export path={path} />
        </div>
      )}
    </Page>
  );
}

function Export({ path }: { path: string }) {
  const { vhost } = useAddress().query;
  const { cluster_name: cluster } = useSession().overview;
  // The export of one vhost does not say inside which it is of.
  const subject = vhost ? `vhost-${vhost === "/" ? "default" : vhost}` : `cluster-${cluster}`;
  return (
    <Card title="Export">
      <p>The file of the whole cluster holds password hashes, so keep it private.</p>
      <div class="row end">
        <a
          class="button"
          href={`api/${path}`}
          download={`definitions-${subject.replace(/[^\p{L}\p{N}.-]+/gu, "-")}.json`}
        >
          Download definitions
        </a>
      </div>
    </Card>
  );
}

/** Why a file that the node would take is most likely a mistake. */
function objectionTo({ counts, vhost_assumed: assumed }: Contents, vhosts: number): string | undefined {
  if (Object.values(counts).every((count) => count === 0)) return "This file holds no definitions to import.";
  if (assumed && vhosts > 1) return "This file does not say which vhost it is for. Choose one in the menu above.";
  return undefined;
}

function Import({ path }: { path: string }) {
  const [bytes, setBytes] = useState<Blob>();
  const [stage, setStage] = useState<Stage>({ at: "start" });
  const vhosts = useSession().vhosts.length;

  useEffect(() => {
    if (!bytes) return;
    let wanted = true;
    const check = async (): Promise<Stage> => {
      const preview = await previewUpload<Contents>(`${path}?summary=true`, bytes);
      const reason = objectionTo(preview.response, vhosts);
      return reason ? { at: "refused", reason } : { at: "checked", preview };
    };
    setStage({ at: "checking" });
    void check()
      .catch((error: unknown): Stage => ({ at: "refused", reason: messageOf(error) }))
      .then((next) => wanted && setStage(next));
    return () => {
      wanted = false;
    };
  }, [path, bytes, vhosts]);

  const choose = async (file: File | undefined) => {
    setBytes(undefined);
    setStage({ at: file ? "checking" : "start" });
    try {
      // A copy, so that what is imported is what was checked even if the file changes meanwhile.
      if (file) setBytes(new Blob([await file.arrayBuffer()]));
    } catch (error) {
      setStage({ at: "refused", reason: messageOf(error) });
    }
  };
  const apply = async () => {
    if (stage.at !== "checked") return;
    const contents = await change<Contents>("POST", `${path}?summary=true`, bytes);
    noteIfLoggedOut(stage.preview, `Imported ${contentsOf(contents.counts)}.`);
    setBytes(undefined);
    setStage({ at: "imported", contents });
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
              onChange={(event) => void choose(event.currentTarget.files?.[0])}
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
      return <Notice tone="good">Imported {contentsOf(stage.contents.counts)}.</Notice>;
    case "checked":
      return (
        <>
          <p>It has {contentsOf(stage.preview.response.counts)}.</p>
          <Consequences {...stage.preview} />
          <Warnings warnings={stage.preview.response.warnings} />
        </>
      );
  }
}
