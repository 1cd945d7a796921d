// The parameters that define shovels and upstreams. An imported one was never checked, so its value may be anything.
import type { BridgeComponent, BridgeParameter, Fields, Named } from "../../api/types";
import { plain } from "../../lib/format";
import { url } from "../../lib/url";

export const nouns: Record<BridgeComponent, string> = { shovel: "shovel", "federation-upstream": "upstream" };

export type ParameterName = Pick<BridgeParameter, "component" | "vhost" | "name">;

export function parameterPath({ component, vhost, name }: ParameterName): string {
  return url`parameters/${component}/${vhost}/${name}`;
}

export function keyOf({ vhost, name }: Named): string {
  return JSON.stringify([vhost, name]);
}

export function fieldsOf(parameter: BridgeParameter | undefined): Fields {
  const value = parameter?.value;
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Fields) : {};
}

/** A key's URI or list of URIs, with blanks between them. */
export function urisText(value: unknown): string {
  return [value ?? []].flat().map(plain).join(" ");
}

/** The reverse of urisText. */
export function urisValue(text: string): string | string[] {
  const uris = text.trim().split(/\s+(?=amqps?:\/\/)/i);
  return uris.length === 1 ? text.trim() : uris;
}

/** It hides all up to a URI's last @, because a password in one that the node refuses may have any sign in it. */
export function masked(text: string): string {
  const mask = (uri: string) => uri.replace(/(?<!^amqps?):.*@/is, ":••••@").replace(/([?&]password=)[^&]*/gi, "$1••••");
  return [urisValue(text)].flat().map(mask).join(" ");
}
