// What the chat needs from the visitor: approvals, a key, and what to do about a problem.
import { repeat } from "lit/directives/repeat.js";
import { html, nothing } from "lit/html.js";
import type { PendingCall } from "../../api.ts";
import type { Chat } from "../chat.ts";
import type { Problem } from "../session.ts";
import type { Word } from "../words.ts";
import { button, deliberate, icon, submitted, when } from "./controls.ts";
import { callArguments, clipped, verbatim } from "./pieces.ts";

const HEADINGS: Record<string, Word> = {
  agent_file: "agentFailed",
  locked: "locked",
  limit_reached: "limitReached",
  load: "loadFailed",
  open: "storeFailed",
  run: "runFailed",
  action: "actionFailed",
};

/** Each state from Python has new objects, which would redraw the arguments. */
const firstSeen = new WeakMap<object, Map<string, PendingCall>>();

export function requests(chat: Chat) {
  const { say, session } = chat;
  const { state, problem, running, keys, transcript } = session;
  const seen = firstSeen.get(transcript) ?? new Map<string, PendingCall>();
  firstSeen.set(transcript, seen);
  for (const call of state?.pending ?? [])
    if (!seen.has(call.call_id)) seen.set(call.call_id, call);
  const [origin] = keys.asking.keys();
  const canResume = state?.unfinished && !running && problem?.of !== "run" && !origin;
  return html`${repeat(
    state?.pending ?? [],
    (call) => call.call_id,
    (call) => approval(chat, seen.get(call.call_id) ?? call),
  )}
    ${problem && !origin && !chat.sheet ? trouble(chat, problem) : nothing}
    ${repeat(origin ? [origin] : [], String, (each) => keyForm(chat, each))}
    ${when(
      canResume,
      () => html`<div class="row resume"><bdi class="quiet">${say("unfinished")}</bdi>
        ${button(say("resume"), () => chat.outbox.resume())}</div>`,
    )}`;
}

function approval(chat: Chat, { call_id, name, arguments: values }: PendingCall) {
  const { say } = chat;
  const title = say("approval", { name });
  const decide = (approve: boolean) =>
    deliberate(({ currentTarget }) => {
      const reason = currentTarget.closest(".end")?.querySelector("input")?.value.trim();
      chat.outbox.decide(call_id, approve, reason || undefined);
      chat.follow?.toEnd();
    });
  return html`<div class="card request" part="approval" role="group" aria-label=${title}>
    <p class="heading">${icon("shield")}<bdi>${title}</bdi></p>
    ${callArguments(chat, name, values)}
    <div class="row end">
      <input class="gap" dir="auto" aria-label=${say("reason")} placeholder=${say("reason")}>
      <div class="row">${button(say("deny"), decide(false))}${button(say("approve"), decide(true), "primary")}</div>
    </div>
  </div>`;
}

function keyForm(chat: Chat, origin: string) {
  const { say, session } = chat;
  const give = submitted(({ key = "", remember }) =>
    session.keys.give(origin, key.trim(), Boolean(remember)),
  );
  const [before, after] = say("keyDetail").split("{origin}");
  return html`<form class="card request" part="key-prompt" aria-label=${say("keyTitle")} @submit=${give}>
    <p class="heading" role="alert">${icon("key")}${say("keyTitle")}</p>
    <p class="quiet" dir="auto">${before}<b dir="ltr">${origin}</b>${after}</p>
    <input name="key" type="password" dir="ltr" required pattern="\\s*[!-~]+\\s*" autocomplete="off"
      aria-label=${say("key")} placeholder=${say("key")}>
    <label><input name="remember" type="checkbox">${say("keyRemember")}</label>
    <div class="row end">
      ${button(say("cancel"), () => chat.outbox.stop())}
      <button class="button primary" part="button">${say("keyUse")}</button>
    </div>
  </form>`;
}

export function trouble(chat: Chat, { of, kind, message }: Problem) {
  const { say, session, outbox } = chat;
  const origin = kind === "auth" && session.keys.lastOrigin;
  const offers: [unknown, Word, () => unknown][] = [
    [kind === "outdated", "reload", () => location.reload()],
    [of === "load" && kind !== "outdated", "retry", () => session.restart()],
    [of === "open", "newChat", () => chat.switchTo()],
    [
      origin,
      "keyChange",
      () => session.keys.ask(origin || "").then((key) => key && outbox.resume()),
    ],
    [of === "run" && session.state?.unfinished, "retry", () => outbox.resume()],
    [of === "action", "close", () => session.attempt(() => {})],
  ];
  const buttons = offers
    .filter(([applies]) => applies)
    .map(([, word, act]) => button(say(word), act));
  const isCalm = kind === "locked" || kind === "limit_reached";
  const detail = kind === "locked" && of === "open" ? say("lockedDetail") : message;
  return html`<div class="card request ${isCalm ? "" : "failure"}" part="error" role="alert">
    <p class="heading">${icon("alert")}${say(HEADINGS[kind] ?? HEADINGS[of] ?? "actionFailed")}</p>
    ${kind === "agent_file" ? verbatim(chat, message) : html`<p class="plain" dir="auto">${clipped(chat, detail)}</p>`}
    ${when(buttons.length, () => html`<div class="row">${buttons}</div>`)}
  </div>`;
}
