// Everything that one chat knows, and what can be worked out from it.

import type {
  Context,
  Conversation,
  GetApiKey,
  McpSignIn,
  PageTool,
  Progress,
  Renderer,
  Runtime,
  StoredModel,
} from "../../api.ts";
import type {
  ConversationState,
  ModelProgress,
  Question,
  Remembered,
  StoredConversation,
} from "../../events.ts";
import type { ConversationMethods } from "../../methods.ts";
import type { Manifest, Team } from "../../protocol.ts";
import type { SavedKey } from "../browser/saved-keys.ts";
import { builtInCards } from "../tools/built-in.ts";
import { type CardRegistry, cardRegistry } from "../tools/registry.ts";
import type { Words } from "../words.ts";
import type { TextItem } from "./items.ts";
import { isAwaited, type VisitorRequest } from "./requests.ts";
import { Transcript } from "./transcript.ts";

/** What the visitor typed and attached. */
export interface Prompt {
  text: string;
  files: File[];
}

/** A prompt that Python was given, and may or may not have stored. */
export interface SentPrompt extends Prompt {
  /** Its message's. */
  id: string;
  /** The names of attachments that stayed behind on an earlier page. */
  lostFiles: string[];
}

export type QueuedInput = ConversationState["queued"][number];

type BranchMarks = ReturnType<ConversationMethods["marks"]>;

/** A prompt that has other versions, or other answers. */
export type Fork = BranchMarks["forks"][number];

export interface Problem {
  /** What failed, which decides what is offered. */
  source: "load" | "open" | "run" | "action";
  kind: string;
  /** Whether another API key may mend it. */
  wantsKey?: boolean | null;
  message: string;
  /** What a failed action hides until it is dismissed. */
  previous?: Problem;
}

/** The panel that slides over the chat. */
export interface Sheet {
  name: "history" | "files" | "keys" | "storedModels" | "memory";
  memories?: Remembered[];
  conversations?: StoredConversation[];
  /** The conversation or file whose actions are shown, and the action that awaits confirmation. */
  selectedId?: string;
  step?: "rename" | "delete";
  /** By path, the previews that the visitor has opened or closed. */
  previewed?: Map<string, boolean>;
}

export interface ChatState {
  // What the page has set.
  tools: PageTool[];
  getApiKey: GetApiKey | null;
  words: Words;
  context: Context;
  renderers: Record<string, Renderer>;

  // The runtime.
  manifest?: Manifest;
  /** Whether Python is loading or has loaded. */
  started: boolean;
  progress?: Progress;
  runtime?: Runtime;
  team?: Team;
  cardFor: CardRegistry;
  problem?: Problem;

  // The conversation.
  /** Set as soon as one is chosen, before it is open. */
  conversationId?: string;
  conversation: Conversation | null;
  /** Python's last answer to `conversation.state()`. */
  conversationState?: ConversationState;
  transcript: Transcript;
  marks: BranchMarks;
  requests: VisitorRequest[];
  /** By conversation and then by id, what is in each open editor, comment and request. */
  typed: Record<string, Record<string, string | undefined> | undefined>;
  /** The prompt whose editor was opened last. */
  newestEditor?: string;
  /** The prompt whose edit is on its way to Python. */
  sentEdit?: string;
  /** The reply whose comment has just been sent. */
  thanked?: string;

  // A prompt goes from `draft` through `waiting` and `sending` into the transcript.
  /** What is in the prompt box. */
  draft: Prompt;
  /** Not yet handed to Python, which is loading. */
  waiting: Prompt[];
  /** Handed over, but not yet in the history. */
  sending?: SentPrompt;
  /** Also steering and follow-ups. If no answer comes, the next opening looks for them. */
  unconfirmed: SentPrompt[];
  /** Input may reach Python just as a run ends, and then needs another. */
  needsRun: boolean;
  /** From Stop until the run has ended. */
  stopping: boolean;
  /** The names of the attachments that did not survive a reload. */
  lostFiles: string[];
  /** The names of those that were removed, because they could not be read. */
  unreadableFiles: string[];

  // Models and keys.
  model: string | null;
  /** The picker's entry "provider:*", once the visitor has chosen it, and the name typed for it. */
  wildcard?: { entry: string; name: string };
  storedModels: StoredModel[];
  /** The models that the visitor has refused to download, while a fallback answers. */
  declinedDownloads: string[];
  /** What a `Local` model is doing before its reply. */
  modelProgress?: ModelProgress;
  savedKeys: SavedKey[];
  /** Set once Python has loaded. */
  signIns?: McpSignIn[];
  /** Where this run last looked for a key of the visitor's. */
  keyOrigin?: string;
  /** Why the last sign-in gave no key. */
  signInProblem?: string;

  // What is on screen.
  /** The index of the first item that is drawn. It steps back, a frame at a time, to `firstWanted`. */
  firstShown: number;
  firstWanted: number;
  /** Whether the end of the thread is out of sight. */
  scrolledAway: boolean;
  sheet?: Sheet;
  /** An export or import that is under way, and how much of it is done. */
  transfer?: { word: "exporting" | "importing"; share: number };
  /** The arrow between versions that was pressed last. */
  pressedArrow?: string;
  /** The conversation that the visitor asked for during a run. With no id, a new one. */
  leavingFor?: { id?: string };
  /** Whether the suggestions are shown above the prompt box. */
  isSuggesting: boolean;
  dragging: boolean;
  /** How often the visitor has asked again for a script that could not be downloaded. */
  downloadTries: number;
  /** What screen readers were last told. A new object is read out again. */
  announcements: { text: string }[];
}

export function initialState(): ChatState {
  const cardFor = cardRegistry(builtInCards);
  return {
    tools: [],
    getApiKey: null,
    words: {},
    context: null,
    renderers: {},
    started: false,
    cardFor,
    conversation: null,
    transcript: new Transcript(cardFor),
    marks: { forks: [], after_no_reply: [], asked: [] },
    typed: {},
    downloadTries: 0,
    requests: [],
    draft: { text: "", files: [] },
    waiting: [],
    unconfirmed: [],
    needsRun: false,
    stopping: false,
    lostFiles: [],
    unreadableFiles: [],
    model: null,
    storedModels: [],
    declinedDownloads: [],
    savedKeys: [],
    firstShown: 0,
    firstWanted: 0,
    scrolledAway: false,
    isSuggesting: false,
    dragging: false,
    announcements: [],
  };
}

export const isRunning = ({ conversation }: ChatState) => Boolean(conversation?.running);

export const isIdle = ({ conversation }: ChatState) => conversation?.running === false;

export const isLoading = ({ started, conversation, problem }: ChatState) =>
  started && !conversation && !problem;

/** Whether code in the page is waiting for the visitor to answer a request. */
export const awaitsVisitor = ({ requests }: ChatState) => requests.some(isAwaited);

/** Until Python can tell, a site with a recording is taken to have no other model. */
export const takesFiles = ({ team, manifest, model }: ChatState) =>
  Boolean(model) || (team?.takes_files ?? !manifest?.hasRecording);

/** Whether a text may be a structured answer. */
export const mayBeOutput = ({ team }: ChatState, { agent, isBlocked }: TextItem) =>
  !isBlocked && Boolean(team?.with_output.includes(agent));

/** The server that asks. Undefined if it is one of the agent's own tools. */
export const askerOf = ({ transcript }: ChatState, { call_id, name }: Question) =>
  name === transcript.calls.get(call_id)?.name ? undefined : name;

export const newTranscript = ({ cardFor, team }: ChatState) =>
  new Transcript(cardFor, team?.with_output);

export const isEmpty = (state: ChatState) =>
  !state.transcript.items.length &&
  !state.sending &&
  !state.waiting.length &&
  !queuedInput(state).length;

/** The problem, apart from a failed action. */
export const lastingProblem = ({ problem }: ChatState) =>
  problem?.source === "action" ? problem.previous : problem;

/** The visitor's input that Python holds for later, apart from what is drawn as `sending`. */
export function queuedInput({ conversationState, sending }: ChatState) {
  return (conversationState?.queued ?? []).filter(({ kind }) => {
    if (kind === "prompt") return !sending;
    return kind !== "result";
  });
}
