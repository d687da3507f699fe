// What stays below the thread: the task list, warnings, the prompt box and the status line.

import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import { submit } from "../actions/composer.ts";
import { cancelLeaving, confirmLeaving, saveAgain } from "../actions/history.ts";
import { isEmpty, isLoading } from "../state/state.ts";
import { composer } from "./composer.ts";
import { button, singleClick } from "./controls.ts";
import { transferProgress } from "./history.ts";
import { type Icon, icon } from "./icons.ts";
import type { View } from "./view.ts";

const TASK_ICONS: Record<string, Icon> = { done: "check", in_progress: "send", cancelled: "skip" };

export function footer(view: View) {
  const { state, store, say } = view;
  const { conversationState, lostFiles, unreadableFiles } = state;
  return html`${taskList(view)}
    ${when(conversationState?.storageProblem, (reason) => warning(html`<b>${say("notSaved")}</b> ${reason} ${button(say("retry"), () => saveAgain(store))}`))}
    ${when(lostFiles.length, () => warning(say("reattach", { names: lostFiles.join(", ") })))}
    ${when(unreadableFiles.length, () => warning(say("unreadable", { names: unreadableFiles.join(", ") })))}
    ${when(state.leavingFor, () => leaving(view))}
    ${when(state.isSuggesting, () => suggestions(view))}
    ${composer(view)}
    <div class="status" part="status">${status(view)}</div>`;
}

const warning = (content: unknown) =>
  html`<p class="warning" part="note" role="status" dir="auto">${content}</p>`;

function leaving({ store, say }: View) {
  return html`<div class="card leaving row" part="leave-prompt" role="alert">
    <bdi class="gap">${say("leaveWarning")}</bdi>
    <div class="row">
      ${button(
        say("stay"),
        singleClick(() => cancelLeaving(store)),
      )}
      ${button(
        say("leave"),
        singleClick(() => confirmLeaving(store)),
        "primary",
      )}
    </div>
  </div>`;
}

function status(view: View) {
  const { state } = view;
  if (isLoading(state)) return loading(view);
  return state.transfer && !state.sheet ? transferProgress(view) : usage(view);
}

function loading({ state: { progress }, say, formats }: View) {
  const share = progress ? progress.loaded / progress.total : 0;
  const percent = formats.number(share, { style: "percent" });
  const text = share < 1 ? say("downloading", { percent }) : say("starting");
  return html`<progress aria-label=${say("starting")} value=${share}></progress><bdi>${text}</bdi>`;
}

function usage({ state, say, formats, showsModel }: View) {
  const { input = 0, output = 0, cost = null } = state.conversationState?.usage ?? {};
  if (input + output === 0) return nothing;
  const detail = say("tokenDetail", {
    input: formats.number(input),
    output: formats.number(output),
  });
  const tokens = say("tokens", { count: formats.number(input + output) });
  const price = cost === null ? nothing : html` · <bdi>${formats.cost(cost)}</bdi>`;
  return html`<span class=${showsModel ? "" : "unwanted"} part="usage" title=${detail}><bdi>${tokens}</bdi>${price}</span>`;
}

function taskList({ state: { transcript }, say }: View) {
  const { tasks } = transcript;
  if (!tasks.length) return nothing;
  const done = tasks.filter(({ state }) => state === "done" || state === "cancelled").length;
  const current = tasks.find(({ state }) => state === "in_progress");
  return html`<details class="card tasks" part="tasks">
    <summary>
      <span class="name">${say("tasks")}</span>
      <span class="hint" dir="auto">${current?.title}</span>
      <small>${say("taskCount", { done, count: tasks.length })}</small>${icon("chevron")}
    </summary>
    <ul tabindex="0">${tasks.map(
      ({ title, state, done_when }) => html`<li class=${state} title=${done_when}>
        ${icon(TASK_ICONS[state] ?? "circle")}<span class="unseen">${say(state)}</span><bdi>${title}</bdi>
      </li>`,
    )}</ul>
  </details>`;
}

export function suggestions({ state, store }: View) {
  const tooSoon = (isEmpty(state) && state.manifest?.laterSuggestions) || [];
  const offered = state.manifest?.suggestions.filter((each) => !tooSoon.includes(each));
  const buttons = offered?.map((suggestion) => {
    const send = singleClick(() => submit(store, { suggestion }));
    return html`<button class="button" part="suggestion" dir="auto" @click=${send}>${suggestion}</button>`;
  });
  return html`<div class="suggestions">${buttons}</div>`;
}
