// What every view is given to draw from.
import type { Formats } from "../format.ts";
import type { ProseHost } from "../prose/prose.ts";
import type { ChatState } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import type { Say } from "../words.ts";

/** Made anew for each draw. A view is a function of it, which changes nothing and starts no I/O. */
export interface View {
  state: Readonly<ChatState>;
  /** Only to be passed to an action, in an event's handler. */
  store: ChatStore;
  say: Say;
  formats: Formats;
  markdown: ProseHost;
  hasFeedback: boolean;
  isBubble: boolean;
  /** False for a closed bubble. */
  isShown: boolean;
  fillsScreen: boolean;
}
