// The prompt box, with the task list above it and the status line below.
import { live } from "lit/directives/live.js";
import { html } from "lit/html.js";
import type { Chat } from "../chat.ts";
import { button, deliberate, type Icon, icon, iconButton, pickFiles, when } from "./controls.ts";

const TASK_ICONS: Record<string, Icon> = { done: "check", in_progress: "send", cancelled: "skip" };

export function composer(chat: Chat) {
  const { say, session, outbox, attachments } = chat;
  const draft = chat.box?.value ?? "";
  const canSend = Boolean(draft.trim() || attachments.length);
  const canStop = session.running || outbox.waiting.length > 0;
  const keydown = (event: KeyboardEvent) => {
    // Safari ends a composition before the Enter that confirms it, and marks that with 229.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229)
      return;
    event.preventDefault();
    chat.submit(event.altKey);
  };
  const paste = (event: ClipboardEvent) => {
    const data = event.clipboardData;
    // Office programs put a picture of the copied text beside it.
    if (!data?.files.length || (data.types.includes("text/html") && data.getData("text/plain")))
      return;
    event.preventDefault();
    chat.attach(data.files);
  };
  const act = (work: () => void) =>
    deliberate(() => {
      chat.focus();
      work();
    });
  const chip = (file: File) =>
    html`<span class="chip" part="file">${icon("file")}<bdi>${file.name}</bdi>${iconButton(
      "close",
      say("remove", { name: file.name }),
      act(() => attachments.splice(attachments.indexOf(file), 1)),
    )}</span>`;
  const problem = session.state?.storageProblem;
  return html`${tasks(chat)}
    ${when(problem, () => html`<p class="warning" part="note" role="status" dir="auto"><b>${say("notSaved")}</b> ${problem}</p>`)}
    ${when(chat.lost.length, () => html`<p class="warning" part="note" role="status" dir="auto">${say("reattach", { names: chat.lost.join(", ") })}</p>`)}
    <div class="composer" part="composer">
      ${when(attachments.length, () => html`<div class="row">${attachments.map(chip)}</div>`)}
      <div class="grow" data-text=${draft.slice(0, 2000)}>
        <textarea part="input" rows="1" dir=${draft ? "auto" : "inherit"} enterkeyhint="send" aria-label=${say("prompt")}
          placeholder=${say(session.running ? "placeholderRunning" : "placeholder")}
          @keydown=${keydown} @input=${chat.changed} @paste=${paste}></textarea>
      </div>
      <div class="tools">
        <input type="file" multiple hidden @change=${pickFiles((files) => chat.attach(files))}>
        ${iconButton("attach", say("attach"), ({ currentTarget }) => (currentTarget.previousElementSibling as HTMLElement).click())}
        ${modelPicker(chat)}
        <span class="gap"></span>
        ${when(session.running && canSend, () =>
          button(
            say("queue"),
            act(() => chat.submit(true)),
          ),
        )}
        ${when(canStop, () =>
          iconButton(
            "stop",
            say("stop"),
            act(() => outbox.stop()),
            "stop",
          ),
        )}
        <button class="icon send" part="send" aria-label=${say("send")} title=${say("send")}
          ?hidden=${canStop && !canSend} aria-disabled=${!canSend} @click=${act(() => chat.submit())}>${icon("send")}</button>
      </div>
    </div>
    <div class="status" part="status">${status(chat)}</div>`;
}

function status({ say, session, formats }: Chat) {
  const { progress, state, loading } = session;
  if (loading) {
    const share = progress ? progress.loaded / progress.total : 0;
    const percent = formats.number(share, { style: "percent" });
    const text = share < 1 ? say("downloading", { percent }) : say("starting");
    return html`<progress aria-label=${say("starting")} value=${share}></progress><bdi>${text}</bdi>`;
  }
  const { input = 0, output = 0, cost = null } = state?.usage ?? {};
  return when(input + output, () => {
    const detail = { input: formats.number(input), output: formats.number(output) };
    const count = formats.number(input + output);
    return html`<span part="usage" title=${say("tokenDetail", detail)}><bdi>${say("tokens", { count })}</bdi>${when(
      cost !== null,
      () => html` · <bdi>${formats.cost(cost ?? 0)}</bdi>`,
    )}</span>`;
  });
}

function tasks({ say, session }: Chat) {
  const list = session.transcript.tasks;
  const done = list.filter(({ state }) => state === "done" || state === "cancelled").length;
  return when(
    list.length,
    () => html`<details class="card tasks" part="tasks">
      <summary>
        <span class="name">${say("tasks")}</span>
        <span class="hint" dir="auto">${list.find(({ state }) => state === "in_progress")?.title}</span>
        <small>${say("taskCount", { done, count: list.length })}</small>${icon("chevron")}
      </summary>
      <ul tabindex="0">${list.map(
        ({ title, state, done_when }) => html`<li class=${state} title=${done_when}>
          ${icon(TASK_ICONS[state] ?? "circle")}<span class="unseen">${say(state)}</span><bdi>${title}</bdi>
        </li>`,
      )}</ul>
    </details>`,
  );
}

function modelPicker(chat: Chat) {
  const { say, session } = chat;
  const models = session.manifest?.models ?? [];
  const model = session.model ?? "";
  const entry = chat.anyModel ?? (models.includes(model) ? model : model.replace(/:.*/, ":*"));
  const prefix = entry.endsWith(":*") && entry.slice(0, -1);
  const set = (name: string) => session.attempt(() => session.setModel(name || null));
  const choose = ({ target: { value } }: { target: HTMLSelectElement }) => {
    chat.anyModel = value.endsWith(":*") ? value : undefined;
    if (chat.anyModel) chat.focus("input.model");
    else set(value);
  };
  const name = ({ target: { value } }: { target: HTMLInputElement }) =>
    set(value.trim() && prefix + value.trim());
  const option = (value: string) =>
    html`<option value=${value} .selected=${live(value === entry)}>${value.replace(/:\*$/, ":…") || say("defaultModel")}</option>`;
  return when(
    models.length,
    () => html`<select part="model" aria-label=${say("model")} @change=${choose}>${["", ...models].map(option)}</select>
      ${when(
        prefix,
        () => html`<input class="model" required pattern=".*\\S.*" dir="ltr" spellcheck="false" autocapitalize="off" aria-label=${say("modelName")} placeholder=${say("modelName")}
          .value=${prefix && model.startsWith(prefix) ? model.slice(prefix.length) : ""} @change=${name}>`,
      )}`,
  );
}
