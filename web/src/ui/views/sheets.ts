// The panel that slides over the chat, with past conversations, files, keys or models in it.

import { repeat } from "lit/directives/repeat.js";
import { html, nothing } from "lit/html.js";
import { closeSheet } from "../actions/frame.ts";
import { addKey, forgetKey } from "../actions/keys.ts";
import { forgetMemory } from "../actions/refresh.ts";
import { signOut } from "../actions/servers.ts";
import type { ChatState, Sheet } from "../state/state.ts";
import type { Word } from "../words.ts";
import { button, iconButton, singleClick } from "./controls.ts";
import { historyList } from "./history.ts";
import { storedModelList } from "./local-models.ts";
import { problemCard } from "./problem.ts";
import type { View } from "./view.ts";

const LISTS = {
  history: historyList,
  files: (view: View, sheet: Sheet) => view.views?.fileList(view, sheet),
  keys: keyList,
  memory: memoryList,
  storedModels: storedModelList,
};

export const sheetTitle = ({ manifest }: ChatState, name: Sheet["name"]) =>
  name === "keys" && manifest?.signInScript ? "signIns" : name;

export function sheetPanel(view: View, sheet: Sheet) {
  const { state, store, say } = view;
  const { problem } = state;
  const title = say(sheetTitle(state, sheet.name));
  const close = () => closeSheet(store);
  return html`<div class="veil" @click=${close}></div>
    <div class="sheet" part="sheet" role="dialog" aria-label=${title} tabindex="-1">
      <div class="header"><h2>${title}</h2><span class="gap"></span>${iconButton("close", say("close"), close)}</div>
      <div class="list">
        ${problem?.source === "action" || problem?.source === "load" ? problemCard(view, problem) : nothing}
        ${LISTS[sheet.name](view, sheet)}
      </div>
    </div>`;
}

function keyList({ state, store, say }: View) {
  const kept = (isRemembered: boolean) => (isRemembered ? "keyOnDevice" : "keyInTab");
  const entry = (name: string, detail: Word, label: Word, action: typeof signOut | typeof addKey) =>
    html`<div class="entry">
      <p class="about"><bdi>${name}</bdi><small>${say(detail)}</small></p>
      ${button(say(label), () => action(store, name))}
    </div>`;
  const entries = [
    ...state.savedKeys.map(({ origin, key, area }) =>
      key
        ? entry(origin, kept(area === "localStorage"), "keyForget", forgetKey)
        : entry(origin, "keyDeclined", "keyAdd", addKey),
    ),
    ...(state.signIns ?? []).map(({ server, isRemembered }) =>
      entry(server, kept(isRemembered), "signOut", signOut),
    ),
  ];
  return entries.length ? entries : html`<p class="about quiet">${say("noKeys")}</p>`;
}

function memoryList({ store, say }: View, { memories }: Sheet) {
  if (!memories) return nothing;
  return html`<p class="about quiet">${say(memories.length ? "memoryDetail" : "noMemories")}</p>
    ${repeat(
      memories,
      ({ id }) => id,
      ({ id, text }) => html`<div class="entry" part="memory">
        <p class="about" dir="auto">${text}</p>
        ${iconButton(
          "trash",
          say("forgetMemory", { text }),
          singleClick(() => forgetMemory(store, id)),
        )}
      </div>`,
    )}`;
}
