// Turns what the visitor has entered in a question's form into its answer.
import type { Fields } from "../state/requests.ts";
import { choicesOf, type Field, fieldsOf, isCheckbox, type Schema } from "./schema.ts";

export function answerOf(schema: Schema, entered: Fields): unknown {
  const values = fieldsOf(schema).map((field) => [field.key, read(field, entered)]);
  return schema.properties ? Object.fromEntries(values) : values[0]?.[1];
}

/** Undefined leaves the field out, so that its default holds. */
function read(field: Field, entered: Fields) {
  const text = entered[field.name]?.trim() ?? "";
  if (isCheckbox(field)) return Boolean(text);
  const mayBeLeftOut = !field.isRequired && !field.default;
  if (field.items) {
    const list = readList(field.name, field.items, entered);
    return list.length || !mayBeLeftOut ? list : undefined;
  }
  const choices = choicesOf(field);
  if (text) return choices ? choices[Number(text)] : parse(text, field);
  if (field.nullable) return null;
  // The visitor has emptied a default.
  return field.type === "string" && !choices && !field.format && !mayBeLeftOut ? "" : undefined;
}

function readList(name: string, item: Schema, entered: Fields) {
  if (item.enum) return item.enum.filter((_, at) => entered[`${name}.${at}`]);
  const lines = (entered[name] ?? "").split("\n").map((line) => line.trim());
  return lines.filter(Boolean).map((line) => parse(line, { type: item.type }));
}

/** What cannot be read stays text, and Python then says what is wrong with it. */
function parse(text: string, { type, format }: Schema) {
  if (format === "date-time") return new Date(text).toJSON() ?? text;
  if (format === "time" && text.length === 5) return `${text}:00`;
  if (type === "string") return text;
  if (type === "boolean") return /^(yes|no|true|false)$/i.test(text) ? /^[yt]/i.test(text) : text;
  const number = Number(text);
  const isExact = type === "integer" ? Number.isSafeInteger(number) : Number.isFinite(number);
  return isExact ? number : text;
}
