// A structured answer, as labelled fields and lists.
import { guard } from "lit/directives/guard.js";
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import { field } from "../../json.ts";
import { isShort, type TextItem } from "../../state/items.ts";
import type { View } from "../view.ts";
import { fields } from "./fields.ts";
import { rendered } from "./rendered.ts";

const JSON_START = /^\s*(\{|\[\s*["[{])/;

const pairsOf = (value: object) => (field(value, "fields") ?? []) as [string, unknown][];

export function structuredAnswer(view: View, item: TextItem) {
  const { output, messageId = "" } = item;
  const [renderer, answer] = [view.state.renderers.output, output?.shown?.answer ?? null];
  const usual = () => usualAnswer(view, item);
  if (!renderer || !output || answer === null || !isShort(item)) return usual();
  const status = output.done ? "ok" : "running";
  const call = { id: messageId, name: "output", arguments: answer, details: answer };
  return rendered(renderer, { ...call, status, content: output.text }, usual);
}

function usualAnswer({ say, state, prose }: View, item: TextItem) {
  const { text, done, output } = item;
  if (isShort(item) && output?.shown && output.shown.value !== null) {
    const { before, value, after } = output.shown;
    const words = (text: string) => when(text, () => prose(text, true, { item }));
    const shown = guard([value, state.words], () => fields(value, { say, pairsOf }));
    return html`${words(before)}<div class="output fields" part="output">${shown}</div>${words(after)}`;
  }
  // Its first fields are about to be read.
  if (isShort(item) && !output?.done && /^\s*[{[`]/.test(text)) return nothing;
  // Markdown would take the stars and backslashes out of JSON.
  return prose(JSON_START.test(text) ? `~~~~~~json\n${text}` : text, done, { item });
}
