// Asks the node what a change would cost, before it is made.
import { parseJson } from "../lib/json";
import { Store } from "../lib/store";
import { useDebounced } from "../lib/use_debounced";
import { type Method, request } from "./client";
import { type Resource, useResource } from "./use_resource";

export interface Change {
  method: Exclude<Method, "GET">;
  path: string;
  body?: unknown;
  /** It is meant to create something, and so fails where it would replace. */
  onlyIfNew?: boolean;
}

export interface MessageCount {
  /** Null if it is unknown. Both are absent where no messages are at stake. */
  messages?: number | null;
  precision?: "exact" | "last_known" | "at_most" | "unknown";
}

export interface Affected extends MessageCount {
  type: string;
  vhost: string | null;
  name: string;
  detail?: string;
}

export interface Consequence extends MessageCount {
  kind: string;
  severity: "loss" | "warning" | "info";
  text: string;
  items: Affected[];
}

export interface Costs {
  consequences: Consequence[];
  /** Set only if the change does no harm. */
  summary: string | null;
}

export interface Preview<T = unknown> extends Costs {
  /** What the request would answer. */
  response: T;
}

/** Keeps the preview current, and follows a change that is being typed. It fails as the change would. */
export function usePreview(change: Change | undefined): Resource<Preview> {
  const wanted = change && JSON.stringify(change);
  const settled = useDebounced(wanted);
  const asked = change && settled ? (parseJson(settled) as Change) : undefined;
  const preview = useResource<Preview>(asked && "preview", {
    everyMs: 3000,
    body: asked && { method: asked.method, path: `/api/${asked.path}`, body: asked.body },
    headers: asked?.onlyIfNew ? { "If-None-Match": "*" } : undefined,
    perishable: true,
  });
  return { ...preview, superseded: preview.superseded === true || settled !== wanted };
}

/** The previews of two requests that one button sends. */
export function together(first: Resource<Costs>, second: Resource<Costs>): Resource<Costs> {
  const data = first.data &&
    second.data && {
      consequences: [...first.data.consequences, ...second.data.consequences],
      summary: first.data.summary && second.data.summary,
    };
  return { data, error: first.error ?? second.error, superseded: first.superseded === true || second.superseded };
}

/** Whether the node has said what the change, as it now stands, would do. */
export function isReviewed(preview: Resource<Costs>): boolean {
  return preview.data !== undefined && preview.superseded !== true;
}

/** The file goes as it is, since it need be neither strict JSON nor UTF-8. */
export async function previewUpload<T>(path: string, file: Blob): Promise<Preview<T>> {
  const body = { method: "POST", path: `/api/${path}`, body: await base64Of(file), body_encoding: "base64" };
  return request<Preview<T>>("preview", { method: "POST", body });
}

function base64Of(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).split(",")[1] ?? "");
    reader.onerror = () => reject(new Error("The file cannot be read."));
    reader.readAsDataURL(file);
  });
}

export function includes(costs: Costs | undefined, ...kinds: string[]): boolean {
  return costs?.consequences.some(({ kind }) => kinds.includes(kind)) ?? false;
}

/** What the login page says after a change that has logged its own author out. */
export const partingNote = new Store<string | undefined>(undefined);

/** Call it once the change has been made. */
export function noteIfLoggedOut(costs: Costs | undefined, done: string): void {
  if (includes(costs, "own_login_ends")) partingNote.set(`${done} That ended your login.`);
}
