// Makes nodes match a tree, in small steps. What already matches stays, and so does its selection.
import type { Tree } from "../../markdown/protocol.ts";
import { elementFor, isLeaf, keyOf, type MarkdownHost } from "./elements.ts";

/** Each step yields its cost: about how many characters take as long to lay out. */
export type Steps = Generator<number, void>;

const ELEMENT_COST = 12;
const CHECK_COST = 1;
/** A long text is several nodes, as Chromium takes long to add to a long one. */
const TEXT_PIECE = /.{1,2000}/gsu;

const keys = new WeakMap<Node, string>();

/** Makes the parent's children match the trees. */
export function* patch(parent: Element, trees: Tree[], host: MarkdownHost): Steps {
  const children = trees.flatMap(inPieces);
  let child = parent.firstChild;
  for (const tree of children) {
    const next = child?.nextSibling ?? null;
    yield* patchNode(parent, child, tree, host);
    child = next;
  }
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/** Draws the tree in `node`, or in its place. With no node, it is added at the parent's end. */
function* patchNode(parent: Element, node: Node | null, tree: Tree, host: MarkdownHost): Steps {
  const place = <T extends Node>(made: T) => {
    if (node) parent.replaceChild(made, node);
    else parent.append(made);
    return made;
  };
  if (typeof tree === "string") {
    yield patchText(node instanceof Text ? node : place(new Text()), tree);
    return;
  }
  const key = keyOf(tree, host);
  const isKept = node instanceof Element && keys.get(node) === key;
  const element = isKept ? node : place(elementFor(tree, host));
  keys.set(element, key);
  yield isKept ? CHECK_COST : ELEMENT_COST;
  if (!isLeaf(tree)) yield* patch(element, tree[2], host);
}

const inPieces = (tree: Tree): Tree[] =>
  typeof tree === "string" ? (tree.match(TEXT_PIECE) ?? []) : [tree];

/** Returns how many characters it added. */
function patchText(node: Text, text: string) {
  if (!text.startsWith(node.data)) node.data = "";
  const added = text.slice(node.length);
  if (added) node.appendData(added);
  return added.length;
}
