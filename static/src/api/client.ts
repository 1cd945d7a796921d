// The only place that talks to the node.
import { parseJson } from "../lib/json";
import { Store } from "../lib/store";

export type Method = "GET" | "PUT" | "POST" | "DELETE";

export interface Call {
  method?: Method;
  /** A Blob is sent as it is, anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  timeoutMs?: number;
  /** Is given the answer's ETag, if it has one. */
  onTag?: (tag: string) => void;
}

export class ApiError extends Error {
  /** `status` is zero when the node did not answer. */
  constructor(
    readonly status: number,
    reason: string,
  ) {
    super(reason);
  }
}

const readTimeoutMs = 5000;
const changeTimeoutMs = 120_000;

/** When the node last answered, if it has stopped answering. */
export const silentSince = new Store<number | undefined>(undefined);
/** Counts the changes made from this page: whatever is on show reloads after each. */
export const revision = new Store(0);

let answeredAt = Date.now();

export const unaddressable = 'A browser cannot address anything named "." or "..". Use the command line for it.';

/** Browsers resolve these segments however they are escaped, which would aim a request at another object. */
export function hasDotSegment(path: string): boolean {
  return /^[^?]*\/\.\.?(\/|\?|$)/.test(path);
}

async function exchange(path: string, call: Call): Promise<[number, string]> {
  const { method = "GET", body, headers, timeoutMs, onTag } = call;
  if (hasDotSegment(path)) throw new ApiError(400, unaddressable);
  try {
    const response = await fetch(`api/${path}`, {
      method,
      headers: { "Content-Type": "application/json", "X-Requested-With": "warren", ...headers },
      body: body instanceof Blob ? body : JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.timeout(timeoutMs ?? (method === "GET" ? readTimeoutMs : changeTimeoutMs)),
    });
    const text = await response.text();
    const tag = response.headers.get("ETag");
    if (tag) onTag?.(tag);
    answeredAt = Date.now();
    silentSince.set(undefined);
    return [response.status, text];
  } catch {
    silentSince.set(answeredAt);
    throw new ApiError(0, "The node did not answer.");
  }
}

function reasonIn(text: string, status: number): string {
  try {
    const { reason } = JSON.parse(text) as { reason?: unknown };
    if (typeof reason === "string") return reason;
  } catch {
    // A proxy in between may answer with a page of its own.
  }
  return `The node answered with status ${status}.`;
}

export async function request<T>(path: string, call: Call = {}): Promise<T> {
  const [status, text] = await exchange(path, call);
  if (status >= 400) throw new ApiError(status, reasonIn(text, status));
  return (text ? parseJson(text) : undefined) as T;
}

export async function change<T = undefined>(method: Method, path: string, body?: unknown, call?: Call): Promise<T> {
  try {
    return await request<T>(path, { ...call, method, body });
  } catch (error) {
    if (error instanceof ApiError && error.status === 0) {
      throw new ApiError(0, "The node did not answer, so this may or may not have been done.");
    }
    throw error;
  } finally {
    revision.set(revision.value + 1);
  }
}

/** PUT replaces what is there, which is never what a form for something new means. */
export async function create(path: string, body: unknown): Promise<void> {
  const [status] = await exchange(path, {});
  if (status === 200) throw new ApiError(409, "That name is taken.");
  await change("PUT", path, body, { headers: { "If-None-Match": "*" } });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
