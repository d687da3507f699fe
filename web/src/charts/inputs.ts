// Builds the labelled inputs that a specification binds. It chooses no markup and no attribute.
import { make } from "../dom.ts";
import type { Binding } from "./protocol.ts";

const TYPED = ["number", "search", "color", "date", "month", "time", "week", "datetime-local"];

export interface Input {
  element: HTMLElement;
  /** Follows the chart, which may change the value by itself, as when a selection is cleared. */
  show(value: unknown): void;
}

type Build = (binding: Binding, change: (value: unknown) => void) => Input;

const labelled = (label: string, ...controls: HTMLElement[]) =>
  make("label", {}, make("span", { dir: "auto" }, label), ...controls);

const indexOf = ({ options }: Binding, value: unknown) =>
  options.findIndex((each) => String(each.value) === String(value));

const select: Build = (binding, change) => {
  const options = binding.options.map(({ label }) => make("option", {}, label));
  const menu = make("select", {}, ...options);
  menu.onchange = () => change(binding.options[menu.selectedIndex]?.value);
  const show = (value: unknown) => {
    menu.selectedIndex = indexOf(binding, value);
  };
  return { element: labelled(binding.label, menu), show };
};

const radio: Build = (binding, change) => {
  const group = make("fieldset", {}, make("legend", { dir: "auto" }, binding.label));
  const buttons = binding.options.map(({ label, value }) => {
    const button = make("input", { type: "radio", name: `signal-${binding.signal}` });
    button.onchange = () => change(value);
    group.append(make("label", {}, button, label));
    return button;
  });
  const show = (value: unknown) => {
    const chosen = indexOf(binding, value);
    for (const [at, button] of buttons.entries()) button.checked = at === chosen;
  };
  return { element: group, show };
};

const checkbox: Build = ({ label }, change) => {
  const box = make("input", { type: "checkbox" });
  box.onchange = () => change(box.checked);
  const show = (value: unknown) => {
    box.checked = Boolean(value);
  };
  return { element: make("label", {}, box, label), show };
};

const range: Build = ({ label, min, max, step }, change) => {
  const slider = make("input", { type: "range", min: `${min}`, max: `${max}`, step: `${step}` });
  // The slider says its own value to a screen reader.
  const shown = make("span", { className: "value", ariaHidden: "true" });
  slider.oninput = () => {
    shown.textContent = slider.value;
    change(slider.valueAsNumber);
  };
  const show = (value: unknown) => {
    slider.value = shown.textContent = String(value ?? "");
  };
  return { element: labelled(label, slider, shown), show };
};

const text: Build = ({ label, input }, change) => {
  const type = TYPED.includes(input) ? input : "text";
  const field = make("input", { type, autocomplete: "off" });
  if (type === "number") field.step = "any";
  field.oninput = () => change(type === "number" ? Number(field.value) : field.value);
  const show = (value: unknown) => {
    if (!field.matches(":focus")) field.value = String(value ?? "");
  };
  return { element: labelled(label, field), show };
};

const BUILDERS = new Map(Object.entries({ select, radio, checkbox, range }));

export const buildInput: Build = (binding, change) =>
  (BUILDERS.get(binding.input) ?? text)(binding, change);
