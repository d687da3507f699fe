// Gives the parser the libraries that have been downloaded, and notes those that it lacks.
import type { Branch, ExtraName } from "./protocol.ts";

/** A piece of code, and the class that colours it. */
export type Span = [text: string, className?: string];

export interface Extras {
  /** Undefined for a language that is not known. */
  highlight(code: string, language: string): Span[] | undefined;
  /** Undefined for TeX that is not valid. */
  maths(tex: string, isDisplay: boolean): Branch | undefined;
  entities(text: string): string;
}

declare global {
  /** Each script in `extras/` adds itself. The page puts those ahead of the worker's own. */
  var extras: Partial<Extras> | undefined;
}

const missing = new Set<ExtraName>();

export function extra<Name extends ExtraName>(name: Name): Extras[Name] | undefined {
  const found = globalThis.extras?.[name];
  if (!found) missing.add(name);
  return found;
}

/** Those that were asked for in vain since the last call. */
export function takeMissing() {
  const names = [...missing];
  missing.clear();
  return names;
}
