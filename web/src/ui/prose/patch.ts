// Makes nodes match a tree, in small steps. What already matches stays, and so does its selection.
import type { Tree } from "../../markdown/protocol.ts";
import { elementFor, isLeaf, keyOf, type MarkdownHost } from "./elements.ts";

/** Each step yields its cost: about how many characters take as long to lay out. */
export type Steps = Generator<number, void>;

const ELEMENT_COST = 12;
const CHECK_COST = 1;
/** A long text is added this many characters at a time. */
const TEXT_PIECE = 2000;

const keys = new WeakMap<Node, string>();

/** Draws the tree in `node`, or in its place. With no node, it is added at the parent's end. */
export function* patch(parent: Element, node: Node | null, tree: Tree, host: MarkdownHost): Steps {
  const place = <T extends Node>(made: T) => {
    if (node) parent.replaceChild(made, node);
    else parent.append(made);
    return made;
  };
  if (typeof tree === "string") {
    yield* patchText(node instanceof Text ? node : place(new Text()), tree);
    return;
  }
  const key = keyOf(tree, host);
  const isKept = node instanceof Element && keys.get(node) === key;
  const element = isKept ? node : place(elementFor(tree, host));
  keys.set(element, key);
  yield isKept ? CHECK_COST : ELEMENT_COST;
  if (isLeaf(tree)) return;

  let child = element.firstChild;
  for (const each of tree[2]) {
    const next = child?.nextSibling ?? null;
    yield* patch(element, child, each, host);
    child = next;
  }
  while (element.childNodes.length > tree[2].length) element.lastChild?.remove();
}

function* patchText(node: Text, text: string): Steps {
  if (!text.startsWith(node.data)) node.data = "";
  while (node.length < text.length) {
    const piece = text.slice(node.length, node.length + TEXT_PIECE);
    node.appendData(piece);
    yield piece.length;
  }
}
