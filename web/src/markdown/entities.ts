// Stands in for the package `entities` in markdown-it, as its table is half of the parser's size.
import { extra } from "./extras.ts";

const COMMON: Record<string, string> = {
  "&amp;": "&",
  "&lt;": "<",
  "&gt;": ">",
  "&quot;": '"',
  "&nbsp;": "\u00a0",
};

export function decodeHTMLStrict(entity: string) {
  return COMMON[entity] ?? extra("entities")?.(entity) ?? entity;
}
