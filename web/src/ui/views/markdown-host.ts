// Connects the buttons, links and images inside rendered Markdown to the store's actions.
import { downloadFile, findLinkedFile, readImage } from "../actions/files.ts";
import type { ProseHost, RenderQueue } from "../prose/prose.ts";
import type { ChatStore } from "../state/store.ts";
import { translator } from "../words.ts";
import { copyFrom } from "./controls.ts";

export function markdownHost(store: ChatStore, queue: RenderQueue): ProseHost {
  return {
    queue,
    say: (word, values) => translator(store.state.words)(word, values),
    copy: (text, button) => copyFrom(button, store, text),
    file(link) {
      const path = findLinkedFile(store, link);
      if (!path) return undefined;
      return { path, url: () => readImage(store, path), download: () => downloadFile(store, path) };
    },
  };
}
