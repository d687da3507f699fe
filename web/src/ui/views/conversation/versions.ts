// The controls under a message: its versions, and editing it.
import { live } from "lit/directives/live.js";
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import { regenerate, sendEdit, startEditing, switchVersion } from "../../actions/branches.ts";
import { forgetMemory } from "../../actions/refresh.ts";
import { setTyped } from "../../actions/typed.ts";
import type { UserItem } from "../../state/items.ts";
import { type Fork, isIdle } from "../../state/state.ts";
import { titleOf } from "../../tools/titles.ts";
import { button, iconButton, onSubmit, singleClick } from "../controls.ts";
import { icon } from "../icons.ts";
import { enterKeyHint, isSendKey } from "../send-key.ts";
import type { View } from "../view.ts";

export const forkAt = ({ state }: View, { id }: UserItem) =>
  state.marks.forks.find(({ message_id }) => message_id === id);

export function editor({ state, store, say }: View, prompt: UserItem, text: string) {
  const { id, attachments } = prompt;
  const canSend = isIdle(state) && Boolean(text.trim() || attachments.length);
  const send = () => sendEdit(store, prompt);
  const onKeyDown = (event: KeyboardEvent) => {
    if (!isSendKey(event)) return;
    event.preventDefault();
    send();
  };
  return html`<form class="composer editor" part="editor" data-message=${id} ?data-newest=${id === state.newestEditor} @submit=${onSubmit(send)}>
    <div class="grow" data-text=${text.slice(0, 2000)}>
      <textarea rows="1" dir="auto" enterkeyhint=${enterKeyHint()} aria-label=${say("edit")} .value=${live(text)}
        @input=${({ target }: { target: HTMLTextAreaElement }) => setTyped(store, id, target.value)}
        @keydown=${onKeyDown}></textarea>
    </div>
    <div class="row end">
      ${button(say("cancel"), () => setTyped(store, id))}
      <button class="button primary" part="button" aria-disabled=${!canSend}>${say("send")}</button>
    </div>
  </form>`;
}

export function promptButtons(view: View, prompt: UserItem) {
  const { state, store, say } = view;
  return html`<div class="under">
      ${when(isIdle(state), () => iconButton("edit", say("edit"), () => startEditing(store, prompt), "edit"))}
      ${arrows(view, prompt, "prompts")}
    </div>
    ${when(forkAt(view, prompt), (fork) => leftBehind(view, fork))}`;
}

/** What other versions did that still holds. */
function leftBehind({ state, store, say }: View, { effects, remembered }: Fork) {
  const titles = new Set(
    effects.map((call) => titleOf(say, state.cardFor, call) + (call.host ? ` (${call.host})` : "")),
  );
  const names = [...titles].join("; ");
  const memories = remembered.map(({ id, text }) => {
    const forget = singleClick(() => forgetMemory(store, id));
    return html`<div class="row remembered" part="remembered">
      <small dir="auto">${say("stillRemembered", { text })}</small>
      <button type="button" class="button" part="button" aria-label=${say("forgetMemory", { text })} @click=${forget}>${say("keyForget")}</button>
    </div>`;
  });
  return html`${when(names, () => html`<small part="note" dir="auto">${say("notUndone", { names })}</small>`)}${memories}`;
}

export function answerButtons(view: View, prompt: UserItem) {
  const { state, store, say } = view;
  const again = singleClick(() => regenerate(store, prompt.id));
  return html`${when(isIdle(state), () => iconButton("regenerate", say("regenerate"), again, "regenerate"))}
    ${arrows(view, prompt, "answers")}`;
}

function arrows(view: View, prompt: UserItem, of: "prompts" | "answers") {
  const { state, store, say } = view;
  const ids = forkAt(view, prompt)?.[of] ?? [];
  if (ids.length < 2) return nothing;
  const index = ids.indexOf(prompt.id);
  const arrow = (step: "previous" | "next", id?: string) => {
    // Every version of a prompt has the same place in the thread.
    const name = [state.transcript.items.indexOf(prompt), of, step].join();
    const label = say(`${step}Version`);
    return html`<button type="button" class="icon ${step}" aria-label=${label} title=${label}
      aria-disabled=${!id || !isIdle(state)} ?data-pressed=${name === state.pressedArrow}
      @click=${() => id && switchVersion(store, id, name)}>${icon("chevron")}</button>`;
  };
  const values = { number: index + 1, count: ids.length };
  return html`<span class="versions" part="versions" role="group" aria-label=${say("version", values)}>
    ${arrow("previous", ids[index - 1])}<bdi dir="ltr" aria-hidden="true">${values.number} / ${values.count}</bdi>${arrow("next", ids[index + 1])}
  </span>`;
}
