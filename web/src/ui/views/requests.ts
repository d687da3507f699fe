// The card of a request that waits for the visitor: one frame, and a body for each kind.
import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import { repeat } from "lit/directives/repeat.js";
import type { SignIn } from "../../protocol.ts";
import { answerRequest, declineRequest } from "../actions/requests.ts";
import { signIn, signInFor } from "../actions/sign-in.ts";
import type {
  ApiKeyRequest,
  ApprovalRequest,
  ConsentRequest,
  QuestionRequest,
  ServerRequest,
  VisitorRequest,
} from "../state/requests.ts";
import { isRunning } from "../state/state.ts";
import type { Word } from "../words.ts";
import { callArguments } from "./arguments.ts";
import { button, fieldsOf, onSubmit, singleClick, submitButton } from "./controls.ts";
import { type Icon, icon } from "./icons.ts";
import type { View } from "./view.ts";

/** What one kind puts in the frame. Its named inputs become the fields of the answer. */
interface RequestCard {
  part: string;
  icon: Icon;
  title: string;
  /** Whether screen readers are interrupted with the title. */
  isAlert?: boolean;
  body: unknown;
  besideButtons?: unknown;
  answerLabel: Word;
  declineLabel: Word;
  /** Whether Enter in a field answers. Otherwise it declines. */
  answersOnEnter?: boolean;
}

export function requestCards(view: View) {
  return repeat(
    view.state.requests,
    ({ id }) => id,
    (request) => frame(view, request, cardOf(view, request)),
  );
}

function cardOf(view: View, request: VisitorRequest): RequestCard {
  switch (request.kind) {
    case "approval":
      return approvalCard(view, request);
    case "question":
      return questionCard(view, request);
    case "key":
      return keyCard(view, request);
    case "download":
      return downloadCard(view, request);
    case "signIn":
      return signInCard(view, request);
  }
}

function frame({ store, say }: View, request: VisitorRequest, card: RequestCard) {
  const press = (action: typeof answerRequest) =>
    singleClick(({ currentTarget: { form } }) => {
      if (form) action(store, request, fieldsOf(form));
    });
  const submitted = onSubmit((fields) => {
    if (card.answersOnEnter) answerRequest(store, request, fields);
    else declineRequest(store, request, fields);
  });
  const answerButton = card.answersOnEnter
    ? submitButton(say(card.answerLabel))
    : button(say(card.answerLabel), press(answerRequest), "primary");
  return html`<div class="card request" part=${card.part} role="group" aria-label=${card.title}>
    <p class="heading" role=${card.isAlert ? "alert" : nothing}>${icon(card.icon)}<bdi>${card.title}</bdi></p>
    <form @submit=${submitted}>
      ${card.body}
      <div class="row end">
        ${card.besideButtons}
        <div class="row">${button(say(card.declineLabel), press(declineRequest))}${answerButton}</div>
      </div>
    </form>
  </div>`;
}

function approvalCard(view: View, { call }: ApprovalRequest): RequestCard {
  const { state, say } = view;
  return {
    part: "approval",
    icon: "shield",
    title: say("approval", { name: call.name }),
    body: callArguments(view, state.cardFor(call.name), call.arguments),
    besideButtons: html`<input class="gap" name="reason" dir="auto" autocomplete="off" aria-label=${say("reason")} placeholder=${say("reason")}>`,
    answerLabel: "approve",
    declineLabel: "deny",
  };
}

function questionCard(
  { state, say }: View,
  { id, question, problem }: QuestionRequest,
): RequestCard {
  const { forms } = state;
  const { url, schema } = question;
  const answerLabel =
    schema.properties && !Object.keys(schema.properties).length ? "resume" : "answer";
  const fields = guard([forms, id], () => forms?.fieldsFor(schema, id, say));
  return {
    part: "question",
    icon: "question",
    title: say("asks", { name: question.name }),
    body: html`<p class="plain asked" id=${id} dir="auto">${question.question}</p>
      ${url && html`<p class="quiet" dir="auto">${say("openLink")}</p><a href=${url} target="_blank" rel="noreferrer">${address(url)}</a>`}
      ${fields}${problem ? html`<p class="error plain" role="alert" dir="auto">${problem}</p>` : nothing}`,
    answerLabel: forms || !problem ? answerLabel : "retry",
    declineLabel: "decline",
    answersOnEnter: true,
  };
}

function downloadCard({ say, formats }: View, { download }: ConsentRequest): RequestCard {
  const { name, host, size } = download;
  return {
    part: "download-prompt",
    icon: "download",
    title: say("modelTitle", { name }),
    isAlert: true,
    body: html`<p class="quiet" dir="auto">${say("modelDetail", { size: formats.size(size), host })}</p>`,
    answerLabel: "modelDownload",
    declineLabel: "cancel",
  };
}

function signInCard(view: View, { signIn }: ServerRequest): RequestCard {
  const { say } = view;
  const { server, url, scopes, isSignedIn, problem } = signIn;
  return {
    part: "sign-in-prompt",
    icon: "key",
    title: say(isSignedIn ? "signInMore" : "signInTo", { name: new URL(server).host }),
    isAlert: true,
    body: html`<p class="quiet" dir="auto">${say("signInAt")} ${address(url)}</p>
      ${scopes[0] && html`<p class="quiet plain" dir="auto">${say("signInScopes", { scopes: scopes.join(", ") })}</p>`}
      ${signInProblem(view, problem)}${rememberBox(view, signIn.isRemembered)}`,
    answerLabel: "signInOpen",
    declineLabel: "signInLater",
    answersOnEnter: true,
  };
}

/** In full, with the host set off, since the rest is free to look like anything. */
function address(url: string) {
  const [, scheme, host, rest] = url.split(/^(\w+:\/\/)([^/?#]*)/);
  return html`<bdi class="plain" dir="ltr">${scheme}<b>${host}</b>${rest}</bdi>`;
}

const rememberBox = ({ say }: View, isChecked = false) =>
  html`<label><input name="remember" type="checkbox" ?checked=${isChecked}>${say("keyRemember")}</label>`;

function keyCard(view: View, request: ApiKeyRequest): RequestCard {
  const { state, say } = view;
  const { origin } = request;
  const provider = signInFor(state, origin);
  const agent = state.conversationState?.agent ?? "";
  const canGoOn = isRunning(state) && state.team?.with_fallbacks.includes(agent);
  const [before, after] = say("keyDetail").split("{origin}");
  return {
    part: "key-prompt",
    icon: "key",
    title: say(provider ? "signInOrKey" : "keyTitle"),
    isAlert: true,
    body: html`<p class="quiet" dir="auto">${before}<b dir="ltr">${origin}</b>${after}</p>
      ${provider && signInButton(view, request, provider)}
      <input name="key" type="password" dir="ltr" required pattern="\\s*[!-~]+\\s*" autocomplete="off"
        data-takes-focus aria-label=${say("key")} placeholder=${say("key")}>
      ${rememberBox(view)}`,
    answerLabel: "keyUse",
    declineLabel: canGoOn ? "keySkip" : "cancel",
    answersOnEnter: true,
  };
}

function signInButton(view: View, request: ApiKeyRequest, provider: SignIn) {
  const { state, store, say } = view;
  const press = singleClick(({ currentTarget: { form } }) => {
    if (form) signIn(store, request, provider, fieldsOf(form));
  });
  return html`<button type="button" class="button primary" part="button sign-in" data-takes-focus @click=${press}>${say("signIn", { name: provider.name })}</button>
    ${signInProblem(view, state.signInProblem)}`;
}

export const signInProblem = ({ say }: View, error?: string | null) =>
  error &&
  html`<p class="warning plain" part="note" role="alert" dir="auto">${say("signInFailed", { error })}</p>`;
