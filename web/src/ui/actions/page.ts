// Actions for what the page sets on the element.
import type { Context, Conversation, GetApiKey, PageTool, Renderer } from "../../api.ts";
import { contextAsJson } from "../../client/python.ts";
import type { ChatStore } from "../state/store.ts";
import { builtInCards, teamCards } from "../tools/built-in.ts";
import { cardRegistry, pageCards } from "../tools/registry.ts";
import { type Words, withoutDefaults } from "../words.ts";

export function setTools(store: ChatStore, tools: PageTool[]) {
  store.update({ tools });
  if (store.state.runtime) store.state.runtime.tools = tools;
}

export function setGetApiKey(store: ChatStore, getApiKey: GetApiKey | null) {
  store.update({ getApiKey });
}

export function setWords(store: ChatStore, words: Words) {
  store.update({ words: withoutDefaults(words) });
}

export function setContext(store: ChatStore, context: Context) {
  if (typeof context !== "function") contextAsJson(context);
  store.update({ context });
  const { conversation } = store.state;
  if (!conversation) return;
  // For a call that comes before the next turn. It fails only if the conversation has closed.
  if (typeof context !== "function") conversation.setContext(context).catch(() => {});
  if (context !== null) watchContext(store, conversation);
}

/** Even JSON is read before each turn, as the page may change it in place. */
export function watchContext(store: ChatStore, conversation: Conversation) {
  const read = () => {
    const { context } = store.state;
    return typeof context === "function" ? context() : context;
  };
  conversation.setContext(read).catch(() => {});
}

export function setRenderers(store: ChatStore, renderers: Record<string, Renderer>) {
  store.update({ renderers });
  registerCards(store);
}

export function registerCards(store: ChatStore) {
  const { team, renderers } = store.state;
  store.update({
    cardFor: cardRegistry(builtInCards, teamCards(team?.tools ?? []), pageCards(renderers)),
  });
}
