// What every view is given to draw from.
import type { Formats } from "../format.ts";
import type { CallItem, Item, TextItem } from "../state/items.ts";
import type { ApprovalRequest, QuestionRequest } from "../state/requests.ts";
import type { ChatState, Sheet } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import type { Say } from "../words.ts";
import type { RequestCard } from "./request-card.ts";

/** What `conversation/conversation-chunk.ts` gives. */
export interface ConversationViews {
  itemList(view: View, items: Item[], first: number): unknown;
  fileList(view: View, sheet: Sheet): unknown;
  approvalCard(view: View, request: ApprovalRequest): RequestCard;
  questionCard(view: View, request: QuestionRequest): RequestCard;
}

export interface ProseOptions {
  /** The reply or the call whose files the text may name. */
  item?: TextItem | CallItem;
  /** False draws links and images as their text. */
  hasLinks?: boolean;
}

/** Made anew for each draw. A view is a function of it, and changes nothing. */
export interface View {
  state: Readonly<ChatState>;
  /** Only to be passed to an action, in an event's handler. */
  store: ChatStore;
  say: Say;
  formats: Formats;
  /** Draws Markdown. */
  prose(text: string, done: boolean, options?: ProseOptions): unknown;
  /** Whether the visitor chooses or pays for the model, and so may want its name and its usage. */
  showsModel: boolean;
  /** Undefined until their chunk has come, which is before any conversation opens. */
  views?: ConversationViews;
  hasFeedback: boolean;
  isBubble: boolean;
  /** False for a closed bubble. */
  isShown: boolean;
  fillsScreen: boolean;
}
