// The fields that a question's schema has, and the answer that a form holds.
import type { FieldProblem, Fields } from "../../state/requests.ts";
import { fieldsOf as enteredIn } from "../controls.ts";

/** As py_agent/schema/forms.py has flattened it. */
export interface Schema {
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  /** What each of those is shown as. */
  enumNames?: unknown[];
  format?: string;
  nullable?: boolean;
  minimum?: number;
  maximum?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  /** Set when it is asked again, because a validator of the author's refused the last answer. */
  refused?: { question: string; problems: FieldProblem[] };
}

export interface Field extends Schema {
  /** Its key in the answer. Null if it is the whole answer. */
  key: string | null;
  /** The name of its input. A checkbox in a list adds its number. */
  name: string;
  isRequired: boolean;
}

export function fieldsOf(schema: Schema): Field[] {
  if (!schema.properties) return [{ ...schema, key: null, name: "field", isRequired: true }];
  return Object.entries(schema.properties).map(([key, field], at) => {
    return {
      ...field,
      key,
      name: `field${at}`,
      isRequired: Boolean(schema.required?.includes(key)),
    };
  });
}

/** Undefined for what is typed. */
export const choicesOf = ({ type, enum: choices }: Schema) =>
  choices ?? (type === "boolean" ? [true, false] : undefined);

/** A checkbox cannot be left unanswered, so it suits only a yes or no that has a default. */
export const isCheckbox = (field: Field) =>
  field.key !== null && field.type === "boolean" && !field.enum && "default" in field;

/** What only the form can tell: a field that was left empty, or that its input cannot read. */
export function problemsIn(schema: Schema, form: HTMLFormElement): FieldProblem[] {
  const entered = enteredIn(form);
  return fieldsOf(schema).flatMap((field) => {
    const input = form.elements.namedItem(field.name);
    const { badInput, typeMismatch } = input instanceof HTMLInputElement ? input.validity : VALID;
    const problem = (kind: string) => [{ field: field.key, kind }];
    if (typeMismatch) return problem(field.format === "email" ? "email" : "url");
    if (badInput) return problem(field.type === "string" ? "format" : "float_type");
    const isEmpty = !field.items && !isCheckbox(field) && !entered[field.name]?.trim();
    return isEmpty && field.isRequired ? problem("missing") : [];
  });
}

/** What may be kept for a reload: all but passwords. */
export function draftOf(schema: Schema, form: HTMLFormElement): Fields {
  const secret = fieldsOf(schema).filter(
    ({ format, items }) => (items?.format ?? format) === "password",
  );
  return { ...enteredIn(form), ...Object.fromEntries(secret.map(({ name }) => [name, undefined])) };
}

const VALID = { badInput: false, typeMismatch: false };

export function answerOf(schema: Schema, form: HTMLFormElement): unknown {
  const entered = enteredIn(form);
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
