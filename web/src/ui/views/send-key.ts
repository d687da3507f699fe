// Tells which key sends what is typed in a box.

/** An on-screen keyboard has no Shift+Enter, so there Enter makes a new line. */
const hasScreenKeyboard = () => matchMedia("(hover: none) and (pointer: coarse)").matches;

export const enterKeyHint = () => (hasScreenKeyboard() ? "enter" : "send");

export function isSendKey(event: KeyboardEvent) {
  if (hasScreenKeyboard() && !event.ctrlKey && !event.metaKey && !event.altKey) return false;
  // Safari ends a composition before the Enter that confirms it, and marks that with 229.
  const isComposing = event.isComposing || event.keyCode === 229;
  return event.key === "Enter" && !event.shiftKey && !isComposing;
}
