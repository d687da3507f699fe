// One of the visitor's messages.
import { when } from "lit/directives/when.js";
import { html } from "lit/html.js";
import type { UserItem } from "../state/items.ts";
import { clipped, fileChip, goneChip, image } from "./content.ts";
import type { View } from "./view.ts";

export function userMessage(view: View, item: UserItem, body: unknown, style = "") {
  const { attachments, deleted, images } = item;
  const otherFiles = attachments.filter((name) => !images.some((each) => each.name === name));
  const chip = (name: string) =>
    deleted?.includes(name) ? goneChip(name, view.say("fileDeleted")) : fileChip(name);
  const files = [...images.map(image), ...otherFiles.map(chip)];
  return html`<div class="user ${style}" part="message user">
    <span class="unseen">${view.say("you")}</span>
    ${when(files.length, () => html`<div class="row">${files}</div>`)}
    ${body}
  </div>`;
}

export function userText(view: View, { text }: UserItem) {
  return when(
    text,
    () => html`<div class="words plain" part="user-text" dir="auto">${clipped(view, text)}</div>`,
  );
}
