// Adds the conversion of TeX into MathML to the worker.
import temml from "temml";
import type { Branch, Tree } from "../protocol.ts";

/** The nodes that Temml builds before it writes markup. One with no `type` is not MathML. */
interface TemmlNode {
  text?: string;
  type?: string;
  attributes?: Record<string, unknown>;
  classes?: string[];
  style?: Record<string, string>;
  children?: TemmlNode[];
}

/** The longest space or rule, in em and in points. */
const MAX_SIZE: [number, number] = [20, 200];

const hyphenated = (name: string) => name.replace(/[A-Z]/g, "-$&").toLowerCase();

function treesOf({ text, type, attributes, classes, style, children }: TemmlNode): Tree[] {
  if (text !== undefined) return [text];
  const inner = (children ?? []).flatMap(treesOf);
  const all = {
    ...attributes,
    class: classes?.join(" "),
    style: Object.entries(style ?? {})
      .map(([name, value]) => `${hyphenated(name)}:${value}`)
      .join(";"),
  };
  if (!type && !all.class) return inner;
  const given = Object.entries(all).filter(([, value]) => value !== undefined && value !== "");
  const asText = given.map(([name, value]) => [name, String(value)]);
  return [[type ?? "span", Object.fromEntries(asText), inner]];
}

function maths(tex: string, displayMode: boolean) {
  try {
    const options = { displayMode, throwOnError: true, maxSize: MAX_SIZE, wrap: "tex" as const };
    // A model means "per cent". TeX would drop the rest of the line, as a comment.
    const escaped = tex.replace(/\\.|%/gs, (found) => (found === "%" ? "\\%" : found));
    const root: TemmlNode = temml.__renderToMathMLTree(escaped, options);
    return root.type === "math" ? (treesOf(root)[0] as Branch) : undefined;
  } catch {
    return undefined;
  }
}

globalThis.extras = { ...globalThis.extras, maths };
