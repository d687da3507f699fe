// What one element shows, and the state that only its drawing needs.
import { render } from "lit/html.js";
import type { StoredConversation } from "../api.ts";
import type { AgentEvent } from "../events.ts";
import { Follow } from "./follow.ts";
import { Formats } from "./format.ts";
import { type Letter, Outbox } from "./outbox.ts";
import { Backlog } from "./prose/prose.ts";
import type { Session } from "./session.ts";
import { filesOf, textOf } from "./transcript.ts";
import { copy, dataUrl, download } from "./transfer.ts";
import { shell } from "./views/shell.ts";
import { ENGLISH, fill, type Say } from "./words.ts";

/** How many items of a history are drawn at a time, and how many of those in one frame. */
const PAGE = 40;
const STRIDE = 4;

/** On a touch screen, focusing the prompt box would cover the reply with a keyboard. */
const restingPlace = () => (matchMedia("(pointer: coarse)").matches ? ".scroller" : "textarea");

export interface Sheet {
  name: "history" | "files" | "keys";
  stored?: StoredConversation[];
  /** The conversation whose actions are shown, and the one under way. */
  chosen?: string;
  step?: "rename" | "delete";
}

export class Chat {
  readonly outbox: Outbox;
  readonly backlog = new Backlog();
  /** Where frame.css has a bubble fill the screen. */
  readonly smallScreen = matchMedia("(max-width: 520px), (max-height: 480px)");
  words: Record<string, string> = {};
  formats = new Formats("");
  follow?: Follow;
  attachments: File[] = [];
  /** The names of the attachments that did not survive a reload. */
  lost: string[] = [];
  sheet?: Sheet;
  dragging = false;
  /** The entry "provider:*" that the visitor is typing a name for. */
  anyModel?: string;
  /** What screen readers were last told. A new object is read out again. */
  announced: { text: string }[] = [];
  /** The index of the first item that is drawn. */
  first = 0;

  #wanted = 0;
  #drawn?: object;
  #frame?: number;
  #focusNext?: string;

  constructor(
    readonly host: HTMLElement,
    readonly root: ShadowRoot,
    readonly session: Session,
  ) {
    this.outbox = new Outbox(session, (letter) => this.#giveBack(letter));
  }

  get box() {
    return this.root.querySelector("textarea") as HTMLTextAreaElement;
  }

  get isBubble() {
    return this.host.getAttribute("mode") === "bubble";
  }

  get isShown() {
    return !this.isBubble || this.host.hasAttribute("open");
  }

  get fillsScreen() {
    return this.isBubble && this.isShown && this.smallScreen.matches;
  }

  say: Say = (word, values) => fill(String(this.words[word] ?? ENGLISH[word] ?? word), values);

  copy = (text: string, button: HTMLElement) =>
    this.session.attempt(async () => {
      await copy(text);
      this.#announce(this.say("copied"));
      button.dataset.copied = this.say("copied");
      setTimeout(() => delete button.dataset.copied, 1500);
    });

  file = (link: string) => {
    if (/^https?:/.test(link)) return undefined;
    const written = link.replace(/^(sandbox:\/*|\.\/)/, "");
    const { state, transcript } = this.session;
    // A reply can come before the state that lists the file it names.
    const known = [state?.files ?? [], ...Array.from(transcript.calls.values(), filesOf)];
    const path = known
      .flat()
      .find(({ path }) => path === written || encodeURI(path.toWellFormed()) === written)?.path;
    if (!path) return undefined;
    return { url: () => this.imageUrl(path), download: () => this.download(path) };
  };

  async imageUrl(path: string) {
    const blob = await this.session.conversation?.readFile(path);
    if (!blob?.type.startsWith("image/")) throw new Error(`${path} is not an image.`);
    return dataUrl(blob);
  }

  download(path: string) {
    const { conversation } = this.session;
    this.session.attempt(
      async () => conversation && download(await conversation.readFile(path), path),
    );
  }

  /** Draws in the next frame, however often it is asked. */
  changed = () => {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = undefined;
      this.draw();
    });
  };

  /** Once it has been drawn. */
  focus(selector = "textarea") {
    this.#focusNext = selector;
    this.changed();
  }

  submit(later = false, suggestion?: string) {
    const letter = { text: suggestion ?? this.box.value.trim(), files: this.attachments };
    if (!letter.text && !letter.files.length) return;
    if (this.anyModel) this.draw(); // Its field may still be waiting for a frame.
    // With no name, it would go to another provider than the one that the picker shows.
    if (this.root.querySelector("input.model:invalid")) return this.focus("input.model");
    if (!suggestion) this.box.value = "";
    this.attachments = [];
    this.lost = [];
    this.outbox.post(letter, later);
    this.follow?.toEnd();
    this.changed();
  }

  attach(files: Iterable<File>) {
    this.attachments = [...this.attachments, ...files];
    this.lost = this.lost.filter((name) => !this.attachments.some((file) => file.name === name));
    this.session.start();
    this.focus();
  }

  /** Without an id, a new conversation. */
  switchTo(id?: string) {
    this.sheet = undefined;
    this.focus();
    this.open(id);
  }

  /** Leaves the focus alone. What waited for the conversation before is not sent to this one. */
  open(id?: string) {
    if (id && id === this.session.id) return;
    if (this.session.conversation) this.outbox.takeBack();
    this.outbox.sending = undefined;
    return this.session.open(id);
  }

  showEarlier() {
    if (!this.first || this.first > this.#wanted) return;
    this.#wanted = Math.max(0, this.first - PAGE);
    this.follow?.hold();
    this.changed();
  }

  hear(event: AgentEvent) {
    this.outbox.hear(event);
    this.changed();
    if (event.type === "approval_requested") {
      this.#announce(this.say("approval", { name: event.name }));
    } else if (event.type === "message_end" && event.role === "assistant") {
      const text = textOf(event.message.parts).slice(0, 4000);
      if (text && !event.discarded && !event.parent_call_id) {
        this.#announce(text.replace(/\]\([^)]*\)|[*`#|[]+|-{3,}/g, ""));
      }
    }
  }

  draw() {
    const { transcript } = this.session;
    const lang = this.host.closest("[lang]")?.getAttribute("lang") ?? "";
    if (lang !== this.formats.lang) this.formats = new Formats(lang);
    if (this.#drawn !== transcript) {
      this.#drawn = transcript;
      this.first = transcript.items.length;
      this.#wanted = Math.max(0, this.first - PAGE);
      this.backlog.clear();
      this.follow?.toEnd();
    }
    if (!this.backlog.size) this.first = Math.max(this.#wanted, this.first - STRIDE);
    const hadFocus = this.root.activeElement;
    const wasAsking = this.root.querySelector("[name=key]");
    render(shell(this), this.root);
    // So that a key is not pasted into the prompt box, unless they are writing there.
    if (!wasAsking && this.session.keys.asking.size && hadFocus && !this.box.value) {
      this.#focusNext = "[name=key]";
    }
    const scroller = this.root.querySelector(".scroller") as HTMLElement;
    this.follow ??= new Follow(scroller, this.changed, () => this.showEarlier());
    if (this.backlog.work() || this.first > this.#wanted) this.changed();
    else this.follow.release();
    // A button that has gone must not leave the keyboard at the top of the page.
    const rescue = hadFocus && !hadFocus.isConnected && (this.sheet ? ".sheet" : restingPlace());
    const selector = this.#focusNext ?? rescue;
    if (selector) this.root.querySelector<HTMLElement>(selector)?.focus({ preventScroll: true });
    this.#focusNext = undefined;
  }

  #announce(text: string) {
    const entry = { text };
    this.announced.push(entry);
    // Left there, it would be met a second time by someone reading through the page.
    setTimeout(() => {
      this.announced = this.announced.filter((each) => each !== entry);
      this.changed();
    }, 3000);
  }

  #giveBack({ text, files }: Letter) {
    this.box.value = [text, this.box.value].filter(Boolean).join("\n\n");
    this.attachments = [...files, ...this.attachments];
    this.changed();
  }
}
