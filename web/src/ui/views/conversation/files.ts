// A file's buttons, and the list of a conversation's files.
import { when } from "lit/directives/when.js";
import { html } from "lit/html.js";
import { askToDeleteFile, deleteFile, downloadFile, setPreviewed } from "../../actions/files.ts";
import type { CallItem, FileInfo } from "../../state/items.ts";
import type { Sheet } from "../../state/state.ts";
import { goneChip } from "../content.ts";
import { button, iconButton } from "../controls.ts";
import { icon } from "../icons.ts";
import type { View } from "../view.ts";
import { canPreview, preview, type SizedFile } from "./previews.ts";

interface Toggle {
  owner: CallItem | Sheet;
  isOpen: boolean;
}

export function fileButtons(view: View, file: SizedFile, toggle?: Toggle) {
  const { store, say, formats } = view;
  const { path, size, gone } = file;
  if (gone) return goneChip(path, say(gone));
  const [label, previewLabel] = [say("download", { name: path }), say("preview", { name: path })];
  const shownSize = formats.size(size);
  return html`<span class="saved">
    <button class="chip" part="file" title=${label} aria-label="${label} ${shownSize}" @click=${() => downloadFile(store, file)}>
      ${icon("file")}<bdi>${path}</bdi> <small dir="auto">${shownSize}</small>${icon("download")}
    </button>
    ${when(
      toggle,
      ({
        owner,
        isOpen,
      }) => html`<button class="icon" title=${previewLabel} aria-label=${previewLabel} aria-expanded=${isOpen}
        @click=${() => setPreviewed(store, owner, path, !isOpen)}>${icon("eye")}</button>`,
    )}
  </span>`;
}

export function fileList(view: View, sheet: Sheet) {
  const { state, store, say } = view;
  const files = state.conversationState?.files ?? [];
  if (!files.length) return html`<p class="about quiet">${say("noFiles")}</p>`;
  const shipped = new Set(state.conversationState?.shippedFiles);
  const entry = (file: FileInfo) => {
    const { path } = file;
    const isOpen = Boolean(sheet.previewed?.get(path));
    return html`<div class="entry">
      ${fileButtons(view, file, canPreview(file) ? { owner: sheet, isOpen } : undefined)}
      ${iconButton("trash", say("deleteFile", { name: path }), () => askToDeleteFile(store, path))}
      ${when(
        path === sheet.selectedId,
        () => html`<div class="row">
          <small>${say("deleteFileDetail")}</small>
          ${button(say("cancel"), () => askToDeleteFile(store))}
          ${button(say("delete"), () => deleteFile(store, path), "danger")}
        </div>`,
      )}
    </div>
    ${when(isOpen, () => preview(view, file))}`;
  };
  return html`${files.filter(({ path }) => !shipped.has(path)).map(entry)}
    ${when(shipped.size, () => html`<h3>${say("shippedFiles")}</h3>`)}
    ${files.filter(({ path }) => shipped.has(path)).map(entry)}`;
}
