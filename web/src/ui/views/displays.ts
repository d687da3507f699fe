// What a call's code showed with `display()`, and the HTML files that it saved.
import { html } from "lit";
import { guard } from "lit/directives/guard.js";
import { until } from "lit/directives/until.js";
import { importChunk } from "../../client/chunks.ts";
import type { Site } from "../../client/site.ts";
import { prose } from "../prose/prose.ts";
import type { Display } from "../state/items.ts";
import type { View } from "./view.ts";

export function display({ markdown, say, store }: View, { type, text }: Display) {
  if (type === "markdown") return html`<div part="display">${prose(text, true, markdown)}</div>`;
  // It may be larger than its box, and must then scroll by keyboard too.
  return html`<div class="display prose table" part="display" role="group" aria-label=${say("output")} tabindex="0">${guard([text], () => until(elementsOf(text, store.services.site()), ""))}</div>`;
}

async function elementsOf(text: string, site: Site) {
  try {
    return (await importChunk(() => import("../prose/html-chunk.ts"), site)).sanitised(text);
  } catch (error) {
    return (error as Error).message;
  }
}
