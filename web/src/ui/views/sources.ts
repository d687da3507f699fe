// The pages that an answer used, under its text.
import { html, nothing } from "lit";
import type { TextItem } from "../state/items.ts";
import type { View } from "./view.ts";

export function sourceList({ say }: View, { sources }: TextItem) {
  if (!sources?.length) return nothing;
  const links = sources.map(({ url, title, heading }) => {
    const place = heading ? html` <span class="quiet">› ${heading}</span>` : nothing;
    return html`<li><a part="source" dir="auto" href=${url}>${title}${place}</a></li>`;
  });
  return html`<div class="sources" part="sources"><small>${say("sources")}</small><ul>${links}</ul></div>`;
}
