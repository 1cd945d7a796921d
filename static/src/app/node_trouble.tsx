import { silentSince } from "../api/client";
import type { Overview } from "../api/types";
import { sentence, timeOfDay } from "../lib/format";
import { useStore } from "../lib/store";
import { Notice } from "../ui/status";
import { useSession } from "../api/session";

/** Says when the node that serves this page cannot speak for the cluster. */
export function NodeTrouble() {
  const { overview } = useSession();
  const since = useStore(silentSince);
  const { node, service } = overview;

  if (since !== undefined) {
    return (
      <div class="pinned">
        <Notice tone="bad">
          <b>
            {node} has not answered since {timeOfDay(since)}.
          </b>{" "}
          What you see is from then. This page keeps trying. <OtherConsoles overview={overview} />
        </Notice>
      </div>
    );
  }
  if (service.state === "serving") return null;
  return (
    // A node that has been removed never gets past starting, so only its own words can say whether waiting will help.
    <Notice tone={service.state === "starting" ? "warn" : "bad"}>
      <b>{node} is not serving clients.</b> {sentence(service.trouble ?? "")} What it shows may be out of date.{" "}
      <OtherConsoles overview={overview} />
    </Notice>
  );
}

function OtherConsoles({ overview }: { overview: Overview }) {
  const others = overview.listeners.filter(({ node, protocol }) => node !== overview.node && /^https?$/.test(protocol));
  const ownPort = overview.listeners.find(
    ({ node, protocol }) => node === overview.node && /^https?$/.test(protocol),
  )?.port;
  // Behind a proxy or a port mapping, the addresses that the nodes listen on are not those that the browser needs.
  const reachable = others.filter(
    ({ ip_address: host }) => host === location.hostname && String(ownPort) === location.port,
  );
  if (reachable.length === 0) return others.length > 0 ? <>Any other node serves the same console.</> : null;
  return (
    <>
      Try the console of
      {reachable.map(({ node, protocol, port }, index) => (
        <span key={node}>
          {index > 0 ? " or " : " "}
          <a href={`${protocol}://${location.hostname}:${port}/${location.hash}`}>{node}</a>
        </span>
      ))}
      .
    </>
  );
}
