// An editor works on an object as it was when the editor opened, and must not undo what a colleague has done since.
import { useEffect, useState } from "preact/hooks";
import { ApiError, change, messageOf, type Method, request } from "./client";
import type { Resource } from "./use_resource";

/** Replaces the object, unless it has changed since it was read. Then it throws an error that explains that. */
export type Save = (body: unknown) => Promise<void>;

type Conditions = Record<string, string>;

export interface Edited<T> {
  value: T;
  save: Save;
  /** The headers that make another request about the object conditional in the same way. */
  unchanged: Conditions;
}

/** Reads the object once. Unlike useResource it never reloads, as that would hide a conflict. */
export function useEdited<T>(path: string | undefined): Resource<Edited<T>> {
  const [resource, setResource] = useState<Resource<Edited<T>>>({});
  useEffect(() => {
    if (path === undefined) return;
    let wanted = true;
    const show = (next: Resource<Edited<T>>) => wanted && setResource(next);
    readForEditing<T>(path).then(
      (data) => show({ data }),
      (error: unknown) => show({ error: error instanceof ApiError ? error : new ApiError(500, messageOf(error)) }),
    );
    return () => {
      wanted = false;
    };
  }, [path]);
  return resource;
}

async function readForEditing<T>(path: string): Promise<Edited<T>> {
  const headers: Conditions = {};
  const value = await request<T>(path, { onTag: (tag) => (headers["If-Match"] = tag) });
  return { value, save: (body) => changeIf(headers, "PUT", path, body), unchanged: headers };
}

/** For what has no name of its own to be taken, such as a permission. */
export function saveIfNew(path: string, body: unknown): Promise<void> {
  return changeIf({ "If-None-Match": "*" }, "PUT", path, body);
}

export async function changeIf(headers: Conditions, method: Method, path: string, body?: unknown): Promise<void> {
  try {
    await change(method, path, body, { headers });
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 412) throw error;
    throw new ApiError(
      412,
      `Nothing was saved, because ${error.message}. Copy what you need from here, and open it again to see how it is now.`,
    );
  }
}
