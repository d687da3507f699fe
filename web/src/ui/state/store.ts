// The store: one chat's state, and the outside world as its actions may use it.
import type { Conversation, Feedback, LoadOptions, Runtime } from "../../api.ts";
import type { ConversationCalls, PythonCalls } from "../../client/python.ts";
import type { Site } from "../../client/site.ts";
import type { AppStorage, User } from "../../client/storage.ts";
import type { AgentEvent } from "../../events.ts";
import type { RuntimeMethods } from "../../methods.ts";
import type { Manifest, Output, Team } from "../../protocol.ts";
import type { UnsentFiles } from "../browser/unsent-files.ts";
import { type ChatState, initialState, type Sheet } from "./state.ts";

export type FocusTarget =
  | "prompt"
  | "editor"
  | "invalid"
  | "arrow"
  | "stay"
  | "suggestion"
  | "thread"
  | "launcher"
  | "modelName"
  | "sheet"
  | NonNullable<Sheet["step"]>
  | `${Sheet["name"]}Button`;

/** What actions ask of the element. */
export interface ChatHost {
  /** Draws in the next frame, however often it is asked. */
  requestDraw(): void;
  drawNow(): void;
  /** Takes effect after the next draw. */
  focus(target: FocusTarget): void;
  scrollToEnd(): void;
  /** Stops following the end of the thread. */
  keepScroll(): void;
  /** Keeps the reader's place while earlier items are drawn above. */
  holdScroll(): void;
  /** Opens or closes the bubble, and returns whether it is now open. */
  toggleBubble(): boolean;
  /** Tells what this element stores from what others on the page do. */
  storageName(): string;
  /** Where it remembers its conversation. Undefined with `conversation-id`. */
  slot(): { number: number; position: number } | undefined;
  onStart(): void;
  onEvent(event: AgentEvent): void;
  /** The conversation, or the lack of one, is new. */
  onConversation(): void;
  onFeedback(feedback: Feedback): void;
}

/** What an editor gives a chat that is to run its source. Not public. */
export interface Isolation {
  source: string;
  /** What that source's script block says, in place of the site's. */
  settings: Pick<Manifest, "title" | "description" | "greeting" | "suggestions">;
  /** Otherwise it starts when it is used. */
  startsAtOnce: boolean;
  onOutput(output: Output): void;
  onLoad(loading: Promise<Runtime>): void;
}

/** What actions ask of the site. */
export interface Services {
  site(): Site;
  readManifest(): Promise<Manifest>;
  load(options: LoadOptions): Promise<Runtime>;
  /** `closed` aborts, with the reason, when the runtime can do no more. */
  sessionOf(runtime: Runtime): PythonCalls<RuntimeMethods> & { team: Team; closed: AbortSignal };
  /** For the methods that the public API leaves out. */
  pythonOf(conversation: Conversation): ConversationCalls;
  unsentFiles: UnsentFiles;
  /** The scripts that load on first use. A failure can be tried again. */
  chunks: {
    /** Resolves once the element can draw a conversation. */
    views(): Promise<void>;
    html(): Promise<typeof import("../prose/html-chunk.ts")>;
    charts(path: string): Promise<typeof import("../../charts/main.ts")>;
    tables(): Promise<typeof import("../previews/preview-chunk.ts")>;
  };
}

/** What the actions have under way. None of it is drawn. */
interface Connection {
  manifest?: Promise<void>;
  /** Aborting ends the worker. */
  runtime?: AbortController;
  loading?: Promise<void>;
  /** Aborting gives up on the conversation that is being opened. */
  opening?: AbortController;
  /** Resolves when the last attempt to open a conversation has ended. */
  opened: Promise<void>;
  /** Events that wait while another branch is read. */
  held?: AgentEvent[];
  /** Set if a file was deleted during this run, whose messages are then drawn again at its end. */
  isRedrawDue?: boolean;
  /** Set while a prompt waits for queued input to return to the box. */
  isWithdrawing?: boolean;
  /** How often the visitor has pressed Stop. */
  stops: number;
  /** Set once another store has taken this one's place. */
  isRetired?: boolean;
}

/**
 * Lives while its element has one agent and one user, so that work which ends late cannot reach the
 * next. Views read `state`; only actions call `update` and `notify`.
 */
export class ChatStore {
  /** Under the site's id, so it is set once the manifest has been read. */
  storage?: AppStorage;
  readonly connection: Connection = { opened: Promise.resolve(), stops: 0 };
  #state = initialState();

  constructor(
    readonly host: ChatHost,
    readonly services: Services,
    readonly user: User,
    /** If so, its user is one who is not known, so that nothing is stored. */
    readonly isIsolated = false,
  ) {}

  get state(): Readonly<ChatState> {
    return this.#state;
  }

  update(changes: Partial<ChatState>) {
    this.#state = { ...this.#state, ...changes };
    this.notify();
  }

  /** For a change inside the transcript, which is too large to copy at each delta. */
  notify() {
    this.host.requestDraw();
  }
}
