// A heading that opens to show more.
import { when } from "lit/directives/when.js";
import { html } from "lit/html.js";
import { setExpanded } from "../../actions/cards.ts";
import type { CallItem, TextItem } from "../../state/items.ts";
import { icon } from "../icons.ts";
import type { View } from "../view.ts";

/** Its body is drawn only while it is open. */
export function fold(
  { store }: View,
  item: TextItem | CallItem,
  part: string,
  heading: unknown,
  body: () => unknown,
) {
  const onToggle = ({ target }: { target: HTMLDetailsElement }) =>
    setExpanded(store, item, target.open);
  return html`<details class=${part} part=${part} ?open=${item.expanded} @toggle=${onToggle}>
    <summary>${heading}${icon("chevron")}</summary>
    ${when(item.expanded, () => html`<div class="body">${body()}</div>`)}
  </details>`;
}
