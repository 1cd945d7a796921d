import type { Overview } from "../../api/types";
import { useSession } from "../../api/session";
import { count, plural } from "../../lib/format";
import { Icon, type Tone } from "../../ui/icon";

interface Finding {
  tone: Tone;
  text: string;
  /** The view of the queue list that shows them. */
  filter?: string;
}

/** Worst first. There is always at least one. */
function findings({ safety, service, nodes_total: nodes }: Overview): Finding[] {
  if (service.state !== "serving") return [{ tone: "warn", text: "This node cannot tell whether the queues are safe" }];
  const queuesAre = (value: number) => plural(value, "queue is", "queues are");
  const queuesHave = (value: number) => plural(value, "queue has", "queues have");
  const all: (Finding | false)[] = [
    safety.no_master > 0 && { tone: "bad", text: `${queuesHave(safety.no_master)} no master`, filter: "no_master" },
    safety.not_confirming > 0 && {
      tone: "bad",
      text: `Confirms are waiting in ${plural(safety.not_confirming, "queue")} with too few copies in sync`,
      filter: "not_confirming",
    },
    safety.single_copy > 0 && {
      tone: "bad",
      text: `${queuesAre(safety.single_copy)} down to one copy`,
      filter: "single_copy",
    },
    safety.at_risk > safety.single_copy && {
      tone: "warn",
      text: `${safety.single_copy > 0 ? "In all, " : ""}${queuesAre(safety.at_risk)} short of copies`,
      filter: "at_risk",
    },
    safety.syncing > 0 && { tone: "busy", text: `${queuesAre(safety.syncing)} filling a mirror`, filter: "syncing" },
  ];
  const found = all.filter((finding) => finding !== false);
  const troubled = found.length > 0;
  if (nodes === 2) found.push({ tone: "warn", text: "A cluster of two stops if either node does" });
  if (!troubled && safety.mirrored > 0) {
    const text =
      safety.mirrored === 1
        ? "The mirrored queue has its copies"
        : `All ${count(safety.mirrored)} mirrored queues have their copies`;
    found.push({ tone: "good", text });
  }
  if (safety.unmirrored > 0) {
    const text = safety.mirrored > 0 ? `${queuesAre(safety.unmirrored)} not mirrored` : "No queue is mirrored";
    found.push({ tone: "info", text, filter: "unmirrored" });
  }
  return found.length > 0 ? found : [{ tone: "info", text: "There are no queues yet" }];
}

function attendance({ nodes_running: running, nodes_total: total, service }: Overview): string {
  if (service.state !== "serving") {
    // Its list of members may be old, and the others may well be running on the far side of a cut.
    return running === total
      ? "It does not know which nodes are running."
      : `It cannot reach ${total - running} of the ${total} nodes.`;
  }
  if (running === total) return total === 1 ? "The only node is running." : `All ${total} nodes are running.`;
  return `${running} of ${total} nodes ${running === 1 ? "is" : "are"} running.`;
}

export function Safety() {
  const { overview } = useSession();
  const [first, ...others] = findings(overview);
  if (!first) return null;
  return (
    <section class={`safety-summary ${first.tone}`} aria-label="Safety">
      <Icon name={first.tone} />
      <div>
        <h2 aria-live="polite">
          <Sentence finding={first} />
        </h2>
        <p>
          {attendance(overview)}
          {others.map((finding) => (
            <span key={finding.text}>
              {" "}
              <Sentence finding={finding} />.
            </span>
          ))}
        </p>
      </div>
    </section>
  );
}

function Sentence({ finding: { text, filter } }: { finding: Finding }) {
  return filter ? <a href={`#/queues?filter=${filter}`}>{text}</a> : <>{text}</>;
}
