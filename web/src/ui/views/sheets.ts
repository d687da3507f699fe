// The panel that slides over the chat, with past conversations, files, keys or models in it.
import { html, nothing } from "lit";
import { repeat } from "lit/directives/repeat.js";
import { when } from "lit/directives/when.js";
import { askToDeleteFile, deleteFile } from "../actions/files.ts";
import { closeSheet, forgetMemory } from "../actions/frame.ts";
import { addKey, forgetKey } from "../actions/keys.ts";
import { signOut } from "../actions/servers.ts";
import type { FileInfo } from "../state/items.ts";
import type { ChatState, Sheet } from "../state/state.ts";
import type { Word } from "../words.ts";
import { downloadButton } from "./content.ts";
import { button, iconButton, singleClick } from "./controls.ts";
import { historyList } from "./history.ts";
import { storedModelList } from "./local-models.ts";
import { problemCard } from "./problem.ts";
import type { View } from "./view.ts";

const LISTS = {
  history: historyList,
  files: fileList,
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

function fileList(view: View, { selectedId }: Sheet) {
  const { state, store, say } = view;
  const files = state.conversationState?.files ?? [];
  if (!files.length) return html`<p class="about quiet">${say("noFiles")}</p>`;
  const shipped = new Set(state.conversationState?.shippedFiles);
  const entry = (file: FileInfo) => {
    const { path } = file;
    return html`<div class="entry">
      ${downloadButton(view, file)}
      ${iconButton("trash", say("deleteFile", { name: path }), () => askToDeleteFile(store, path))}
      ${when(
        path === selectedId,
        () => html`<div class="row">
          <small>${say("deleteFileDetail")}</small>
          ${button(say("cancel"), () => askToDeleteFile(store))}
          ${button(say("delete"), () => deleteFile(store, path), "danger")}
        </div>`,
      )}
    </div>`;
  };
  return html`${files.filter(({ path }) => !shipped.has(path)).map(entry)}
    ${when(shipped.size, () => html`<h3>${say("shippedFiles")}</h3>`)}
    ${files.filter(({ path }) => shipped.has(path)).map(entry)}`;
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
