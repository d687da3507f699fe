// Actions for what the page sets on the element.
import type { GetApiKey, PageTool } from "../../api.ts";
import type { ChatStore } from "../state/store.ts";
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
