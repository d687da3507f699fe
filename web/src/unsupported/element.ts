// In a browser that cannot run py-agent, <py-agent-chat> is a plain message instead.
import { whyUnsupported } from "./features.ts";

const reason = whyUnsupported();
const BOX = "font:14px/1.4 system-ui,sans-serif;margin:0;padding:12px 16px";
const CORNER =
  "position:fixed;right:16px;bottom:16px;z-index:1000;max-width:260px;border:1px solid #888;border-radius:8px;background:#fff;color:#222";

class UnsupportedElement extends HTMLElement {
  send() {}

  connectedCallback() {
    if (this.shadowRoot) return;
    // A bubble is folded away, so that it does not cover the page.
    const isBubble = this.getAttribute("mode") === "bubble";
    const box = document.createElement(isBubble ? "details" : "p");
    box.setAttribute("part", "error");
    box.style.cssText = isBubble ? `${BOX};${CORNER}` : BOX;
    if (isBubble) box.append(withText("summary", "Chat unavailable"));
    box.append(withText("span", reason));
    this.attachShadow({ mode: "open" }).append(box);
  }
}

function withText(tag: string, textContent?: string) {
  return Object.assign(document.createElement(tag), { textContent });
}

if (reason && !customElements.get("py-agent-chat")) {
  customElements.define("py-agent-chat", UnsupportedElement);
}
