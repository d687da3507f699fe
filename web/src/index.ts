// py-agent.js: `load()` and the <py-agent-chat> element.
// First, as what follows may throw in such a browser.
import "./unsupported/element.ts";
import { locateScript, siteAt } from "./client/site.ts";
import { finishCallback, isCallback } from "./oauth/entry.ts";
import { ChatElement } from "./ui/element.ts";

export { load } from "./client/load.ts";

/** On the element's class: the folder of an element that has no `src`. */
const DEFAULT_FOLDER = Symbol.for("py-agent.folder");

locateScript(import.meta.url);
const defined = customElements.get("py-agent-chat");
if (isCallback()) {
  finishCallback();
} else if (!defined) {
  Reflect.set(ChatElement, DEFAULT_FOLDER, siteAt().folder);
  customElements.define("py-agent-chat", ChatElement);
} else if (document.querySelector("py-agent-chat:not([src])")) {
  const [first, own] = [Reflect.get(defined, DEFAULT_FOLDER), siteAt().folder];
  if (first && first !== own) {
    console.warn(
      `py-agent: a chat with no src has the agent in ${first}. For this one, add src="${own}".`,
    );
  }
}
