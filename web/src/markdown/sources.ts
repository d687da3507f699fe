// Keeps a list of sources, as in "[1]: Smith", which CommonMark would hide as link definitions.
import type { MarkdownIt, StateCore, Token } from "markdown-it";

function showSources(state: StateCore) {
  let lines: string[] | undefined;
  state.tokens = state.tokens.flatMap((token): Token[] => {
    const label = String(token.meta?.label);
    const isSource = token.type === "reference_definition" && /^\d+$/.test(label);
    // As in "[this page][1]", where it is a link's address after all.
    if (!isSource || !token.map || state.src.match(`[^\\d\\]]\\]\\[${label}\\]`)) return [token];
    delete state.env.references?.[label];
    lines ??= state.src.split("\n");
    const source = lines.slice(...token.map).join("\n");
    const text = new state.Token("inline", "", 0);
    Object.assign(text, { content: source.slice(source.indexOf("[")), children: [] });
    return [
      new state.Token("paragraph_open", "p", 1),
      text,
      new state.Token("paragraph_close", "p", -1),
    ];
  });
}

export function sourcesPlugin(markdown: MarkdownIt) {
  markdown.core.ruler.before("strip_references", "sources", showSources);
}
