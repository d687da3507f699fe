// <py-agent-chat>: its attributes, properties and events, and its life in the page.
import { LitElement, unsafeCSS } from "lit";
import type { LoadOptions, PyAgentChat } from "../api.ts";
import { importChunk, importScript } from "../client/chunks.ts";
import { deletions, deletionsFinished, onDeletion } from "../client/deletion.ts";
import { load, sessions } from "../client/load.ts";
import { keepOfflineLater } from "../client/offline.ts";
import type { Session } from "../client/session.ts";
import { type Site, siteAt } from "../client/site.ts";
import { asUser } from "../client/storage.ts";
import { failure, type Manifest } from "../protocol.ts";
import { sendForPage } from "./actions/composer.ts";
import {
  catchUp,
  endRuntime,
  loadManifest,
  openConversation,
  retire,
  startRuntime,
} from "./actions/connection.ts";
import { passUnsent } from "./actions/draft.ts";
import { toggleBubble } from "./actions/frame.ts";
import { lastConversationId } from "./actions/last-conversation.ts";
import { setContext, setGetApiKey, setRenderers, setTools, setWords } from "./actions/page.ts";
import { returnWaitingPrompts, sendWhenReady } from "./actions/runs.ts";
import { finishSignIn } from "./actions/sign-in.ts";
import { UnsentFiles } from "./browser/unsent-files.ts";
import { BackButtonController } from "./controllers/back-button.ts";
import { FocusController } from "./controllers/focus.ts";
import { persistDraft } from "./controllers/saved-draft.ts";
import { ThreadController } from "./controllers/thread.ts";
import { TopLayerController } from "./controllers/top-layer.ts";
import { Formats } from "./format.ts";
import { isBubble, Place } from "./places.ts";
import { fetchMarkdown, proseStyles } from "./prose/load.ts";
import { type ChatHost, ChatStore, type Isolation, type Services } from "./state/store.ts";
import cards from "./styles/cards.css";
import frame from "./styles/frame.css";
import theme from "./styles/theme.css";
import { drawProse, markdownHost } from "./views/markdown-host.ts";
import { shell } from "./views/shell.ts";
import type { ConversationViews } from "./views/view.ts";
import { ENGLISH, translator } from "./words.ts";

/** What an isolated chat does without, of all that its site may offer. */
const NOT_WHEN_ISOLATED: Partial<Manifest> = {
  models: [],
  signIns: {},
  signInScript: undefined,
  local: null,
  hasRecording: false,
  laterSuggestions: [],
};

/** Set once their chunk has come. Until then, its style sheet is empty. */
let views: ConversationViews | undefined;
let viewStyles: CSSStyleSheet | undefined;

async function fetchViews(site: Site) {
  const chunk = await importChunk(() => import("./views/conversation/conversation-chunk.ts"), site);
  if (!views) viewStyles?.replaceSync(chunk.styles);
  views = chunk;
}

/** Owns one store, draws it at most once a frame, and connects it to the page. */
export class ChatElement extends LitElement implements PyAgentChat {
  /** Lit takes up the values that a page set before the element was defined. */
  static get properties() {
    return {
      tools: { attribute: false },
      getApiKey: { attribute: false },
      words: { attribute: false },
      context: { attribute: false },
      renderers: { attribute: false },
      open: { attribute: false },
      src: { attribute: false },
      user: { attribute: false },
      feedback: { attribute: false },
    };
  }

  /** Not Lit's properties, which it would reflect a frame late. These take effect at once. */
  static get observedAttributes() {
    const own = ["conversation-id", "mode", "load", "open", "src", "user", "feedback"];
    // biome-ignore lint/complexity/noThisInStatic: Lit sets the class up in its own getter
    return [...super.observedAttributes, ...own];
  }

  static get styles() {
    viewStyles ??= new CSSStyleSheet();
    return [unsafeCSS(theme + frame + cards), viewStyles, ...proseStyles()];
  }

  /** Set at the first use, so that a relative `src` stays put while an app changes its URL. */
  #knownSite?: Site;
  #isolation?: Isolation;
  #store: ChatStore = this.#newStore();
  #thread = new ThreadController(this, () => this.#store);
  #focus = new FocusController(this, () => this.#store);
  #backButton = new BackButtonController(this, {
    fillsScreen: () => this.#fillsScreen,
    setOpen: (isOpen) => {
      if (isOpen !== this.open) toggleBubble(this.#store);
    },
  });
  #formats = new Formats("");
  /** Where frame.css has a bubble fill the screen. */
  #smallScreen = matchMedia("(max-width: 520px), (max-height: 480px)");
  /** Set while the element is in a document. */
  #attached?: AbortController;
  /** The last that it had. It is not in use while there is a `conversation-id`. */
  #place?: Place;
  #wasStarted = false;
  #deletionsSeen = deletions.length;
  /** Set once the store has been in a document. */
  #saveDraft?: () => void;
  /** `conversation-id` as last acted on. The visitor may since have gone to another conversation. */
  #attributeId: string | null = null;

  constructor() {
    super();
    new TopLayerController(this);
    // Lit would wait for a connection to make the shadow root, and to take up early values, which
    // would then overwrite any that the page had set since.
    this.performUpdate();
  }

  get conversation() {
    return this.#store.state.conversation;
  }

  get tools() {
    return this.#store.state.tools;
  }

  set tools(tools) {
    setTools(this.#store, tools ?? []);
  }

  get getApiKey() {
    return this.#store.state.getApiKey;
  }

  set getApiKey(getApiKey) {
    setGetApiKey(this.#store, getApiKey);
  }

  get words(): Record<string, string> {
    return { ...ENGLISH, ...this.#store.state.words };
  }

  set words(words) {
    setWords(this.#store, words ?? {});
  }

  get context() {
    return this.#store.state.context;
  }

  set context(context) {
    setContext(this.#store, context ?? null);
  }

  get renderers() {
    return this.#store.state.renderers;
  }

  set renderers(renderers) {
    setRenderers(this.#store, renderers ?? {});
  }

  get src() {
    return this.getAttribute("src") ?? "";
  }

  set src(src) {
    this.setAttribute("src", src ?? "");
  }

  get user() {
    return this.getAttribute("user");
  }

  set user(given) {
    let user: string | null = "";
    try {
      user = asUser(given);
    } finally {
      // Even a value that is refused closes what the last user had open.
      if (user === null) this.removeAttribute("user");
      else this.setAttribute("user", user);
    }
  }

  get feedback() {
    return this.hasAttribute("feedback");
  }

  /** A framework may give an attribute with no value as an empty string. */
  set feedback(feedback) {
    this.toggleAttribute("feedback", Boolean(feedback) || String(feedback) === "");
  }

  get open() {
    return this.hasAttribute("open");
  }

  set open(open) {
    this.toggleAttribute("open", Boolean(open));
  }

  send(text: string, { attachments = [] }: { attachments?: Iterable<File> } = {}) {
    const files = [...attachments];
    const isValid = typeof text === "string" && files.every((each) => each instanceof File);
    if (!isValid || !(text.trim() || files.length)) {
      throw failure("usage", "send takes some text, and attachments that are File objects.");
    }
    if (this.#isBubble && !this.open) {
      this.open = true;
      this.#focus.moveTo("thread");
    }
    const prompt = { text: text.trim(), files };
    // Out of the document, nothing would ever end its worker. It starts when it is added.
    this.#wasStarted = true;
    if (this.isConnected) sendForPage(this.#store, prompt);
    else sendWhenReady(this.#store, prompt);
  }

  /** For an editor, before it adds the element to the page. Not public. */
  [Symbol.for("py-agent.isolate")](isolation: Isolation) {
    this.#isolation = isolation;
    this.#wasStarted = isolation.startsAtOnce;
    this.setAttribute("load", "interaction");
    this.user = "";
    // So that it takes no place among the page's own chats.
    this.setAttribute("conversation-id", "isolated");
  }

  connectedCallback() {
    super.connectedCallback();
    this.#attachIfConnected();
  }

  #attachIfConnected() {
    if (this.isConnected && !this.#attached) this.#attach();
  }

  #attach() {
    // A value that the page set before the element was defined has not been announced.
    if (this.user !== this.#store.user) return this.#changeUser();
    if (this.#forgetIfDeleted()) return;
    this.performUpdate(); // With the attributes that it has been given since.
    this.#attached = new AbortController();
    const { signal } = this.#attached;
    this.#chooseConversation();
    this.#saveDraft = persistDraft(this.#store, this.#storageName, signal);
    onDeletion(() => this.#forgetIfDeleted(), signal);
    addEventListener("pageshow", (event) => this.#onPageShow(event), { signal });
    this.#smallScreen.addEventListener("change", () => this.requestUpdate(), { signal });
    for (const type of ["focusin", "pointerdown", "input"]) {
      this.renderRoot.addEventListener(type, () => startRuntime(this.#store), { signal });
    }
    this.renderRoot.addEventListener("click", (event) => this.#uncoverPage(event), { signal });
    loadManifest(this.#store).then(
      () => (signal.aborted ? undefined : this.#carryOn()),
      // Starting tries again, and says what is wrong.
      () => {},
    );
    this.#startIfDue();
  }

  disconnectedCallback() {
    super.disconnectedCallback();
    // An element that is only being moved is back before this runs.
    setTimeout(() => {
      if (this.isConnected || !this.#attached) return;
      this.#detach();
      endRuntime(this.#store);
    });
  }

  #detach() {
    this.#attached?.abort();
    this.#attached = undefined;
    this.#place?.leave();
  }

  #changeSite() {
    if (!this.#knownSite || this.#knownSite === siteAt(this.src)) return;
    returnWaitingPrompts(this.#store);
    this.#knownSite = undefined;
    this.#replaceStore({ keepsUnsent: true });
    this.#place = undefined;
    this.#attachIfConnected();
  }

  #changeUser() {
    if (this.user === this.#store.user) return;
    // What was typed before anyone was known is the new user's. Anything else is the old one's.
    const keepsUnsent = this.#store.user === "" || !this.#saveDraft;
    if (!this.#isDeleted()) this.#saveDraft?.();
    this.#replaceStore({ keepsUnsent });
    this.#attachIfConnected();
  }

  /** Whether this store's data has been deleted since this was last asked. */
  #isDeleted() {
    const { user, state } = this.#store;
    const news = deletions.slice(this.#deletionsSeen);
    this.#deletionsSeen = deletions.length;
    return news.some(
      (each) =>
        each.user === user &&
        (each.folder === this.#knownSite?.folder || each.app === state.manifest?.id),
    );
  }

  #forgetIfDeleted() {
    if (!this.#isDeleted()) return false;
    this.#replaceStore();
    deletionsFinished().then(() => this.#attachIfConnected());
    return true;
  }

  #replaceStore({ keepsUnsent = false } = {}) {
    const old = this.#store;
    this.#detach();
    this.#store = this.#newStore();
    this.#attributeId = null;
    this.#saveDraft = undefined;
    if (keepsUnsent) passUnsent(old, this.#store);
    retire(old, this.#store);
    this.performUpdate();
  }

  #newStore() {
    const [{ user }, isolation] = [this, this.#isolation];
    const services = {
      site: () => this.#site,
      readManifest: async () => {
        const site = this.#site;
        const manifest = keepOfflineLater(site, await site.readManifest());
        return isolation ? { ...manifest, ...NOT_WHEN_ISOLATED, ...isolation.settings } : manifest;
      },
      load: (options) => this.#load(options),
      sessionOf: (runtime) => sessions.get(runtime) as Session,
      pythonOf: (conversation) => Reflect.get(conversation, Symbol.for("py-agent.python")),
      unsentFiles: new UnsentFiles(() => this.#site.folder, user),
      chunks: {
        views: () => fetchViews(this.#site),
        html: () => importChunk(() => import("./prose/html-chunk.ts"), this.#site),
        charts: (path) => importScript(path, this.#site),
        tables: () => importChunk(() => import("./previews/preview-chunk.ts"), this.#site),
      },
    } satisfies Services;
    return new ChatStore(this.#host(), services, user, Boolean(isolation));
  }

  #load(options: LoadOptions) {
    const { source, onOutput, onLoad } = this.#isolation ?? {};
    const loading = load({ ...options, baseUrl: this.#site.folder, source, onOutput });
    onLoad?.(loading);
    return loading;
  }

  attributeChangedCallback(name: string, before: string | null, now: string | null) {
    if (before === now) return;
    this.requestUpdate();
    if (name === "src") return this.#changeSite();
    if (name === "user") return this.#changeUser();
    if (!this.#attached) return;
    if (name === "conversation-id") {
      this.#chooseConversation();
      if (!now) openConversation(this.#store, lastConversationId(this.#store));
    }
    if (name === "open") {
      const page = this.open ? location.pathname : null;
      this.#store.storage?.set("sessionStorage", `open-${this.#storageName}`, page);
    }
    this.#startIfDue();
  }

  /** Lit would draw after every event of a stream. */
  protected async scheduleUpdate() {
    await new Promise(requestAnimationFrame);
    super.scheduleUpdate();
  }

  protected willUpdate() {
    const lang = this.closest("[lang]")?.getAttribute("lang") ?? "";
    if (lang !== this.#formats.lang) this.#formats = new Formats(lang);
  }

  protected render() {
    const store = this.#store;
    const { state } = store;
    const { manifest, savedKeys } = state;
    return shell({
      store,
      state,
      say: translator(state.words),
      formats: this.#formats,
      prose: (...source) => drawProse(store, this.#thread.markdownQueue, ...source),
      showsModel: Boolean(
        manifest?.dev || manifest?.models.length || savedKeys.some(({ key }) => key),
      ),
      views,
      hasFeedback: this.feedback,
      isBubble: this.#isBubble,
      isShown: !this.#isBubble || this.open,
      fillsScreen: this.#fillsScreen,
    });
  }

  get #site(): Site {
    this.#knownSite ??= siteAt(this.src);
    return this.#knownSite;
  }

  get #isBubble() {
    return isBubble(this);
  }

  get #fillsScreen() {
    return this.#isBubble && this.open && this.#smallScreen.matches;
  }

  /** Tells what this element stores from what others on the page do. */
  get #storageName() {
    return this.#attributeId ? `of-${this.#attributeId}` : String(this.#place?.name);
  }

  #host(): ChatHost {
    return {
      requestDraw: () => this.requestUpdate(),
      drawNow: () => this.performUpdate(),
      focus: (target) => this.#focus.moveTo(target),
      scrollToEnd: () => this.#thread.scroll?.toEnd(),
      keepScroll: () => this.#thread.scroll?.stopFollowing(),
      holdScroll: () => this.#thread.scroll?.hold(),
      toggleBubble: () => {
        if (this.open) this.#backButton.dropEntry();
        return this.toggleAttribute("open");
      },
      storageName: () => this.#storageName,
      slot: () => (this.#attributeId ? undefined : this.#place?.slot),
      onStart: () => {
        this.#wasStarted = true;
        this.#fetchMarkdown();
      },
      onEvent: (event) => {
        // Again, in case its download failed.
        if (event.type === "turn_start" || event.type === "run_end") this.#fetchMarkdown();
        this.#fire("py-agent-event", event);
      },
      onConversation: () => {
        if (this.conversation) this.#fetchMarkdown();
        this.#fire("py-agent-conversation", this.conversation);
      },
      onFeedback: (feedback) => this.#fire("py-agent-feedback", feedback),
    };
  }

  #fetchMarkdown() {
    const host = markdownHost(this.#store, this.#thread.markdownQueue);
    fetchMarkdown(this.#site, this.renderRoot, host).then(() => this.requestUpdate());
  }

  #fire(type: string, detail: unknown) {
    // The page may act on its own agent's events, and isolated code can forge any.
    const bubbles = !this.#isolation;
    this.dispatchEvent(new CustomEvent(type, { detail, bubbles, composed: bubbles }));
  }

  #chooseConversation() {
    const id = this.getAttribute("conversation-id");
    const isNew = id !== this.#attributeId;
    this.#attributeId = id;
    this.#place?.leave();
    if (!id) this.#place = new Place(this, this.#site.folder, this.#place);
    else if (isNew) openConversation(this.#store, id);
  }

  /** A link to a place on this page loads no other, so a chat that hides the page must close. */
  #uncoverPage(event: Event) {
    const { target, ctrlKey, metaKey, shiftKey } = event as MouseEvent;
    const link = (target as Element).closest("a");
    const isHere = link?.origin === location.origin && link.pathname === location.pathname;
    if (!isHere || !this.#fillsScreen || ctrlKey || metaKey || shiftKey) return;
    this.open = false;
    this.#backButton.leaveEntry(link.href);
  }

  #onPageShow({ persisted }: PageTransitionEvent) {
    if (!persisted) return;
    catchUp(this.#store);
    if (this.#store.storage) this.#carryOn();
  }

  /** From the page before this one, which may have been a provider's. */
  async #carryOn() {
    const { storage, state } = this.#store;
    // A bubble fetches it when it opens.
    if (state.manifest?.greeting && !this.#isBubble) this.#fetchMarkdown();
    const openedOn = storage?.get("sessionStorage", `open-${this.#storageName}`);
    // On a phone it would hide the page that the visitor has just gone to.
    const wouldHidePage = this.#smallScreen.matches && openedOn !== location.pathname;
    if (this.#isBubble && openedOn && !wouldHidePage) this.open = true;
    if ((await finishSignIn(this.#store)) && this.#isBubble) this.open = true;
    if (this.#fillsScreen) this.#focus.moveTo("thread");
  }

  #startIfDue() {
    const start = () => {
      if (this.isConnected) startRuntime(this.#store);
    };
    const when = this.getAttribute("load") ?? (this.#isBubble ? "interaction" : "idle");
    if (this.#wasStarted || (this.#isBubble && this.open)) return start();
    if (when === "interaction") return;
    // Safari has no idle callbacks.
    if (typeof requestIdleCallback === "function") requestIdleCallback(start, { timeout: 1000 });
    else setTimeout(start);
  }
}
