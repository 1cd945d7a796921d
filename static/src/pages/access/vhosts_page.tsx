import { create } from "../../api/client";
import type { Vhost } from "../../api/types";
import { visible } from "../../lib/format";
import { url } from "../../lib/url";
import { useDraft } from "../../lib/use_draft";
import { depth } from "../../parts/queue_figures";
import { FormDialog, Opener } from "../../ui/dialog";
import { NameField, TextField } from "../../ui/fields";
import { Page } from "../../ui/layout";
import { PagedList } from "../../ui/paged_list";

export function VhostsPage() {
  return (
    <Page
      title="Vhosts"
      about="Each has its own queues, exchanges, policies and permissions."
      actions={
        <Opener look="primary" dialog={<NewVhostDialog />}>
          New vhost
        </Opener>
      }
    >
      <PagedList<Vhost>
        label="Vhosts"
        path="vhosts"
        rowKey={(vhost) => vhost.name}
        empty="There are no vhosts."
        columns={[
          {
            title: "Name",
            kind: "name",
            sort: "name",
            cell: ({ name }) => <a href={url`#/vhosts/${name}`}>{name === "/" ? "/ (default)" : visible(name)}</a>,
          },
          { title: "Description", kind: "prose", cell: (vhost) => vhost.description },
          { title: "Messages", kind: "number", sort: "messages", cell: (vhost) => depth(vhost, "messages") },
        ]}
      />
    </Page>
  );
}

function NewVhostDialog() {
  const [{ name, description }, bind] = useDraft({ name: "", description: "" });
  return (
    <FormDialog
      title="New vhost"
      submit="Create vhost"
      done={`Created ${name}.`}
      onSubmit={() => create(url`vhosts/${name}`, { description })}
    >
      <NameField label="Name" help="You get every permission in it." {...bind("name")} />
      <TextField label="Description" {...bind("description")} />
    </FormDialog>
  );
}
