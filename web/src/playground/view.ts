// Draws a playground: the toolbar, the editor and its output, and the chat or what stands in for it.
import { repeat } from "lit/directives/repeat.js";
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import type { Editor } from "./editor.ts";
import type { Row, Runner } from "./runner.ts";

export interface Notice {
  text: string;
  isError?: boolean;
  link?: string;
  undo?: () => void;
}

interface View {
  /** These two are missing until there is a source. */
  editor?: Editor;
  runner?: Runner;
  notice?: Notice;
  /** The code of the link that is open. */
  linked?: string;
  run(): void;
  reset(): void;
  share(): void;
  download(): void;
  closeLink(): void;
  dismiss(): void;
}

const STANDING_IN: Partial<Record<Runner["phase"], string>> = {
  waiting: "Press Run to chat with this agent.",
  stopped: "Stopped. Press Run to start again.",
  evicted: "Stopped, to leave room for the others on this page. Press Run to start again.",
  failed: "The code could not start. Fix it, and press Run.",
};

const button = (label: string, press: () => void, kind = "") =>
  html`<button type="button" class=${kind} part="button" @click=${press}>${label}</button>`;

/** The page cannot tell that the editor has the focus, so typing would fire its shortcuts. */
function keepFromPage(event: KeyboardEvent) {
  if (!event.ctrlKey && !event.metaKey && event.key !== "Tab") event.stopPropagation();
}

export function playgroundView(view: View) {
  const { editor, runner } = view;
  return html`<div class="root"><div class="panes" part="frame">
    <div class="code" @keydown=${keepFromPage} @keyup=${keepFromPage} @keypress=${keepFromPage}>
      ${toolbar(view)}
      ${when(view.linked !== undefined, () => linkWarning(view))}
      <div aria-live="polite">${when(view.notice, (notice) => noticeBar(view, notice))}</div>
      <div class="editor" part="editor">${editor?.element}</div>
      ${when(runner?.rows.length, () => output(view))}
    </div>
    <div class="chat" part="chat">
      ${runner?.chat}
      <p class="instead" role="status">${runner && STANDING_IN[runner.phase]}</p>
    </div>
  </div></div>`;
}

function toolbar(view: View) {
  const { editor, runner } = view;
  const isRunning = runner?.phase === "running";
  const isStale = isRunning && runner.source !== editor?.text;
  return html`<div class="toolbar" part="toolbar" ?inert=${!editor}>
    <span class="file">agent.py${when(isStale, () => html`<small>edited since Run</small>`)}</span>
    ${button("Reset", view.reset)}${button("Download", view.download)}${button("Share", view.share)}
    <button type="button" part="button" aria-disabled=${!isRunning} @click=${() => isRunning && runner.stop("stopped")}>Stop</button>
    <button type="button" class="primary" part="button" title="Ctrl+Enter or ⌘+Enter" @click=${view.run}>Run</button>
  </div>`;
}

function linkWarning(view: View) {
  const { editor, runner, linked } = view;
  let advice = runner?.phase === "waiting" ? "Read it before you press Run." : "";
  if (editor?.text !== linked) advice = "You have edited it, and Reset restores it.";
  return html`<div class="notice linked" part="notice" role="status">
    <p>This code came from a link. ${advice}</p>
    ${button("Close the link", view.closeLink, "outlined")}
  </div>`;
}

function noticeBar(view: View, { text, isError, link, undo }: Notice) {
  const selectAll = ({ target }: { target: HTMLInputElement }) => target.select();
  return html`<div class="notice ${isError ? "error" : ""}" part="notice" role=${isError ? "alert" : nothing}>
    <p>${text}</p>
    ${link && html`<input readonly aria-label="Link to this code" .value=${link} @focus=${selectAll}>`}
    ${undo && button("Undo", undo, "outlined")}
    <button type="button" aria-label="Dismiss" @click=${view.dismiss}>✕</button>
  </div>`;
}

/** Its box is reversed, so that it stays scrolled to the end as it grows. */
function output({ editor, runner }: View) {
  const row = ({ text, line, isError }: Row) =>
    html`<div class="row ${isError ? "error" : ""}">
      <pre>${text}</pre>${line && button(`Line ${line}`, () => editor?.goTo(line))}
    </div>`;
  return html`<div class="output" part="output" role="log" aria-label="Output" tabindex="0">
    <div>${repeat(runner?.rows ?? [], (each) => each, row)}</div>
  </div>`;
}
