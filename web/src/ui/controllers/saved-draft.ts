// Hands what was typed, but is not yet in a conversation, from one page to the next.
import { AppStorage } from "../../client/storage.ts";
import { clearUnsent, restoreFiles, restoreUnconfirmed, returnToDraft } from "../actions/draft.ts";
import type { Prompt, SentPrompt } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";

const KINDS = ["draft", "attached", "unconfirmed", "typed"] as const;
type Kind = (typeof KINDS)[number];

const namesOf = ({ files }: Prompt) => files.map((file) => file.name);

/** Restores the draft that is saved under `name`. Returns what saves it, as hiding the page does. */
export function persistDraft(store: ChatStore, name: string, signal: AbortSignal) {
  const { unsentFiles, site } = store.services;
  // The site's id may not be known yet.
  const storage = new AppStorage(site().folder, store.user);
  /** Set while the page is in the back/forward cache: the files that it had attached. */
  let leftWith: File[] | undefined;

  function write(kind: Kind, value: string | null) {
    storage.set("sessionStorage", `${kind}-${name}`, value);
  }

  function take(kind: Kind) {
    const value = storage.get("sessionStorage", `${kind}-${name}`);
    write(kind, null);
    return value;
  }

  function save() {
    const { waiting, draft, lostFiles, unconfirmed, typed } = store.state;
    const texts = [...waiting, draft].map(({ text }) => text).filter(Boolean);
    const attached = [...lostFiles, ...[...waiting, draft].flatMap(namesOf)];
    const sent = unconfirmed.map((prompt): SentPrompt => {
      return { ...prompt, files: [], lostFiles: [...prompt.lostFiles, ...namesOf(prompt)] };
    });
    write("draft", texts.join("\n\n") || null);
    write("attached", attached.length ? JSON.stringify([unsentFiles.key, attached]) : null);
    write("unconfirmed", sent.length ? JSON.stringify(sent) : null);
    const isTyping = Object.values(typed).some((texts = {}) => Object.values(texts).some(Boolean));
    write("typed", isTyping ? JSON.stringify(typed) : null);
  }

  async function restore(inMemory: File[]) {
    const [text, attached, unconfirmed, typed] = KINDS.map(take);
    if (typed) store.update({ typed: { ...JSON.parse(typed), ...store.state.typed } });
    if (text && !store.state.draft.text) returnToDraft(store, { text, files: [] });
    if (unconfirmed) restoreUnconfirmed(store, JSON.parse(unconfirmed));
    if (!attached) return;
    const [key, wanted]: [number, string[]] = JSON.parse(attached);
    const kept = await unsentFiles.take(key);
    const isMissing = (name: string) => wanted.includes(name) && !kept.some((f) => f.name === name);
    restoreFiles(store, wanted, [...kept, ...inMemory.filter(({ name }) => isMissing(name))]);
  }

  function onPageHide({ persisted }: PageTransitionEvent) {
    save();
    if (!persisted) return;
    leftWith = [...store.state.waiting, store.state.draft].flatMap(({ files }) => files);
    clearUnsent(store);
  }

  function onPageShow() {
    if (leftWith) restore(leftWith);
    leftWith = undefined;
  }

  // A phone discards a hidden tab with no `pagehide`.
  function onVisibilityChange() {
    if (leftWith) return;
    if (document.hidden) save();
    else for (const kind of KINDS) write(kind, null);
  }

  addEventListener("pagehide", onPageHide, { signal });
  addEventListener("pageshow", onPageShow, { signal });
  document.addEventListener("visibilitychange", onVisibilityChange, { signal });
  restore([]).then(() => unsentFiles.deleteExpired());
  return save;
}
