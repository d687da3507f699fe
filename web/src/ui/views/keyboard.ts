// Handles the keys that apply anywhere in the chat.
import { toggleSuggestions } from "../actions/composer.ts";
import { closeSheet, toggleBubble } from "../actions/frame.ts";
import { cancelLeaving } from "../actions/history.ts";
import { setTyped } from "../actions/typed.ts";
import type { View } from "./view.ts";

export function onKey(view: View, event: KeyboardEvent) {
  if (!view.isShown) return;
  const isPress = event.type === "keydown" && !event.isComposing;
  if (isPress && event.key === "Tab" && view.fillsScreen) trapFocus(event);
  // A renderer's node is the page's own, and its framework may listen far above the chat.
  if (!(event.currentTarget as Element).contains(event.target as Element)) return;
  const hasEscaped = isPress && event.key === "Escape" && leaveInnermost(view, event);
  if (hasEscaped || !isForPage(event)) event.stopPropagation();
}

/** The page cannot tell what has the focus in here, so any other key would fire its shortcuts. */
function isForPage({ key, ctrlKey, metaKey, target }: KeyboardEvent) {
  if (key === "Escape") return !(target as Element).matches("input,textarea,select");
  return ctrlKey || metaKey || key === "Tab";
}

/** Returns whether there was anything to leave. */
function leaveInnermost({ store, isBubble }: View, { target }: KeyboardEvent) {
  const typedFor = (target as Element).closest("form")?.dataset.message;
  if (store.state.sheet) closeSheet(store);
  else if (store.state.leavingFor) cancelLeaving(store);
  else if (store.state.isSuggesting) toggleSuggestions(store);
  else if (typedFor) setTyped(store, typedFor);
  else if (isBubble) toggleBubble(store);
  else return false;
  return true;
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
