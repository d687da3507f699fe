// A structured answer, as labelled fields and lists.
import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import { when } from "lit/directives/when.js";
import { field } from "../json.ts";
import { prose } from "../prose/prose.ts";
import { isShort, type TextItem } from "../state/items.ts";
import type { Say } from "../words.ts";
import { rendered } from "./rendered.ts";
import type { View } from "./view.ts";

const NOTHING = "—";
const JSON_START = /^\s*(\{|\[\s*["[{])/;

export function structuredAnswer(view: View, item: TextItem) {
  const { output, messageId = "" } = item;
  const [renderer, answer] = [view.state.renderers.output, output?.shown?.answer ?? null];
  const usual = () => usualAnswer(view, item);
  if (!renderer || !output || answer === null || !isShort(item)) return usual();
  const status = output.done ? "ok" : "running";
  const call = { id: messageId, name: "output", arguments: answer, details: answer };
  return rendered(renderer, { ...call, status, content: output.text }, usual);
}

function usualAnswer({ say, state, markdown }: View, item: TextItem) {
  const { text, done, output } = item;
  if (isShort(item) && output?.shown && output.shown.value !== null) {
    const { before, value, after } = output.shown;
    const words = (text: string) => when(text, () => prose(text, true, markdown));
    const fields = guard([value, state.words], () => valueView(say, value));
    return html`${words(before)}<div class="output" part="output">${fields}</div>${words(after)}`;
  }
  // Its first fields are about to be read.
  if (isShort(item) && !output?.done && /^\s*[{[`]/.test(text)) return nothing;
  // Markdown would take the stars and backslashes out of JSON.
  return prose(JSON_START.test(text) ? `~~~~~~json\n${text}` : text, done, markdown);
}

/** "due_date" and "dueDate" both become "Due date". Any other name is data, and stays as it is. */
function labelOf(name: string) {
  if (!/^[a-z]([a-z\d]+([A-Z][a-z\d]+)*|)(_[a-z\d]+)*$/.test(name)) return name;
  const words = name.replace(/_|(?=[A-Z])/g, " ").toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

const fieldsOf = (value: unknown) => (field(value, "fields") ?? []) as [string, unknown][];
const isNested = (value: unknown) => (Array.isArray(value) ? value : fieldsOf(value)).length > 0;

function valueView(say: Say, value: unknown): unknown {
  if (typeof value === "boolean") return say(value ? "yes" : "no");
  if (typeof value === "string") return html`<bdi class="plain">${value || NOTHING}</bdi>`;
  if (!isNested(value)) return NOTHING;
  if (Array.isArray(value)) {
    const style = value.some(isNested) ? "records" : "";
    return html`<ul class=${style}>${value.map((each) => html`<li>${valueView(say, each)}</li>`)}</ul>`;
  }
  return html`<dl>${fieldsOf(value).map(
    ([name, each]) => html`<div class=${isNested(each) ? "group" : ""}>
      <dt><bdi>${labelOf(name)}</bdi></dt><dd>${valueView(say, each)}</dd>
    </div>`,
  )}</dl>`;
}
