// playground.js: the <py-agent-playground> element. py-agent.js has run before it.
import { locateScript } from "../client/site.ts";
import { make } from "../dom.ts";
import { whyUnsupported } from "../unsupported/features.ts";
import { PlaygroundElement } from "./element.ts";

const reason = whyUnsupported();

/** Leaves the source on show. */
class UnsupportedElement extends HTMLElement {
  constructor() {
    super();
    this.attachShadow({ mode: "open" }).append(make("slot"), make("p", {}, reason ?? ""));
  }
}

locateScript(import.meta.url);
if (!customElements.get("py-agent-playground")) {
  customElements.define("py-agent-playground", reason ? UnsupportedElement : PlaygroundElement);
}
