// What messages and cards are made of: folds, long text, images and files.
import { html } from "lit";
import { when } from "lit/directives/when.js";
import { downloadFile } from "../actions/files.ts";
import { setExpanded } from "../actions/thread.ts";
import {
  type CallItem,
  type FileInfo,
  type Image,
  MAX_SHOWN_CHARACTERS,
  type TextItem,
} from "../state/items.ts";
import { button, copyFrom } from "./controls.ts";
import { icon } from "./icons.ts";
import type { View } from "./view.ts";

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

export function clipped({ store, say, formats }: View, text: string) {
  if (text.length <= MAX_SHOWN_CHARACTERS) return text;
  const count = formats.number(text.length - MAX_SHOWN_CHARACTERS);
  const copy = button(say("copy"), ({ currentTarget }) => copyFrom(currentTarget, store, text));
  return html`${text.slice(0, MAX_SHOWN_CHARACTERS)}<small class="row">${say("clipped", { count })}${copy}</small>`;
}

export const verbatim = (view: View, text: string) =>
  html`<pre class="verbatim" tabindex="0" dir="auto">${clipped(view, text)}</pre>`;

export const image = ({ name, url }: Image) =>
  url ? html`<img part="image" alt=${name} src=${url}>` : fileChip(name);

export const fileChip = (name: string, action?: unknown) =>
  html`<span class="chip" part="file">${icon("file")}<bdi>${name}</bdi>${action}</span>`;

export const deletedChip = ({ say }: View, name: string) =>
  fileChip(name, html` <small>${say("fileDeleted")}</small>`);

export function downloadButton(view: View, { path, size, deleted }: FileInfo) {
  if (deleted) return deletedChip(view, path);
  const { store, say, formats } = view;
  const label = say("download", { name: path });
  const shownSize = formats.size(size);
  return html`<button class="chip" part="file" title=${label} aria-label="${label} ${shownSize}" @click=${() => downloadFile(store, path)}>
    ${icon("file")}<bdi>${path}</bdi> <small dir="auto">${shownSize}</small>${icon("download")}
  </button>`;
}
