// What slides over the chat: past conversations, files and keys.
import { repeat } from "lit/directives/repeat.js";
import { html, nothing } from "lit/html.js";
import type { Conversation, StoredConversation } from "../../api.ts";
import type { Chat, Sheet } from "../chat.ts";
import { download } from "../transfer.ts";
import { button, icon, iconButton, pickFiles, submitted, when } from "./controls.ts";
import { fileButton } from "./pieces.ts";
import { trouble } from "./requests.ts";

/** The key button goes with the last key. */
const OPENERS = {
  history: ".header .history",
  files: ".header .file",
  keys: ".header .key, textarea",
};

export function openSheet(chat: Chat, name: Sheet["name"]) {
  chat.sheet = { name };
  chat.session.start();
  chat.focus(".sheet");
}

export function closeSheet(chat: Chat) {
  chat.focus(chat.sheet && OPENERS[chat.sheet.name]);
  chat.sheet = undefined;
}

export function sheet(chat: Chat, state: Sheet) {
  const { say, session } = chat;
  const title = say(state.name);
  const { problem } = session;
  return html`<div class="veil" @click=${() => closeSheet(chat)}></div>
    <div class="sheet" part="sheet" role="dialog" aria-label=${title} tabindex="-1">
      <div class="header"><h2>${title}</h2><span class="gap"></span>${iconButton("close", say("close"), () => closeSheet(chat))}</div>
      <div class="list">
        ${problem?.of === "action" || problem?.of === "load" ? trouble(chat, problem) : nothing}
        ${{ history, files, keys }[state.name](chat, state)}
      </div>
    </div>`;
}

function files(chat: Chat) {
  return chat.session.state?.files.map((file) => fileButton(chat, file));
}

function keys({ say, session: { keys } }: Chat) {
  const rows = keys.list().map(
    ({ origin, place }) => html`<div class="entry">
      <p class="about"><bdi>${origin}</bdi><small>${say(place === "localStorage" ? "keyOnDevice" : "keyInTab")}</small></p>
      ${button(say("keyForget"), () => keys.forget(origin))}
    </div>`,
  );
  return rows.length ? rows : html`<p class="about quiet">${say("noKeys")}</p>`;
}

/** Does something to the store, and lists it again. */
function change(chat: Chat, state: Sheet, work?: () => unknown) {
  const { session } = chat;
  state.step = undefined;
  session.attempt(async () => {
    await work?.();
    state.stored = await session.runtime?.conversations();
  });
}

const asked = new WeakSet<Sheet>();

function history(chat: Chat, state: Sheet) {
  const { say, session } = chat;
  const { runtime } = session;
  if (!runtime)
    return when(session.loading, () => html`<p class="about quiet">${say("starting")}</p>`);
  if (!asked.has(state)) change(chat, state);
  asked.add(state);
  const take = pickFiles(([file]) =>
    session.attempt(
      async () => file && chat.switchTo(await runtime.importConversation(await file.text())),
    ),
  );
  return html`${when(state.stored?.length === 0, () => html`<p class="about quiet">${say("noHistory")}</p>`)}
    ${repeat(
      state.stored ?? [],
      ({ id }) => id,
      (stored) => entry(chat, state, stored),
    )}
    <span class="gap"></span>
    <input type="file" accept=".json,application/json" hidden @change=${take}>
    ${button(say("import"), ({ currentTarget }) => (currentTarget.previousElementSibling as HTMLElement).click())}`;
}

function entry(chat: Chat, state: Sheet, { id, title, updated }: StoredConversation) {
  const { say, session } = chat;
  const name = title || say("untitled");
  const isChosen = state.chosen === id;
  const go = (step: Sheet["step"], chosen: string | undefined, focus?: string) => () => {
    Object.assign(state, { step, chosen });
    chat.focus(focus);
  };
  const using = (work: (conversation: Conversation) => Promise<unknown>) =>
    change(chat, state, async () => {
      const conversation = await session.runtime?.conversation({ id });
      if (conversation)
        await work(conversation).finally(() => id === session.id || conversation.close());
    });
  const save = (format: "json" | "markdown", extension: string) => () =>
    using(async (conversation) =>
      download(
        await conversation.export(format),
        `${name.replaceAll("/", " ").slice(0, 60)}.${extension}`,
      ),
    );
  const remove = () =>
    change(chat, state, async () => {
      if (id === session.id) await chat.open();
      await session.runtime?.deleteConversation(id);
    });
  const rename = submitted(({ title = "" }) => using((conversation) => conversation.rename(title)));
  const cancel = () => button(say("cancel"), go(undefined, id, ".sheet"));
  const actions = () => {
    if (state.step === "rename") {
      return html`<form class="row" @submit=${rename}>
        <input class="gap" name="title" dir="auto" required aria-label=${say("rename")} .value=${title}>
        <button class="button primary" part="button">${say("save")}</button>
      </form>`;
    }
    if (state.step === "delete") {
      return html`<div class="row">${cancel()}${button(say("confirmDelete"), remove, "danger")}</div>`;
    }
    return html`<div class="menu">
      ${button(say("rename"), go("rename", id, "[name=title]"))}
      ${button(say("exportMarkdown"), save("markdown", "md"))}
      ${button(say("exportJson"), save("json", "json"))}
      ${button(say("delete"), go("delete", id, ".entry .row button"), "danger")}
    </div>`;
  };
  return html`<div class="entry" aria-current=${id === session.id}>
    <button class="about" @click=${() => chat.switchTo(id)}><bdi>${name}</bdi><small>${chat.formats.date(updated)}</small></button>
    <button class="icon more" aria-label=${say("actions", { name })} aria-expanded=${isChosen}
      @click=${go(undefined, isChosen ? undefined : id, ":focus")}>${icon("more")}</button>
    ${when(isChosen, actions)}
  </div>`;
}
