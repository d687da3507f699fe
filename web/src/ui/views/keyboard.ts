// Handles the keys that apply anywhere in the chat.
import { cancelEditing } from "../actions/branches.ts";
import { toggleSuggestions } from "../actions/composer.ts";
import { closeSheet, toggleBubble } from "../actions/frame.ts";
import { cancelLeaving } from "../actions/history.ts";
import type { View } from "./view.ts";

export function onKey({ store, isBubble, isShown, fillsScreen }: View, event: KeyboardEvent) {
  if (!isShown) return;
  // The page cannot tell what has the focus in here, so its one-key shortcuts would fire.
  if (!event.ctrlKey && !event.metaKey && event.key !== "Tab") event.stopPropagation();
  if (event.type !== "keydown" || event.isComposing) return;
  if (event.key === "Tab" && fillsScreen) trapFocus(event);
  if (event.key !== "Escape") return;
  if (store.state.sheet) closeSheet(store);
  else if (store.state.leavingFor) cancelLeaving(store);
  else if (store.state.isSuggesting) toggleSuggestions(store);
  else if ((event.target as Element).closest(".editor")) cancelEditing(store);
  else if (isBubble) toggleBubble(store);
}

/** An on-screen keyboard has no Shift+Enter, so there Enter makes a new line. */
const hasScreenKeyboard = () => matchMedia("(hover: none) and (pointer: coarse)").matches;

export const enterKeyHint = () => (hasScreenKeyboard() ? "enter" : "send");

export function isSendKey(event: KeyboardEvent) {
  if (hasScreenKeyboard() && !event.ctrlKey && !event.metaKey && !event.altKey) return false;
  // Safari ends a composition before the Enter that confirms it, and marks that with 229.
  const isComposing = event.isComposing || event.keyCode === 229;
  return event.key === "Enter" && !event.shiftKey && !isComposing;
}

/** Keeps Tab from going to the page, which is out of sight. */
function trapFocus(event: KeyboardEvent) {
  const root = event.currentTarget as HTMLElement;
  const all = root.querySelectorAll<HTMLElement>("button,input,select,textarea,[tabindex]");
  const focusable = [...all].filter((each) => each.offsetParent && !each.closest("[inert]"));
  // The panel and a sheet can have the focus, but Tab does not stop at them.
  const first = focusable.find((each) => each.tabIndex >= 0);
  const last = focusable.at(-1);
  const isAtStart = event.target === first || (event.target as Element).matches(".panel,.sheet");
  if (!(event.shiftKey ? isAtStart : event.target === last)) return;
  event.preventDefault();
  (event.shiftKey ? last : first)?.focus();
}
