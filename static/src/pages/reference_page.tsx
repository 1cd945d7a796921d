import type { OpenApi, Operation } from "../api/types";
import { useResource } from "../api/use_resource";
import { useAddress } from "../lib/address";
import { capitalised } from "../lib/format";
import { Card, Empty, Facts, Page } from "../ui/layout";
import { Loaded } from "../ui/loaded";
import { mentions, Search } from "../ui/search";
import { Tags } from "../ui/status";

interface Endpoint extends Operation {
  method: string;
  path: string;
}

export function ReferencePage() {
  const api = useResource<OpenApi>("openapi.json", { everyMs: 0 });
  const { search = "" } = useAddress().query;
  return (
    <Page
      title="API"
      about="Any node answers for the whole cluster. Log in with HTTP Basic, and write the vhost / as %2F."
      actions={
        <>
          <Search label="Search routes" />
          <a class="button" href="api/openapi.json" download="openapi.json">
            OpenAPI document
          </a>
        </>
      }
    >
      <Loaded resource={api}>{(document) => <Groups endpoints={endpointsOf(document, search)} />}</Loaded>
    </Page>
  );
}

function endpointsOf({ paths }: OpenApi, search: string): Endpoint[] {
  return Object.entries(paths)
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
    )
    .filter(({ method, path, summary }) => mentions(`${method} ${path} ${summary}`, search));
}

function Groups({ endpoints }: { endpoints: Endpoint[] }) {
  if (endpoints.length === 0) return <Empty>No routes match.</Empty>;
  const groupOf = (endpoint: Endpoint) => endpoint.tags[0] ?? "other";
  return (
    <>
      {[...new Set(endpoints.map(groupOf))].map((group) => (
        <Card key={group} title={capitalised(group.replaceAll("-", " "))}>
          <div>
            {endpoints
              .filter((endpoint) => groupOf(endpoint) === group)
              .map((endpoint) => (
                <Route key={endpoint.method + endpoint.path} endpoint={endpoint} />
              ))}
          </div>
        </Card>
      ))}
    </>
  );
}

function Route({ endpoint }: { endpoint: Endpoint }) {
  const { method, path, summary, parameters = [], requestBody } = endpoint;
  const options = parameters.filter((parameter) => parameter.in === "query").map((parameter) => parameter.name);
  const example = requestBody?.content["application/json"]?.example;
  const command = [
    `curl -u USER${method === "GET" ? "" : ` -X ${method}`} '${location.origin}${path}'`,
    ...(example === undefined ? [] : [`-d '${JSON.stringify(example)}'`]),
  ];
  return (
    <details class="route">
      <summary>
        <code>
          <b>{method}</b> {path}
        </code>
        <span class="muted">{summary}</span>
      </summary>
      <Facts
        facts={{
          Access: endpoint["x-access"],
          Options: options.length > 0 ? <Tags tags={options} /> : undefined,
          Example: <pre>{command.join(" \\\n  ")}</pre>,
        }}
      />
    </details>
  );
}
