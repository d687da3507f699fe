// py-agent.js: `load()` and the <py-agent-chat> element.
// First, as what follows may throw in such a browser.
import "./unsupported/element.ts";
import { locateSite } from "./client/site.ts";
import { isCallback, loadOAuth } from "./oauth/entry.ts";
import { ChatElement } from "./ui/element.ts";

export { load } from "./client/load.ts";

locateSite(import.meta.url);
if (isCallback()) loadOAuth().then((oauth) => oauth.deliverResponse());
else if (!customElements.get("py-agent-chat")) customElements.define("py-agent-chat", ChatElement);
