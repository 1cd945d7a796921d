import type { FeatureLevel, MemberRelease } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { unknown } from "../../lib/format";
import { NodeLink } from "../../parts/links";
import { Card, Facts } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { Table } from "../../ui/table";

/** The cluster's feature level, and the release of each member. */
export function ReleasesCard() {
  const resource = useResource<FeatureLevel>("feature-level");
  return (
    <Card title="Releases">
      <Loaded resource={resource} missing="This node's release has no feature levels.">
        {({ level, highest, waiting_for: obstacle, members }) => (
          <>
            <Facts facts={{ "Feature level": `${level} of ${highest}`, "Not rising because": obstacle ?? undefined }} />
            <Table<MemberRelease>
              label="Release of each node"
              rows={members}
              rowKey={(member) => member.name}
              empty="The cluster has no members yet."
              columns={[
                { title: "Node", cell: (member) => <NodeLink name={member.name} /> },
                { title: "Release", cell: (member) => member.release ?? unknown },
                { title: "Highest level", cell: (member) => member.highest ?? unknown },
                { title: "Holds the level", cell: (member) => (member.holds ? "Yes" : "No") },
              ]}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}
