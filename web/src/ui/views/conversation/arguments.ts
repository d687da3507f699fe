// A call's arguments, in full and as the one-line hint in its card's heading.
import { guard } from "lit/directives/guard.js";
import { when } from "lit/directives/when.js";
import { html } from "lit/html.js";
import type { ToolCard } from "../../tools/registry.ts";
import { inWords, revealHidden } from "../../tools/titles.ts";
import type { View } from "../view.ts";
import { fields } from "./fields.ts";

type Arguments = Record<string, unknown>;

/** All of them, unclipped, since a visitor may be asked to approve them. */
export function callArguments(view: View, { code }: ToolCard, values?: Arguments) {
  const { say, state, prose, formats } = view;
  const source = code && values?.[code.argument];
  const isCode = (name: string) => typeof source === "string" && name === code?.argument;
  const others = guard([values, state.words], () => {
    const pairs = Object.entries(values ?? {}).filter(([name]) => !isCode(name));
    const date = (seconds: number) => formats.date(seconds);
    const shown = () => fields(Object.fromEntries(pairs), { say, date, isExact: true });
    return when(pairs.length, () => html`<div class="fields" part="arguments">${shown()}</div>`);
  });
  if (!code || typeof source !== "string") return others;
  return html`<div class="source">${prose(codeBlock(revealHidden(source), code.language), true)}</div>${others}`;
}

/** What a call with no title is about: its first text, or else its numbers, by name. */
export function argumentsHint(values: Arguments = {}) {
  const text = Object.values(values).find((value) => typeof value === "string" && value);
  if (text) return String(text).slice(0, 1000).trim().split("\n")[0]?.slice(0, 120);
  return Object.entries(values)
    .filter(([, value]) => typeof value === "number")
    .map(([name, value]) => `${inWords(name)}: ${value}`)
    .join(", ");
}

/** Markdown, with a fence that nothing in the code can close. */
export function codeBlock(code: string, language: string) {
  let fence = "```";
  for (const [backticks] of code.matchAll(/`{3,}/g)) {
    if (backticks.length >= fence.length) fence = `${backticks}\``;
  }
  return `${fence}${language}\n${code.trimEnd()}\n${fence}`;
}
