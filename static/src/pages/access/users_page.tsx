import type { Permission, User } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { visible } from "../../lib/format";
import { url } from "../../lib/url";
import { Opener } from "../../ui/dialog";
import { Page } from "../../ui/layout";
import { PagedList } from "../../ui/paged_list";
import { Status, Tags } from "../../ui/status";
import { EditUserDialog, UserDialog } from "./user_dialog";

export function UsersPage() {
  const permissions = useResource<Permission[]>("permissions", { everyMs: 5000 }).data;
  const vhostsOf = ({ name }: User) => {
    const vhosts = permissions?.filter(({ user }) => user === name).map(({ vhost }) => vhost);
    return vhosts?.length === 0 ? <Status tone="warn">None yet</Status> : vhosts?.join(", ");
  };
  return (
    <Page
      title="Users"
      actions={
        <>
          <a class="button" href="#/topic-permissions">
            Topic permissions
          </a>
          <Opener look="primary" dialog={<UserDialog />}>
            New user
          </Opener>
        </>
      }
    >
      <PagedList<User>
        label="Users"
        path="users"
        rowKey={(user) => user.name}
        empty="There are no users."
        columns={[
          {
            title: "Name",
            kind: "name",
            sort: "name",
            cell: ({ name }) => <a href={url`#/users/${name}`}>{visible(name)}</a>,
          },
          { title: "Tags", cell: (user) => <Tags tags={user.tags} /> },
          { title: "Vhosts", minor: true, cell: vhostsOf },
          {
            title: "Actions",
            kind: "actions",
            cell: (user) => (
              <Opener look="quiet" subject={user.name} dialog={<EditUserDialog name={user.name} />}>
                Edit
              </Opener>
            ),
          },
        ]}
      />
    </Page>
  );
}
