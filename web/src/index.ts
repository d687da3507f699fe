// py-agent.js: `load()` and the <py-agent-chat> element.
import { locateSite } from "./client/site.ts";
import { ChatElement } from "./ui/element.ts";

export { load } from "./client/load.ts";

locateSite(import.meta.url);
if (!customElements.get("py-agent-chat")) customElements.define("py-agent-chat", ChatElement);
