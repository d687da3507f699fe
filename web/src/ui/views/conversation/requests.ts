// The cards of the requests that a conversation makes: an approval, and a question.
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import { answerQuestion, setProblems } from "../../actions/questions.ts";
import { setTyped, typedAt } from "../../actions/typed.ts";
import type { ApprovalRequest, QuestionRequest } from "../../state/requests.ts";
import { askerOf } from "../../state/state.ts";
import { titleOf } from "../../tools/titles.ts";
import { address } from "../content.ts";
import type { RequestCard } from "../request-card.ts";
import type { View } from "../view.ts";
import { callArguments } from "./arguments.ts";
import { formFields } from "./form.ts";
import { answerOf, draftOf, problemsIn, type Schema } from "./form-schema.ts";
import { hostOf } from "./tool-card.ts";

export function approvalCard(view: View, { id, call }: ApprovalRequest): RequestCard {
  const { state, store, say } = view;
  return {
    part: "approval",
    icon: "shield",
    title: say("approval", { name: titleOf(say, state.cardFor, call).replace(/[.?]$/, "") }),
    besideTitle: hostOf(call),
    body: callArguments(view, state.cardFor(call.name), call.shown ?? call.arguments),
    besideButtons: html`<input class="gap" name="reason" dir="auto" autocomplete="off" aria-label=${say("reason")} placeholder=${say("reason")}
      value=${typedAt(state, id) ?? nothing} @input=${({ target }: { target: HTMLInputElement }) => setTyped(store, id, target.value)}>`,
    answerLabel: "approve",
    declineLabel: "deny",
  };
}

export function questionCard(view: View, request: QuestionRequest): RequestCard {
  const { state, store, say, prose } = view;
  const { id, question } = request;
  const url = /^https?:\/\//i.test(question.url ?? "") ? question.url : null;
  const schema = question.schema as Schema;
  const { refused } = schema;
  const text = typeof refused?.question === "string" ? refused.question : question.question;
  const problems = request.problems ?? [refused?.problems ?? []].flat();
  const call = state.transcript.calls.get(question.call_id);
  const asker = askerOf(state, question);
  // A tool that does nothing but ask has no step to name, unless its author gave it a title.
  const isStep = id !== question.call_id || call?.title;
  const entered = JSON.parse(typedAt(state, id) ?? "null") ?? undefined;
  const changed = (key: string | null, form: HTMLFormElement) => {
    setTyped(store, id, JSON.stringify(draftOf(schema, form)));
    const others = problems.filter(({ field }) => field !== key);
    if (others.length < problems.length) setProblems(store, id, others);
  };
  return {
    part: "question",
    icon: "question",
    title: say("asks", { name: asker ?? say("title") }),
    besideTitle: when(
      isStep && call,
      (call) => html`<bdi class="host">${titleOf(say, state.cardFor, call)}</bdi>`,
    ),
    // A server's only link is the one that is shown in full.
    body: html`<div class="asked" id=${id}>${prose(text, true, { hasLinks: !asker })}</div>
      ${url && html`<p class="quiet" dir="auto">${say("openLink")}</p><a href=${url} target="_blank" rel="noreferrer">${address(url)}</a>`}
      ${formFields(view, { schema, questionId: id, problems, entered, changed })}`,
    answer: (form) =>
      answerQuestion(store, request, answerOf(schema, form), problemsIn(schema, form)),
    answerLabel: schema.properties && !Object.keys(schema.properties).length ? "resume" : "answer",
    declineLabel: "decline",
    answersOnEnter: true,
  };
}
