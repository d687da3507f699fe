// Downloads the chunks that draw Markdown, once for all the chats on a page.
import { importChunk } from "../../client/chunks.ts";
import type { Site } from "../../client/site.ts";
import type { MarkdownHost } from "./elements.ts";
import type { Markdown } from "./markdown.ts";

/** Set once the chunk has come. */
export let newMarkdown: ((host: MarkdownHost, wake: () => void) => Markdown) | undefined;
let fetching: Promise<unknown> | undefined;
let sheets: [markdown: CSSStyleSheet, maths: CSSStyleSheet] | undefined;

/** The styles for rendered Markdown, which are empty until their chunks have come. */
export const proseStyles = () => (sheets ??= [new CSSStyleSheet(), new CSSStyleSheet()]);

const extrasOf = (site: Site) => ({
  highlight: () => importChunk(() => import("./highlight-chunk.ts"), site),
  entities: () => importChunk(() => import("./entities-chunk.ts"), site),
  async maths() {
    const module = await importChunk(() => import("./maths-chunk.ts"), site);
    proseStyles()[1].replaceSync(module.styles);
    return module;
  },
});

/** Never rejects. After a failure, the next call tries again. */
export function fetchMarkdown(site: Site, root: ParentNode, host: MarkdownHost) {
  fetching ??= importChunk(() => import("./markdown-chunk.ts"), site).then(
    ({ styles, Markdown, Parser, warmUp }) => {
      proseStyles()[0].replaceSync(styles);
      const parser = new Parser(extrasOf(site));
      newMarkdown = (host, wake) => new Markdown(parser, host, wake);
      warmUp(root.firstElementChild ?? root, parser, host).catch(console.warn);
    },
    (error) => {
      fetching = undefined;
      console.warn("py-agent: replies are shown as plain text.", error);
    },
  );
  return fetching;
}
