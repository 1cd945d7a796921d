import { hasRole, SessionContext } from "../api/session";
import type { ClusterNode, Overview, User, Vhost } from "../api/types";
import { useResource } from "../api/use_resource";
import { Loaded } from "../ui/loaded";
import { Login } from "./login";
import { Shell } from "./shell";

export function App() {
  const whoami = useResource<User>("whoami", { everyMs: 15_000 });
  if (whoami.data) return <LoggedIn key={whoami.data.name} user={whoami.data} />;
  if (whoami.error?.status === 401) return <Login />;
  return (
    <main>
      <Loaded resource={whoami}>{() => null}</Loaded>
    </main>
  );
}

function LoggedIn({ user }: { user: User }) {
  const overview = useResource<Overview>("overview", { everyMs: 1000 });
  const nodes = useResource<ClusterNode[]>(hasRole(user, "monitoring") ? "nodes" : undefined, { everyMs: 1000 });
  const vhosts = useResource<Vhost[]>("vhosts?columns=name", { everyMs: 15_000 });

  if (overview.error?.status === 401) return <Login />;
  if (!overview.data || !vhosts.data) {
    return (
      <main>
        <Loaded<unknown> resource={overview.data ? vhosts : overview}>{() => null}</Loaded>
      </main>
    );
  }
  const names = vhosts.data.map((vhost) => vhost.name);
  return (
    <SessionContext.Provider value={{ user, overview: overview.data, nodes: nodes.data, vhosts: names }}>
      <Shell />
    </SessionContext.Provider>
  );
}
