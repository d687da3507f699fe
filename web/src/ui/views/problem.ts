// What went wrong or was left unfinished, and what the visitor can do about it.

import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import { restartRuntime } from "../actions/connection.ts";
import { switchConversation } from "../actions/history.ts";
import { replaceKey } from "../actions/keys.ts";
import { dismissFailedAction } from "../actions/problems.ts";
import { resumeRun } from "../actions/runs.ts";
import { awaitsVisitor, isRunning, type Problem } from "../state/state.ts";
import type { Word } from "../words.ts";
import { clipped, verbatim } from "./content.ts";
import { button } from "./controls.ts";
import { icon } from "./icons.ts";
import type { View } from "./view.ts";

const HEADING_BY_KIND: Record<string, Word> = {
  agent_file: "agentFailed",
  locked: "locked",
  limit_reached: "limitReached",
  outdated: "actionFailed",
  internal: "actionFailed",
};

const HEADING_BY_SOURCE: Record<Problem["source"], Word> = {
  load: "loadFailed",
  open: "storeFailed",
  run: "runFailed",
  action: "actionFailed",
};

/** Ends the thread with the problem, and with an offer to continue an unfinished reply. */
export function threadProblem(view: View) {
  const { state, store, say } = view;
  if (awaitsVisitor(state)) return nothing;
  const { problem, conversationState, sheet } = state;
  const canResume = conversationState?.unfinished && !isRunning(state) && problem?.source !== "run";
  return html`${problem && !sheet ? problemCard(view, problem) : nothing}
    ${when(
      canResume,
      () => html`<div class="row resume"><bdi class="quiet">${say("unfinished")}</bdi>
        ${button(say("resume"), () => resumeRun(store))}</div>`,
    )}`;
}

export function problemCard(view: View, problem: Problem) {
  const { say } = view;
  const { source, kind, message } = problem;
  const isFailure = kind !== "locked" && kind !== "limit_reached";
  const detail = kind === "locked" && source === "open" ? say("lockedDetail") : message;
  const buttons = remedies(view, problem);
  return html`<div class="card request ${isFailure ? "failure" : ""}" part="error" role="alert">
    <p class="heading">${icon("alert")}${say(HEADING_BY_KIND[kind] ?? HEADING_BY_SOURCE[source])}</p>
    ${kind === "agent_file" ? verbatim(view, message) : html`<p class="plain" dir="auto">${clipped(view, detail)}</p>`}
    ${when(buttons.length, () => html`<div class="row">${buttons}</div>`)}
  </div>`;
}

function remedies({ state, store, say }: View, { source, kind, wantsKey }: Problem) {
  const { keyOrigin, savedKeys, conversationState } = state;
  const buttons: unknown[] = [];
  const offer = (label: Word, action: () => unknown) => buttons.push(button(say(label), action));
  if (kind === "outdated") offer("reload", () => location.reload());
  else if (source === "load") offer("retry", () => restartRuntime(store));
  if (source === "open") offer("newChat", () => switchConversation(store));
  if (kind === "auth" && keyOrigin) {
    const hasKey = savedKeys.some(({ origin, key }) => key && origin === keyOrigin);
    const ask = () => replaceKey(store, keyOrigin);
    if (hasKey || wantsKey) offer(hasKey ? "keyChange" : "keyAdd", ask);
  }
  if (source === "run" && conversationState?.unfinished) offer("retry", () => resumeRun(store));
  if (source === "action") offer("close", () => dismissFailedAction(store));
  return buttons;
}
