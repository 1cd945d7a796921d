// What a check found, or what a start did.
import type { Named } from "../../api/types";
import { count, visible } from "../../lib/format";
import { contentsOf } from "../../parts/definition_counts";
import { InVhost } from "../../parts/links";
import { Facts } from "../../ui/layout";
import { LongTable } from "../../ui/long_table";
import { Notice } from "../../ui/status";
import type { Column } from "../../ui/table";
import type { Report } from "./types";

export const queueColumn: Column<Named> = {
  title: "Queue",
  kind: "name",
  cell: ({ vhost, name }) => <InVhost vhost={vhost}>{visible(name)}</InVhost>,
};

export const queueKey = ({ vhost, name }: Named) => [vhost, name];

export function ReportView({ report }: { report: Report }) {
  const { source, carried } = report;
  return (
    <>
      {report.problems.map((problem) => (
        <Notice key={problem} tone="bad">
          {problem}
        </Notice>
      ))}
      <Facts
        facts={{
          "Old broker": `${source.product} ${source.version}, with messages over ${source.amqp_urls.join(", ")}`,
          Definitions: contentsOf(report.definitions),
          "Queues to carry": count(carried.queues),
          "Messages in them": count(carried.messages),
          "Queues with consumers there": count(carried.with_consumers),
        }}
      />
      <Sentences title="What Warren lacks" sentences={report.lacks} />
      <Sentences title="What will behave differently" sentences={report.differences} />
      <Queues
        title="Messages that are not carried"
        rows={report.left}
        columns={[{ title: "Messages", kind: "number", cell: (row) => count(row.messages) }]}
      />
      <Queues title="Queues without mirrors" rows={report.unmirrored} columns={[]} />
      <Sentences title="Notes on the definitions" sentences={report.notes} />
    </>
  );
}

export function Sentences({ title, sentences }: { title: string; sentences: string[] }) {
  if (sentences.length === 0) return null;
  return (
    <div class="stack tight sentences">
      <h3>{title}</h3>
      <ul aria-label={title}>
        {sentences.map((sentence) => (
          <li key={sentence}>{sentence}</li>
        ))}
      </ul>
    </div>
  );
}

function Queues<T extends Named & { reason: string }>(props: { title: string; rows: T[]; columns: Column<T>[] }) {
  const { title, rows, columns } = props;
  if (rows.length === 0) return null;
  return (
    <div class="stack tight sentences">
      <h3>{title}</h3>
      <LongTable<T>
        label={title}
        rows={rows}
        rowKey={queueKey}
        empty=""
        columns={[queueColumn, ...columns, { title: "Why", kind: "prose", cell: (row) => row.reason }]}
      />
    </div>
  );
}
