// The controls under a message: its versions, editing it, and rating it.
import { html, nothing } from "lit";
import { live } from "lit/directives/live.js";
import { when } from "lit/directives/when.js";
import type { Feedback } from "../../api.ts";
import {
  cancelEditing,
  regenerate,
  sendEdit,
  startEditing,
  switchVersion,
  typeEdit,
} from "../actions/branches.ts";
import { closeComment, giveFeedback } from "../actions/feedback.ts";
import type { UserItem } from "../state/items.ts";
import { isIdle } from "../state/state.ts";
import { button, iconButton, onSubmit, singleClick, submitButton } from "./controls.ts";
import { icon } from "./icons.ts";
import { enterKeyHint, isSendKey } from "./keyboard.ts";
import type { View } from "./view.ts";

export const forkAt = ({ state }: View, { id }: UserItem) =>
  state.forks.find(({ message_id }) => message_id === id);

export function editor({ state, store, say }: View, { attachments }: UserItem, text: string) {
  const canSend = isIdle(state) && Boolean(text.trim() || attachments.length);
  const send = () => canSend && sendEdit(store);
  const onKeyDown = (event: KeyboardEvent) => {
    if (!isSendKey(event)) return;
    event.preventDefault();
    send();
  };
  return html`<form class="composer editor" part="editor" @submit=${onSubmit(send)}>
    <div class="grow" data-text=${text.slice(0, 2000)}>
      <textarea rows="1" dir="auto" enterkeyhint=${enterKeyHint()} aria-label=${say("edit")} .value=${live(text)}
        @input=${({ target }: { target: HTMLTextAreaElement }) => typeEdit(store, target.value)}
        @keydown=${onKeyDown}></textarea>
    </div>
    <div class="row end">
      ${button(say("cancel"), () => cancelEditing(store))}
      <button class="button primary" part="button" aria-disabled=${!canSend}>${say("send")}</button>
    </div>
  </form>`;
}

export function promptButtons(view: View, prompt: UserItem) {
  const { state, store, say } = view;
  const fork = forkAt(view, prompt);
  const names = fork?.effects.join(", ");
  return html`<div class="under">
      ${when(isIdle(state) && !state.editing, () => iconButton("edit", say("edit"), () => startEditing(store, prompt), "edit"))}
      ${arrows(view, prompt, "prompts")}
    </div>
    ${when(names, (names) => html`<small part="note" dir="auto">${say("notUndone", { names })}</small>`)}`;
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

/** The reply that is rated, and the prompt that led to it. */
export type Rated = Pick<Feedback, "message_id" | "prompt" | "reply">;

const MAX_COMMENT_CHARACTERS = 2000;

const ratingOf = ({ state }: View, { message_id }: Rated) =>
  state.conversationState?.ratings.find((each) => each.message_id === message_id)?.rating;

export function thumbs(view: View, rated: Rated) {
  const { store, say } = view;
  return (["up", "down"] as const).map((rating) => {
    const isPressed = ratingOf(view, rated) === rating;
    const label = say(rating === "up" ? "goodReply" : "badReply");
    const press = () =>
      giveFeedback(store, { ...rated, rating: isPressed ? null : rating, comment: null });
    return html`<button type="button" class="icon thumb thumb-${rating}" part="feedback" aria-label=${label} title=${label}
      aria-pressed=${isPressed} @click=${singleClick(press)}>${icon("thumb")}</button>`;
  });
}

export function commentForm(view: View, rated: Rated) {
  const { state, store, say } = view;
  const rating = ratingOf(view, rated);
  if (!rating || state.commenting !== rated.message_id) return nothing;
  const send = onSubmit((fields) => {
    const comment = fields.comment?.trim();
    if (comment) giveFeedback(store, { ...rated, rating, comment });
    else closeComment(store);
  });
  return html`<form class="row comment" part="comment" @submit=${send}>
    <input class="gap" name="comment" dir="auto" autocomplete="off" maxlength=${MAX_COMMENT_CHARACTERS}
      aria-label=${say("comment")} placeholder=${say("comment")}>
    ${submitButton(say("commentSend"))}${iconButton("close", say("close"), () => closeComment(store))}
  </form>`;
}
