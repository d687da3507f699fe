// Handles the keys that apply anywhere in the chat.
import { cancelEditing } from "../actions/branches.ts";
import { closeSheet, toggleBubble } from "../actions/frame.ts";
import type { View } from "./view.ts";

export function onKey({ store, isBubble, fillsScreen }: View, event: KeyboardEvent) {
  // To the page this is not a text field, so its one-letter shortcuts would fire.
  const isTyping = (event.target as Element).matches("input,textarea,select");
  if (isTyping && !event.ctrlKey && !event.metaKey) event.stopPropagation();
  if (event.type !== "keydown" || event.isComposing) return;
  if (event.key === "Tab" && fillsScreen) trapFocus(event);
  if (event.key !== "Escape") return;
  if (store.state.sheet) closeSheet(store);
  else if ((event.target as Element).closest(".editor")) cancelEditing(store);
  else if (isBubble) toggleBubble(store);
}

export function isSendKey(event: KeyboardEvent) {
  // Safari ends a composition before the Enter that confirms it, and marks that with 229.
  const isComposing = event.isComposing || event.keyCode === 229;
  return event.key === "Enter" && !event.shiftKey && !isComposing;
}

/** Keeps Tab from going to the page, which is out of sight. */
function trapFocus(event: KeyboardEvent) {
  const root = event.currentTarget as HTMLElement;
  const all = root.querySelectorAll<HTMLElement>("button,input,select,textarea,[tabindex]");
  const focusable = [...all].filter((each) => each.offsetParent && !each.closest("[inert]"));
  // A sheet has the focus when it opens, but Tab does not stop at it.
  const first = focusable.find((each) => each.tabIndex >= 0);
  const last = focusable.at(-1);
  const edges: unknown[] = event.shiftKey ? [focusable[0], first] : [last];
  if (!edges.includes(event.target)) return;
  event.preventDefault();
  (event.shiftKey ? last : first)?.focus();
}
