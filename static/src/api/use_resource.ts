import { useEffect, useState } from "preact/hooks";
import { useStore } from "../lib/store";
import { ApiError, type Call, messageOf, request, revision } from "./client";

export interface Resource<T> {
  /** The latest answer. It outlasts a failure, unless the failure says that the object is gone or forbidden. */
  data?: T;
  error?: ApiError;
  /** The question has changed, and this is still the answer to the earlier one. */
  superseded?: boolean;
}

interface Options {
  /** Zero loads it only at first and after a change. */
  everyMs?: number;
  /** Asks with POST, for questions that have a body and change nothing. */
  body?: unknown;
  headers?: Record<string, string>;
  /** For an answer that people act on: it is withdrawn as soon as it cannot be renewed. */
  perishable?: boolean;
  /** For an answer that the node must fetch from elsewhere. */
  timeoutMs?: number;
}

/** Keeps the answer to one request current. A component whose subject changes should have a new key. */
export function useResource<T>(
  path: string | undefined,
  { everyMs = 2000, body, headers, perishable, timeoutMs }: Options = {},
): Resource<T> {
  const [resource, setResource] = useState<Resource<T> & { asked?: string }>({});
  const changes = useStore(revision);
  const json = body === undefined ? undefined : JSON.stringify(body);
  const headersJson = JSON.stringify(headers ?? {});

  useEffect(() => {
    if (path === undefined) return;
    let wanted = true;
    let timer: number | undefined;

    const load = async () => {
      const next = {
        ...(await fetchResource<T>(path, json, { headers: JSON.parse(headersJson) as Options["headers"], timeoutMs })),
        asked: json,
      };
      if (!wanted) return;
      const passing = next.error !== undefined && (next.error.status === 0 || next.error.status >= 500);
      setResource((last) => (passing && !perishable ? { ...last, ...next } : next));
      if (everyMs > 0 || passing) timer = setTimeout(poll, everyMs || 2000);
    };
    const poll = () => {
      if (document.hidden) timer = setTimeout(poll, 500);
      else void load();
    };

    void load();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [path, json, headersJson, everyMs, perishable, timeoutMs, changes]);

  const { asked, ...answer } = resource;
  return path === undefined ? {} : { ...answer, superseded: asked !== json };
}

async function fetchResource<T>(path: string, json: string | undefined, call: Call): Promise<Resource<T>> {
  try {
    const question: Call = json === undefined ? {} : { method: "POST", body: new Blob([json]) };
    return { data: await request<T>(path, { ...question, ...call }) };
  } catch (error) {
    return { error: error instanceof ApiError ? error : new ApiError(500, messageOf(error)) };
  }
}
