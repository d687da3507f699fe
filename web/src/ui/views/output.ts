// A structured answer, as labelled fields and lists.
import { html } from "lit";
import { guard } from "lit/directives/guard.js";
import type { Say } from "../words.ts";
import type { View } from "./view.ts";

const NOTHING = "—";

export const outputFields = ({ say, state }: View, value: unknown) =>
  html`<div class="output" part="output">${guard([value, state.words], () => valueView(say, value))}</div>`;

/** "due_date" and "dueDate" both become "Due date". Any other name is data, and stays as it is. */
function labelOf(name: string) {
  if (!/^[a-z][a-z\d]*([A-Z][a-z\d]+|_[a-z\d]+)*$/.test(name)) return name;
  const words = name.replace(/_|(?=[A-Z])/g, " ").toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

const isNested = (value: unknown) => value instanceof Object && Object.keys(value).length > 0;

function valueView(say: Say, value: unknown): unknown {
  if (typeof value === "boolean") return say(value ? "yes" : "no");
  if (typeof value === "string") return html`<bdi class="plain">${value || NOTHING}</bdi>`;
  if (!isNested(value)) return NOTHING;
  if (Array.isArray(value)) {
    const style = value.some(isNested) ? "records" : "";
    return html`<ul class=${style}>${value.map((each) => html`<li>${valueView(say, each)}</li>`)}</ul>`;
  }
  return html`<dl>${Object.entries(value as object).map(
    ([name, each]) => html`<div class=${isNested(each) ? "group" : ""}>
      <dt><bdi>${labelOf(name)}</bdi></dt><dd>${valueView(say, each)}</dd>
    </div>`,
  )}</dl>`;
}
