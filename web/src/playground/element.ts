// <py-agent-playground>: which code it shows, and what its buttons do.
import { LitElement, unsafeCSS } from "lit";
import { siteAt } from "../client/site.ts";
import { messageOf } from "../protocol.ts";
import { download } from "../ui/browser/files.ts";
import theme from "../ui/styles/theme.css";
import { Editor } from "./editor.ts";
import { Edit, fingerprint } from "./edits.ts";
import { currentLink, dropLink, linkTo, sourceIn } from "./link.ts";
import { Runner } from "./runner.ts";
import styles from "./styles.css";
import { type Notice, playgroundView } from "./view.ts";

const NOT_KEPT = "This browser will not keep your edit after a reload. Download it to keep it.";
const NO_SOURCE =
  "There is no code to show. Put it in a <pre>, or build the site with --playground.";

/** Those in the page, in the order in which they came. */
const playgrounds = new Set<PlaygroundElement>();

/** Without the indent that it shares with the HTML around it. */
function dedent(text: string) {
  const lines = text
    .replace(/^\s*\n/, "")
    .trimEnd()
    .split("\n");
  const depth = Math.min(...lines.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  return `${lines.map((line) => line.slice(depth)).join("\n")}\n`;
}

/** An editor beside a chat. It reads its `<pre>` and `src` once, when it is first in a page. */
export class PlaygroundElement extends LitElement {
  static styles = unsafeCSS(theme + styles);
  static properties = { theme: { reflect: true } };
  declare theme?: string;

  #editor?: Editor;
  #runner?: Runner;
  #opened?: Promise<void>;
  #attached?: AbortController;
  /** What its edit is stored under, and what a link calls it. */
  #name = "";
  /** The page's own code. */
  #original = "";
  /** The code of the link that is open. An edit of it is kept apart from an edit of the original. */
  #linked?: string;
  #notice?: Notice;
  /** Set while it takes another tab's text. Saving that could undo what that tab has typed since. */
  #isFollowing = false;

  connectedCallback() {
    super.connectedCallback();
    playgrounds.add(this);
    this.#attached = new AbortController();
    // By then the page's other playgrounds are here too.
    this.#opened ??= Promise.resolve()
      .then(() => this.#open())
      .catch((error) => this.#say({ text: messageOf(error), isError: true }));
    const { signal } = this.#attached;
    // A link to a place on the page leaves the code as it is.
    const followUrl = () => (location.hash ? this.#followLink() : this.#show(undefined));
    addEventListener("hashchange", followUrl, { signal });
    addEventListener("storage", (event) => this.#followOtherTab(event), { signal });
  }

  disconnectedCallback() {
    super.disconnectedCallback();
    playgrounds.delete(this);
    this.#attached?.abort();
  }

  /** Code may print far more often than a frame is drawn. */
  protected async scheduleUpdate() {
    if (this.#runner?.rows.length) await new Promise(requestAnimationFrame);
    super.scheduleUpdate();
  }

  protected render() {
    const [editor, runner] = [this.#editor, this.#runner];
    runner?.chat?.setAttribute("theme", this.theme ?? "");
    runner?.chat?.setAttribute("lang", "en");
    return playgroundView({
      editor,
      runner,
      notice: this.#notice,
      linked: this.#linked,
      run: () => this.#run(),
      reset: () => this.#reset(),
      share: () => this.#share(),
      download: () => download(editor?.text ?? "", "agent.py"),
      closeLink: () => this.#closeLink(),
      dismiss: () => this.#say(undefined),
    });
  }

  get #own() {
    return this.querySelector("pre")?.textContent ?? undefined;
  }

  get #edit() {
    return new Edit(this.#name, this.#linked);
  }

  get #unedited() {
    return this.#linked ?? this.#original;
  }

  /** Without an id, its code names it, so that adding another above it moves no edit. */
  #chooseName() {
    const twins = [...playgrounds].filter((each) => !each.id && each.#own === this.#own);
    return this.id || `${fingerprint(this.#own ?? "")}-${twins.indexOf(this)}`;
  }

  async #open() {
    const site = siteAt(this.getAttribute("src"));
    this.#name = this.#chooseName();
    const own = this.#own;
    const original = own === undefined ? (await site.readManifest()).agentSource : dedent(own);
    if (original === undefined) throw new Error(NO_SOURCE);
    this.#original = original;
    const editor = new Editor(this.#ownText(), this.renderRoot as ShadowRoot, {
      change: () => this.#noteChange(),
      run: () => this.#run(),
    });
    this.#editor = editor;
    this.#runner = new Runner(site, {
      change: () => this.requestUpdate(),
      fault: async (line) => {
        // The output takes some of the editor's room.
        await this.updateComplete;
        if (editor.text === this.#runner?.source) editor.markFault(line);
      },
    });
    await this.#followLink();
    this.#offerIfOriginal();
  }

  /** What it shows with no link. */
  #ownText() {
    return new Edit(this.#name).read() ?? this.#original;
  }

  #isLinkedTo() {
    const link = currentLink();
    if (!link) return false;
    const all = [...playgrounds];
    return this === (all.find((each) => each.#name === link.name) ?? all[0]);
  }

  async #followLink() {
    // Every playground has its name by then.
    await Promise.resolve();
    const link = currentLink();
    if (!link || !this.#editor || !this.#isLinkedTo()) return;
    try {
      const source = await sourceIn(link);
      // The reader's own link, after a reload, is no stranger's.
      if (source !== this.#linked) this.#show(source === this.#ownText() ? undefined : source);
    } catch (error) {
      this.#say({ text: messageOf(error), isError: true });
    }
    await this.updateComplete;
    this.scrollIntoView({ block: "nearest" });
  }

  /** A link's code, or else the page's own, with any edit of it. */
  #show(linked: string | undefined) {
    if (linked === this.#linked) return;
    this.#linked = linked;
    this.#runner?.clear();
    this.#editor?.open(this.#edit.read() ?? this.#unedited);
    this.#say(undefined);
    this.#offerIfOriginal();
  }

  /** Otherwise the next key in this tab would overwrite that one's work. */
  #followOtherTab({ key, newValue }: StorageEvent) {
    if (key !== this.#edit.key) return;
    this.#isFollowing = true;
    this.#editor?.replace(newValue ?? this.#unedited);
    this.#isFollowing = false;
  }

  #closeLink() {
    if (this.#isLinkedTo()) dropLink();
    this.#show(undefined);
  }

  #offerIfOriginal() {
    const isOriginal = this.#linked === undefined && this.#editor?.text === this.#original;
    if (isOriginal && this.#runner?.phase === "waiting") this.#runner.offer(this.#original);
    this.requestUpdate();
  }

  #noteChange() {
    const text = this.#editor?.text ?? "";
    const isKept = this.#isFollowing || this.#edit.write(text === this.#unedited ? null : text);
    // After a reload, the link that the reader made would hide this later edit.
    if (this.#linked === undefined && this.#isLinkedTo()) dropLink();
    if (this.#runner?.phase === "offered") this.#runner.clear();
    this.#say(isKept ? undefined : { text: NOT_KEPT, isError: true });
  }

  #run() {
    if (!this.#editor || !this.#runner) return;
    this.#editor.markFault();
    this.#runner.run(this.#editor.text);
    const { chat } = this.#runner;
    // On a phone the chat is below the editor. An error is shown beside the code, so that stays.
    const reveal = () => chat?.scrollIntoView({ block: "nearest", behavior: "smooth" });
    chat?.addEventListener("py-agent-conversation", reveal, { once: true });
  }

  #reset() {
    const editor = this.#editor;
    if (!editor) return;
    const wasEdited = editor.text !== this.#unedited;
    // It undoes only what is on show, so never an edit that a link is covering.
    if (!wasEdited && this.#linked !== undefined) return this.#closeLink();
    editor.replace(this.#unedited);
    this.#runner?.clear();
    this.#offerIfOriginal();
    if (wasEdited) this.#say({ text: "This is the original code.", undo: () => editor.undo() });
  }

  async #share() {
    const text = this.#editor?.text ?? "";
    try {
      const link = await linkTo(text, playgrounds.size > 1 ? this.#name : undefined);
      history.replaceState(history.state, "", link);
      if (this.#linked !== undefined) {
        this.#linked = text;
        this.#edit.write(null);
      }
      this.#say({ text: "Copy this link.", link });
      // Not every page may use the clipboard.
      const copied = () => this.#say({ text: "Link copied.", link });
      await navigator.clipboard?.writeText(link).then(copied, () => {});
    } catch (error) {
      this.#say({ text: messageOf(error), isError: true });
    }
  }

  #say(notice: Notice | undefined) {
    this.#notice = notice;
    this.requestUpdate();
  }
}
