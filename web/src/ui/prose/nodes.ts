// Turns Markdown tokens into nodes that can run no script and fetch nothing unasked.
import DOMPurify from "dompurify";
import { Marked, type Token } from "marked";
import type { Say } from "../words.ts";

/** What rendered text may ask of the chat around it. */
export interface MarkdownHost {
  say: Say;
  copy(text: string, button: HTMLElement): void;
  /** One of the conversation's files, if the path names one. */
  file(path: string): { url(): Promise<string>; download(): void } | undefined;
}

const escaped = (text: string) => text.replace(/[&<>"]/g, (c) => `&#${c.charCodeAt(0)};`);

export const marked = new Marked({
  breaks: true,
  renderer: {
    html: ({ text, block }) => {
      if (/^<br\s*\/?>$/i.test(text)) return "<br>";
      return block ? `<p class="plain">${escaped(text.trim())}</p>` : escaped(text);
    },
    // After a tag such as <code>, marked would let the text through as it is.
    text: (token) => ("escaped" in token && token.escaped ? escaped(token.text) : false),
    image: ({ href, text }) => `<span data-image="${escaped(href)}">${escaped(text)}</span>`,
    checkbox: ({ checked }) => `<span class="box">${checked ? "☑" : "☐"}</span>`,
  },
});

const TAGS =
  "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre span strong table tbody td th thead tr ul";

const sanitise = (html: string) =>
  DOMPurify.sanitize(html, {
    ALLOWED_TAGS: TAGS.split(" "),
    ALLOWED_ATTR: ["align", "class", "href", "start", "title"],
    // Models link to their files as `sandbox:`. `prepareLink` decides which schemes stay.
    ALLOW_UNKNOWN_PROTOCOLS: true,
    RETURN_DOM_FRAGMENT: true,
  }) ?? new DocumentFragment();

function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function toNodes(tokens: Token[], host: MarkdownHost): DocumentFragment {
  const nodes = sanitise(marked.parser(tokens));
  for (const block of nodes.children) block.setAttribute("dir", "auto");
  // Whatever level the model chose, its headings come under the chat's own.
  for (const heading of nodes.querySelectorAll("h1,h2,h3,h4,h5,h6")) heading.ariaLevel = "3";
  for (const link of nodes.querySelectorAll("a")) prepareLink(link, host);
  for (const pre of nodes.querySelectorAll("pre")) prepareCode(pre, host);
  for (const span of nodes.querySelectorAll<HTMLElement>("[data-image]")) prepareImage(span, host);
  for (const table of nodes.querySelectorAll("table")) {
    const frame = make("div", { className: "table", tabIndex: 0, dir: "auto" });
    table.removeAttribute("dir");
    table.replaceWith(frame);
    frame.append(table);
  }
  return nodes;
}

function prepareLink(link: HTMLAnchorElement, host: MarkdownHost) {
  const file = host.file(link.getAttribute("href") ?? "");
  if (file) {
    const onclick = file.download;
    link.replaceWith(make("button", { className: "link", onclick }, ...link.childNodes));
  } else if (/^(https?|mailto|tel):$/.test(link.protocol)) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
  } else link.replaceWith(...link.childNodes);
}

function prepareImage(span: HTMLElement, { say, file }: MarkdownHost) {
  const source = span.dataset.image ?? "";
  const alt = span.textContent ?? "";
  const image = (src: string) => make("img", { alt, referrerPolicy: "no-referrer", src });
  const own = file(source);
  const { protocol, host, href } = make("a", { href: source });
  if (own) own.url().then((url) => span.replaceWith(image(url)), console.warn);
  else if (/^data:image\//.test(source)) span.replaceWith(image(source));
  else if (/^https?:$/.test(protocol)) {
    const label = say("loadImage", { host }) + (alt && `: ${alt}`);
    const button = make("button", { className: "button", title: href }, label);
    button.onclick = (event) => {
      event.preventDefault();
      button.replaceWith(image(href));
    };
    span.replaceWith(button);
  }
}

type Highlighter = typeof import("./highlight.ts");

let importHighlighter: () => Promise<Highlighter>;
let highlighter: Highlighter | undefined;
let fetching: Promise<unknown> | undefined;
/** The languages that have been used, and whose grammars are therefore compiled. */
const compiled = new Set<string>();

/** From py-agent.js. Code that this chunk shared with it would become a third script to wait for. */
export function setHighlighterSource(source: typeof importHighlighter) {
  importHighlighter = source;
}

export function fetchHighlighter() {
  fetching ??= importHighlighter().then((module) => (highlighter = module), console.warn);
  return fetching;
}

/** HTML, if the highlighter has come and knows the language. */
export function highlighted(code: string, language: string) {
  if (highlighter) compiled.add(language);
  return highlighter?.highlight(code, language);
}

function prepareCode(pre: HTMLPreElement, { say, copy }: MarkdownHost) {
  const code = pre.firstElementChild as HTMLElement;
  const language = code.className.replace("language-", "");
  const button = make("button", {}, say("copy"));
  button.onclick = () => copy(pre.textContent?.replace(/\n$/, "") ?? "", button);
  const bar = make("div", { className: "bar" }, make("span", {}, language), button);
  const frame = make("div", { className: "code", dir: "ltr" }, bar);
  frame.part.add("code");
  pre.replaceWith(frame);
  frame.append(Object.assign(pre, { tabIndex: 0, dir: "ltr" }));
  if (!language) return;
  const colour = () => {
    const html = highlighted(code.textContent ?? "", language);
    if (html) code.replaceChildren(sanitise(`<span>${html}</span>`));
  };
  if (compiled.has(language)) return colour();
  // Each in a task of its own, as a long history may have many waiting.
  fetchHighlighter().then(() => setTimeout(() => code.isConnected && colour()));
}
