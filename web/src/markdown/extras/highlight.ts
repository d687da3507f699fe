// Adds syntax highlighting to the worker.
import hljs from "highlight.js/lib/core";
import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/c";
import css from "highlight.js/lib/languages/css";
import diff from "highlight.js/lib/languages/diff";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import javascript from "highlight.js/lib/languages/javascript";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import type { Span } from "../extras.ts";

const programs = { bash, c, go, java, javascript, python, rust, sql, typescript };
for (const [name, grammar] of Object.entries({ ...programs, css, diff, ini, json, xml, yaml })) {
  hljs.registerLanguage(name, grammar);
}
hljs.registerAliases(["shell", "console"], { languageName: "bash" });
hljs.registerAliases(["cpp", "c++"], { languageName: "c" });

/** The tree that highlight.js builds before it writes HTML. */
type Scope = string | { scope?: string; children: Scope[] };

function spansOf(node: Scope, className?: string): Span[] {
  if (typeof node === "string") return [[node, className]];
  const name = node.scope?.match(/^[\w-]+(?=\.|$)/)?.[0];
  return node.children.flatMap((child) => spansOf(child, name ? `hljs-${name}` : className));
}

function highlight(code: string, language: string) {
  if (!hljs.getLanguage(language)) return undefined;
  const { _emitter, errorRaised } = hljs.highlight(code, { language });
  return errorRaised ? undefined : spansOf((_emitter as unknown as { root: Scope }).root);
}

globalThis.extras = { ...globalThis.extras, highlight };
