import { change } from "../api/client";
import type { MoveJob } from "../api/types";
import { useResource } from "../api/use_resource";
import { count, moment, plural, sentence } from "../lib/format";
import { ActionButton } from "../ui/action_button";
import { Card } from "../ui/layout";
import { LongTable } from "../ui/long_table";
import { Pairs } from "../ui/pairs";
import { Status } from "../ui/status";
import { ExchangeLink, QueueLink } from "./links";

const states = {
  running: ["busy", "Moving"],
  done: ["good", "Done"],
  failed: ["warn", "Incomplete"],
  cancelled: ["plain", "Cancelled"],
} as const;

/** The jobs that move messages. It takes no room while there are none to show. */
export function Moves({ show, cancellable }: { show: (job: MoveJob) => boolean; cancellable: boolean }) {
  const jobs = useResource<MoveJob[]>("jobs").data?.filter(show) ?? [];
  if (jobs.length === 0) return null;
  return (
    <Card title="Moves">
      <LongTable
        label="Moves"
        rows={jobs}
        rowKey={(job) => job.id}
        pageSize={5}
        empty="None."
        columns={[
          { title: "Started", minor: true, cell: (job) => <time>{moment(job.started_at)}</time> },
          { title: "From", kind: "name", cell: (job) => <QueueLink vhost={job.vhost} name={job.queue} /> },
          { title: "To", minor: true, cell: (job) => <Target job={job} /> },
          {
            title: "Which",
            minor: true,
            cell: ({ filter }) => (Object.keys(filter).length > 0 ? <Pairs pairs={filter} /> : "Any"),
          },
          { title: "State", cell: ({ state }) => <Status tone={states[state][0]}>{states[state][1]}</Status> },
          { title: "Progress", cell: (job) => <Progress job={job} /> },
          { title: "By", minor: true, cell: (job) => job.author },
          cancellable && {
            title: "Actions",
            kind: "actions",
            cell: (job) => job.state === "running" && <Cancel job={job} />,
          },
        ]}
      />
    </Card>
  );
}

function Target({ job: { vhost, to } }: { job: MoveJob }) {
  if (to === "origin") return <>where they died</>;
  return "queue" in to ? (
    <QueueLink vhost={vhost} name={to.queue} />
  ) : (
    <ExchangeLink vhost={vhost} name={to.exchange} />
  );
}

function Progress({ job: { state, moved, stayed, total, reason } }: { job: MoveJob }) {
  if (state !== "running") {
    return (
      <>
        {plural(moved, "message")} moved{!!stayed && `, ${count(stayed)} stayed`}. {reason && sentence(reason)}
      </>
    );
  }
  return (
    <>
      {count(moved)} of at most {count(total)}
      {!!stayed && `, ${count(stayed)} stayed`}
      <progress aria-label="Messages moved" value={moved} max={Math.max(1, total)} />
    </>
  );
}

function Cancel({ job }: { job: MoveJob }) {
  return (
    <ActionButton action={() => change("DELETE", `jobs/${job.id}`)} done="Cancelled. What has moved stays moved.">
      Cancel move
    </ActionButton>
  );
}
