// py-agent.js: `load()` and the <py-agent-chat> element.
import { locateSite } from "./client/site.ts";

export { load } from "./client/load.ts";

locateSite(import.meta.url);
