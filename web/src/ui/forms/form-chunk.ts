// A question's form. It loads on first use, and so shares no code with py-agent.js.
// All that a schema says is shown as text.
import type { Fields } from "../state/requests.ts";
import type { Say } from "../words.ts";

/** As py_agent/schema/forms.py has flattened it. */
interface Schema {
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  format?: string;
  nullable?: boolean;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

interface Field extends Schema {
  /** Its key in the answer. Undefined if it is the whole answer. */
  key?: string;
  /** The name of its input. A checkbox in a list adds its number. */
  name: string;
  isRequired: boolean;
}

function fieldsOf(schema: Schema): Field[] {
  if (!schema.properties) return [{ ...schema, name: "field", isRequired: true }];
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
const choicesOf = ({ type, enum: choices }: Schema) =>
  choices ?? (type === "boolean" ? [true, false] : undefined);

/** A checkbox cannot be left unanswered, so it suits only a yes or no that has a default. */
const isCheckbox = (field: Field) =>
  field.key !== undefined && field.type === "boolean" && !field.enum && "default" in field;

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

/** More choices than this go in a drop-down list. */
const MOST_RADIO_BUTTONS = 8;

const INPUT_TYPES: Record<string, string> = {
  email: "email",
  uri: "url",
  password: "password",
  date: "date",
  time: "time",
  "date-time": "datetime-local",
};

type Attributes = Record<string, unknown>;

function make(tag: string, attributes: Attributes, ...children: (Node | string)[]) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== null && value !== false)
      element.setAttribute(name, String(value));
  }
  element.append(...children);
  return element;
}

/** `questionId` is the id of the element that has the question, which names a lone field. */
export function fieldsFor(schema: Schema, questionId: string, say: Say): HTMLElement[] {
  const elements = fieldsOf(schema).map((field) => fieldFor(field, questionId, say));
  const first = (selector: string) => elements[0]?.querySelector(selector);
  (first("input:checked") ?? first("input,select,textarea"))?.toggleAttribute("data-takes-focus");
  return elements;
}

function fieldFor(field: Field, questionId: string, say: Say) {
  const id = `${questionId}-${field.name}`;
  const isTypedList = field.items && !field.items.enum;
  const hint = [field.description, isTypedList && say("onePerLine")].filter(Boolean).join(" ");
  const hints = hint ? [make("small", { id: `${id}-hint` }, isolated(hint))] : [];
  const label = labelOf(field, say);
  const names = {
    "aria-labelledby": label ? undefined : questionId,
    "aria-describedby": hint ? `${id}-hint` : undefined,
  };
  if (isCheckbox(field)) {
    const box = { ...names, type: "checkbox", name: field.name, checked: field.default === true };
    return make("div", { class: "field" }, labelled(box, label), ...hints);
  }
  const options = optionsFor(field, say);
  if (options) {
    const legend = label ? [make("legend", {}, isolated(label))] : [];
    return make("fieldset", { ...names, class: "field" }, ...legend, ...hints, ...options);
  }
  const heading = label ? [make("label", { class: "name", for: id }, isolated(label))] : [];
  const input = inputFor(field, { ...names, id, name: field.name, dir: "auto" }, say);
  return make("div", { class: "field" }, ...heading, ...hints, input);
}

function labelOf(field: Field, say: Say) {
  if (field.key === undefined) return "";
  const words = field.key.replaceAll("_", " ");
  const label = String(field.title ?? words.charAt(0).toUpperCase() + words.slice(1));
  return field.isRequired || "default" in field ? label : `${label} ${say("optional")}`;
}

const isolated = (text: string) => make("bdi", {}, text);

const labelled = (input: Attributes, text: string) =>
  make("label", {}, make("input", input), isolated(text));

const textOf = (choice: unknown, say: Say) =>
  typeof choice === "boolean" ? say(choice ? "yes" : "no") : String(choice);

/** Checkboxes or radio buttons, if the field is of that kind. */
function optionsFor(field: Field, say: Say) {
  const { name, items, isRequired: required } = field;
  const chosen = [field.default].flat();
  if (items) {
    return items.enum?.map((choice, at) => {
      const box = { type: "checkbox", name: `${name}.${at}`, checked: chosen.includes(choice) };
      return labelled(box, textOf(choice, say));
    });
  }
  const choices = choicesOf(field);
  // A radio button cannot be cleared.
  if (!choices || choices.length > MOST_RADIO_BUTTONS || field.nullable) return undefined;
  return choices.map((choice, value) => {
    const radio = { type: "radio", name, value, required, checked: chosen.includes(choice) };
    return labelled(radio, textOf(choice, say));
  });
}

function inputFor(field: Field, attributes: Attributes, say: Say) {
  const { type, format = "", default: value, isRequired: required } = field;
  if (field.items) return make("textarea", { ...attributes, rows: 3 }, [value].flat().join("\n"));
  const choices = choicesOf(field);
  if (choices) {
    const options = choices.map((choice, at) =>
      make("option", { value: at, selected: choice === value }, textOf(choice, say)),
    );
    return make("select", { ...attributes, required }, make("option", { value: "" }), ...options);
  }
  const limits =
    type === "string"
      ? {
          type: INPUT_TYPES[format] ?? "text",
          pattern: required ? ".*\\S.*" : undefined,
          minlength: field.minLength,
          maxlength: field.maxLength,
        }
      : {
          type: "number",
          step: type === "integer" ? 1 : "any",
          min: field.minimum,
          max: field.maximum,
        };
  const shown = format === "date-time" && value ? inLocalTime(String(value)) : value;
  return make("input", { ...attributes, ...limits, value: shown, required, autocomplete: "off" });
}

/** As its input wants it: with no zone. */
function inLocalTime(text: string) {
  const time = new Date(text);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16);
}
