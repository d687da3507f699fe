// A question's fields. All that a schema says is shown as text.
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import type { FieldProblem, Fields } from "../../state/requests.ts";
import type { Say, Word } from "../../words.ts";
import type { View } from "../view.ts";
import { choicesOf, type Field, fieldsOf, isCheckbox, type Schema } from "./form-schema.ts";

interface Form {
  schema: Schema;
  /** The id of the element that has the question, which names a lone field. */
  questionId: string;
  problems: FieldProblem[];
  /** What the visitor had entered, which takes the place of the defaults. */
  entered?: Fields;
  changed(key: string | null, form: HTMLFormElement): void;
}

/** What every control of one field has. */
interface Control {
  id: string;
  labelledBy: unknown;
  describedBy: string;
  isInvalid: boolean;
  isFirst: boolean;
  entered?: Fields;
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

const WORDS: Record<string, Word> = {
  missing: "fieldMissing",
  email: "fieldEmail",
  url: "fieldLink",
  int_type: "fieldWholeNumber",
  float_type: "fieldNumber",
  greater_than: "fieldAbove",
  greater_than_equal: "fieldAtLeast",
  less_than: "fieldBelow",
  less_than_equal: "fieldAtMost",
  multiple_of: "fieldMultiple",
  string_too_short: "fieldTooShort",
  string_too_long: "fieldTooLong",
  too_short: "fieldTooFew",
  too_long: "fieldTooMany",
  repeated: "fieldRepeated",
};

export function formFields(view: View, form: Form) {
  const fields = fieldsOf(form.schema);
  const general = form.problems.find(({ field }) => !fields.some(({ key }) => key === field));
  // A form that is asked again starts at the field that was refused.
  const refused = [form.schema.refused?.problems ?? []].flat().map(({ field }) => field);
  const first = fields.find(({ key }) => refused.includes(key)) ?? fields[0];
  return html`${when(general, (problem) => problemView(view, problem))}
    ${fields.map((field) => fieldView(view, form, field, field === first))}`;
}

function problemView({ say, formats }: View, { kind, limit, message }: FieldProblem, id?: string) {
  // Only a validator of the author's has a message that was written for the visitor.
  const isAuthors = kind === "value_error" || kind === "assertion_error";
  const values = { limit: formats.number(limit ?? 0, { maximumFractionDigits: 15 }) };
  const text = isAuthors ? message : say(WORDS[kind] ?? "fieldInvalid", values);
  return html`<p class="error plain" part="field-error" id=${id ?? nothing} role="alert" dir="auto">${text}</p>`;
}

function fieldView(view: View, form: Form, field: Field, isFirst: boolean) {
  const { say } = view;
  const id = `${form.questionId}-${field.name}`;
  const isTypedList = field.items && !field.items.enum;
  const hint = [field.description, isTypedList && say("onePerLine")].filter(Boolean).join(" ");
  const hints = when(hint, () => html`<small id="${id}-hint"><bdi>${hint}</bdi></small>`);
  const problem = form.problems.find((each) => each.field === field.key);
  const error = when(problem, (problem) => problemView(view, problem, `${id}-error`));
  const onInput = ({ target }: { target: { form: HTMLFormElement } }) =>
    form.changed(field.key, target.form);
  const label = labelOf(field, say);
  const control: Control = {
    id,
    labelledBy: label ? nothing : form.questionId,
    describedBy: `${id}-hint ${id}-error`,
    isInvalid: Boolean(problem),
    isFirst,
    entered: form.entered,
  };
  if (isCheckbox(field)) {
    const box = { type: "checkbox", name: field.name, value: "on", text: label };
    return html`<div class="field" @input=${onInput}>${option(control, box, field.default === true, isFirst)}${hints}${error}</div>`;
  }
  const options = optionsFor(field, control, say);
  if (options) {
    return html`<fieldset class="field" aria-labelledby=${control.labelledBy} aria-describedby=${control.describedBy} @input=${onInput}>
      ${when(label, () => html`<legend><bdi>${label}</bdi></legend>`)}${hints}${options}${error}
    </fieldset>`;
  }
  return html`<div class="field" @input=${onInput}>
    ${when(label, () => html`<label class="name" for=${id}><bdi>${label}</bdi></label>`)}${hints}${inputFor(field, control, say)}${error}
  </div>`;
}

function labelOf(field: Field, say: Say) {
  if (field.key === null) return "";
  const words = field.key.replaceAll("_", " ");
  const label = String(field.title ?? words.charAt(0).toUpperCase() + words.slice(1));
  return field.isRequired || "default" in field ? label : `${label} ${say("optional")}`;
}

const textOf = (choice: unknown, say: Say) =>
  typeof choice === "boolean" ? say(choice ? "yes" : "no") : String(choice);

function option(
  { isInvalid, describedBy, entered }: Control,
  { type, name, value, text }: Record<"type" | "name" | "value" | "text", string>,
  isDefault: boolean,
  takesFocus: boolean,
) {
  const isChecked = entered ? entered[name] === value : isDefault;
  return html`<label><input type=${type} name=${name} value=${value} ?checked=${isChecked} ?data-takes-focus=${takesFocus}
    aria-invalid=${isInvalid} aria-describedby=${describedBy}><bdi>${text}</bdi></label>`;
}

/** Checkboxes or radio buttons, if the field is of that kind. */
function optionsFor(field: Field, control: Control, say: Say) {
  const { name, items } = field;
  const choices = items ? items.enum : choicesOf(field);
  // A radio button cannot be cleared.
  if (!choices || (!items && (choices.length > MOST_RADIO_BUTTONS || field.nullable))) return;
  const chosen = [field.default].flat();
  const firstChosen = choices.findIndex((choice) => chosen.includes(choice));
  return choices.map((choice, at) => {
    const kind = items ? { type: "checkbox", name: `${name}.${at}` } : { type: "radio", name };
    const takesFocus = control.isFirst && at === Math.max(0, firstChosen);
    const input = {
      ...kind,
      value: String(at),
      text: textOf((items ?? field).enumNames?.[at] ?? choice, say),
    };
    return option(control, input, chosen.includes(choice), takesFocus);
  });
}

function inputFor(field: Field, control: Control, say: Say) {
  const { id, labelledBy, describedBy, isInvalid, isFirst, entered } = control;
  const { name, type, format = "", default: value, isRequired } = field;
  if (field.items) {
    return html`<textarea id=${id} name=${name} dir="auto" rows="3" .defaultValue=${entered?.[name] ?? [value].flat().join("\n")} ?data-takes-focus=${isFirst}
      aria-labelledby=${labelledBy} aria-describedby=${describedBy} aria-invalid=${isInvalid}></textarea>`;
  }
  const choices = choicesOf(field);
  if (choices) {
    const options = choices.map(
      (choice, at) =>
        html`<option value=${at} ?selected=${entered ? entered[name] === String(at) : choice === value}>${textOf(field.enumNames?.[at] ?? choice, say)}</option>`,
    );
    return html`<select id=${id} name=${name} dir="auto" ?required=${isRequired} ?data-takes-focus=${isFirst}
      aria-labelledby=${labelledBy} aria-describedby=${describedBy} aria-invalid=${isInvalid}>
      <option value="">${say(isRequired ? "choose" : "notSet")}</option>${options}
    </select>`;
  }
  const shown = format === "date-time" && value ? inLocalTime(String(value)) : value;
  // A browser would fill in the visitor's password for this site, whoever is asking.
  const autocomplete = format === "password" ? "new-password" : "off";
  return html`<input id=${id} name=${name} dir="auto" autocomplete=${autocomplete} ?required=${isRequired} ?data-takes-focus=${isFirst}
    type=${type === "string" ? (INPUT_TYPES[format] ?? "text") : "number"} step=${type === "number" ? "any" : nothing}
    min=${field.minimum ?? nothing} max=${field.maximum ?? nothing} value=${entered?.[name] ?? shown ?? nothing}
    aria-labelledby=${labelledBy} aria-describedby=${describedBy} aria-invalid=${isInvalid}>`;
}

/** As its input wants it: with no zone. */
function inLocalTime(text: string) {
  const time = new Date(text);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16);
}
