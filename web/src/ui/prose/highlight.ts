// Colours code. A chunk of its own, fetched when a reply first has some.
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

const programs = { bash, c, go, java, javascript, python, rust, sql, typescript };
for (const [name, grammar] of Object.entries({ ...programs, css, diff, ini, json, xml, yaml })) {
  hljs.registerLanguage(name, grammar);
}
hljs.registerAliases(["shell", "console"], { languageName: "bash" });
hljs.registerAliases(["cpp", "c++"], { languageName: "c" });

/** HTML, or undefined for a language that is not known. */
export function highlight(code: string, language: string) {
  return hljs.getLanguage(language) && hljs.highlight(code, { language }).value;
}
