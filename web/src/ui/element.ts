// <py-agent-chat>: its attributes, properties and events, and its life in the page.
import type { GetApiKey, PageTool, PyAgentChat } from "../api.ts";
import type { AgentEvent } from "../events.ts";
import { Chat } from "./chat.ts";
import { keepDraft } from "./draft.ts";
import { fetchHighlighterWhenIdle, fetchMarkdown, proseSheet } from "./prose/prose.ts";
import { Session } from "./session.ts";
import cards from "./styles/cards.css";
import frame from "./styles/frame.css";
import { ENGLISH, type Word } from "./words.ts";

/** Each element on a page remembers a conversation of its own, by its place in this list. */
const slots: (ChatElement | undefined)[] = [];
let sheet: CSSStyleSheet | undefined;

export class ChatElement extends HTMLElement implements PyAgentChat {
  static observedAttributes = ["conversation-id", "mode", "load", "open"];

  #chat: Chat;
  #session: Session;
  #page = { tools: [] as PageTool[], getApiKey: null as GetApiKey | null };
  /** Set while the element is in a document. */
  #stay?: AbortController;
  #slot = 0;
  #wasStarted = false;
  /** `conversation-id` as last acted on. The visitor may since have gone to another conversation. */
  #named: string | null = null;

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" });
    if (!sheet) {
      sheet = new CSSStyleSheet();
      sheet.replaceSync(frame + cards);
    }
    root.adoptedStyleSheets = [sheet, proseSheet()];
    const fire = (type: string, detail: unknown) =>
      this.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));
    this.#session = new Session(
      Object.assign(this.#page, {
        changed: () => this.#chat.changed(),
        starting: () => {
          this.#wasStarted = true;
          fetchMarkdown(root, this.#chat).then(this.#chat.changed);
        },
        heard: (event: AgentEvent) => {
          this.#chat.hear(event);
          fire("py-agent-event", event);
        },
        switched: () => {
          this.#chat.outbox.flush();
          if (this.conversation?.running === false) fetchHighlighterWhenIdle();
          this.#chat.changed();
          fire("py-agent-conversation", this.conversation);
        },
      }),
    );
    this.#chat = new Chat(this, root, this.#session);
    // What was set before the upgrade hides the accessors.
    for (const name of ["tools", "getApiKey", "words", "open"] as const) {
      if (!Object.hasOwn(this, name)) continue;
      const value = this[name];
      delete this[name];
      Object.assign(this, { [name]: value });
    }
  }

  get conversation() {
    return this.#session.conversation;
  }

  get tools() {
    return this.#page.tools;
  }

  set tools(tools) {
    this.#page.tools = tools ?? [];
    if (this.#session.runtime) this.#session.runtime.tools = this.#page.tools;
  }

  get getApiKey() {
    return this.#page.getApiKey;
  }

  set getApiKey(getApiKey) {
    this.#page.getApiKey = getApiKey;
  }

  get words(): Record<string, string> {
    return { ...ENGLISH, ...this.#chat.words };
  }

  set words(words) {
    // Words that are read and put back must not replace the agent's title with the default one.
    const changed = Object.entries(words ?? {}).filter(
      ([name, text]) => text !== ENGLISH[name as Word],
    );
    this.#chat.words = Object.fromEntries(changed);
    this.#chat.changed();
  }

  get open() {
    return this.hasAttribute("open");
  }

  set open(open) {
    this.toggleAttribute("open", Boolean(open));
  }

  connectedCallback() {
    if (this.#stay) return this.#chat.follow?.toEnd();
    this.#stay = new AbortController();
    const { signal } = this.#stay;
    this.#chooseConversation();
    this.#chat.draw();
    keepDraft(this.#chat, this.#name, signal);
    this.#chat.smallScreen.addEventListener("change", this.#chat.changed, { signal });
    for (const type of ["focusin", "pointerdown", "input"]) {
      this.shadowRoot?.addEventListener(type, () => this.#session.start(), { signal });
    }
    this.#session.describe().then(
      () => {
        const was = this.#session.memory?.get("sessionStorage", `open-${this.#name}`);
        // On a phone it would hide the page that the visitor has just gone to.
        const reopens = this.#chat.smallScreen.matches ? was === location.pathname : was;
        if (reopens && this.#chat.isBubble && !signal.aborted) this.open = true;
        if (this.#chat.fillsScreen) this.#chat.focus(".scroller");
      },
      // Starting tries again, and says what is wrong.
      () => {},
    );
    this.#startIfDue();
  }

  disconnectedCallback() {
    // An element that is only being moved is back before this runs.
    setTimeout(() => {
      if (this.isConnected || !this.#stay) return;
      this.#stay.abort();
      this.#stay = undefined;
      this.#leaveSlot();
      this.#session.end();
    });
  }

  attributeChangedCallback(name: string, before: string | null, now: string | null) {
    if (before === now || !this.#stay) return;
    if (name === "conversation-id") {
      this.#chooseConversation();
      if (!now) this.#chat.open(this.#session.remembered());
    }
    if (name === "open") {
      const page = now === null ? null : location.pathname;
      this.#session.memory?.set("sessionStorage", `open-${this.#name}`, page);
    }
    this.#startIfDue();
    this.#chat.changed();
  }

  #chooseConversation() {
    const session = this.#session;
    const id = this.getAttribute("conversation-id");
    this.#leaveSlot();
    if (!id) {
      while (slots[this.#slot]?.isConnected) this.#slot++;
      slots[this.#slot] = this;
    }
    session.slot = id ? undefined : this.#slot;
    if (id && id !== this.#named) this.#chat.open(id);
    this.#named = id;
  }

  /** Tells this element's memories from those of others on the page. */
  get #name() {
    return this.#named ? `of-${this.#named}` : String(this.#slot);
  }

  #leaveSlot() {
    if (slots[this.#slot] === this) slots[this.#slot] = undefined;
  }

  #startIfDue() {
    const { isBubble } = this.#chat;
    const start = () => this.isConnected && this.#session.start();
    const when = this.getAttribute("load") ?? (isBubble ? "interaction" : "idle");
    if (this.#wasStarted || (isBubble && this.open)) start();
    else if (when === "interaction") return;
    else if (typeof requestIdleCallback === "function")
      requestIdleCallback(start, { timeout: 1000 });
    else setTimeout(start);
  }
}
