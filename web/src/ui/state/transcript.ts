// Folds a history, and then events, into the items that the chat draws.
import type {
  AgentEvent,
  AssistantMessage,
  Exchange,
  Message,
  Notice,
  Part,
  PartKind,
  PartStart,
  Retry,
  ToolEnd,
  ToolProgress,
  ToolStart,
  UserMessage,
} from "../../events.ts";
import { field } from "../json.ts";
import type { CardRegistry } from "../tools/registry.ts";
import type { Word } from "../words.ts";
import {
  addSources,
  type CallItem,
  type Image,
  type Item,
  MAX_SHOWN_CHARACTERS,
  type NoteItem,
  type RunFiles,
  type Task,
  type TextItem,
} from "./items.ts";

type ReplyItem = TextItem | CallItem;

/** By its `stop`, the note under a reply that is not a whole answer. */
const UNFINISHED: Partial<Record<string, Word>> = {
  aborted: "stopped",
  error: "brokeOff",
  length: "cutOff",
  refusal: "refused",
};

export const noteUnder = ({ stop, blocked }: AssistantMessage): Word | undefined =>
  blocked ? "replyBlocked" : UNFINISHED[stop];

export const textOf = (parts: Part[]) =>
  parts
    .flatMap((part) => (part.type === "text" && !part.for_model ? [part.text] : []))
    .join("\n\n");

/** In base64. A larger image is drawn from a smaller copy. */
const MAX_IMAGE_CHARACTERS = 1_000_000;

function imagesOf({ id, parts }: Message): Image[] {
  return parts.flatMap((part, place) => {
    if (part.type !== "file" || !part.media_type.startsWith("image/")) return [];
    const isSmall = part.data && part.data.length <= MAX_IMAGE_CHARACTERS;
    const url = isSmall ? `data:${part.media_type};base64,${part.data}` : undefined;
    return { name: part.name, messageId: id, place, url };
  });
}

/** Says which attachment the model was not shown. */
const leftOutNote = (report: unknown): NoteItem => ({
  kind: "note",
  text: String(field(report, "text") ?? ""),
});

/** What is known of the end of one history: the conversation's own, or one under a call. */
interface Ending {
  run: RunFiles;
  /** The note of a retry that is under way. */
  retry?: NoteItem;
  /** A reply that the next one carries on, and the pieces of it that the model is shown. */
  stopped?: { item: TextItem; kept: TextItem["pieces"]; note: NoteItem; model: string };
}

const newRun = (promptId = ""): RunFiles => ({ promptId, files: new Map() });

function remove(thread: Item[], item?: Item) {
  const place = item ? thread.lastIndexOf(item) : -1;
  if (place >= 0) thread.splice(place, 1);
}

/** The items of one conversation, for as long as it is open. They change in place. */
export class Transcript {
  readonly items: Item[] = [];
  /** Every call by its id, those of sub-agents too. */
  readonly calls = new Map<string, CallItem>();
  /** The replies whose `pieces` have changed since they were last joined. */
  readonly unjoined = new Set<TextItem>();
  tasks: Task[] = [];
  #endings = new WeakMap<Item[], Ending>();
  /** The items of the messages that are streaming, by message id and then by part index. */
  #streaming = new Map<string, Map<number, ReplyItem>>();
  /** The models that have been named as standing in for a declined one. */
  #fallbacks = new Set<string>();
  /** By id, how many items there were after each message of the main history. */
  #ends = new Map<string, number>();
  #cardFor: CardRegistry;
  #withOutput: string[];

  /** The agents `withOutput` start a stopped answer again, and do not carry it on. */
  constructor(cardFor: CardRegistry, withOutput: string[] = []) {
    this.#cardFor = cardFor;
    this.#withOutput = withOutput;
  }

  /** That of the latest prompt. */
  get run() {
    return this.#endingOf(this.items).run;
  }

  /** `parent` is the call whose sub-agent the messages belong to. */
  addHistory(messages: Message[], parent?: CallItem) {
    const thread = parent ? this.#newThread(parent) : this.items;
    for (const message of messages) {
      // During a run these come as notices.
      if (message.role === "assistant") thread.push(...(message.left_out ?? []).map(leftOutNote));
      this.#addMessage(message, thread);
    }
  }

  /** Becomes another branch. Returns how many items it shares with this one, which are kept. */
  changeHistory(messages: Message[]) {
    const last = messages.findLastIndex(({ id }) => this.#ends.has(id));
    const kept = this.#ends.get(messages[last]?.id ?? "") ?? 0;
    const shared = new Set(messages.map(({ id }) => id));
    for (const id of this.#ends.keys()) if (!shared.has(id)) this.#ends.delete(id);
    this.#forgetCalls(this.items.splice(kept));
    const lastKept = this.items.findLast((item) => item.kind !== "note");
    const run = lastKept?.kind === "user" ? newRun(lastKept.id) : (lastKept?.run ?? newRun());
    this.#endings.set(this.items, { run });
    this.tasks = [];
    for (const item of this.items) {
      if (item.kind === "tool_call" && this.#cardFor(item.name).setsTasks) {
        this.#setTasks(item.details, this.items);
      }
    }
    this.addHistory(messages.slice(last + 1));
    return kept;
  }

  addEvent(event: AgentEvent) {
    const thread = this.#threadOf(event.parent_call_id);
    const ending = this.#endingOf(thread);
    if (ending.retry && ["part_start", "message_end", "retry", "turn_end"].includes(event.type)) {
      remove(thread, ending.retry);
      ending.retry = undefined;
    }
    switch (event.type) {
      case "part_start":
        this.#startPart(event, thread);
        break;
      case "part_delta": {
        const item = this.#streaming.get(event.message_id)?.get(event.index);
        if (item?.kind === "text") item.cameWhole = !item.text;
        if (item) item.text += event.text;
        if (ending.stopped?.item.pieces) this.unjoined.add(ending.stopped.item);
        break;
      }
      case "part_end": {
        const item = this.#streaming.get(event.message_id)?.get(event.index);
        if (item && item.kind !== "tool_call") item.done = true;
        break;
      }
      case "message_end": {
        const streamed = [...(this.#streaming.get(event.message_id)?.values() ?? [])];
        this.#streaming.delete(event.message_id);
        for (const item of streamed) remove(thread, item);
        if (streamed.length) this.#takeBackPieces(thread);
        if (!event.discarded) this.#addMessage(event.message, thread, streamed);
        break;
      }
      case "retry":
        this.#addRetry(event, thread);
        break;
      case "notice":
        this.#addNotice(event, thread);
        break;
      case "question_answered": {
        const call = this.calls.get(event.call_id);
        if (call && event.asked.length) call.asked = event.asked;
        break;
      }
      case "tool_start":
      case "tool_progress":
      case "tool_end": {
        const call = this.calls.get(event.call_id);
        if (call) updateCall(call, event);
      }
    }
  }

  #forgetCalls(items: Item[]) {
    for (const item of items) {
      if (item.kind !== "tool_call") continue;
      this.calls.delete(item.id);
      this.#forgetCalls(item.thread ?? []);
    }
  }

  #addRetry({ error: { kind, message }, model, wait }: Retry, thread: Item[]) {
    if (kind !== "declined") {
      const error = message.slice(0, 300).replace(/[^.!?]$/, "$&.");
      const word = wait ? "retryingAfter" : "retrying";
      const note: NoteItem = { kind: "note", word, values: { error, model }, waitSeconds: wait };
      this.#endingOf(thread).retry = note;
      thread.push(note);
    } else if (!this.#fallbacks.has(model)) {
      // The visitor's choice comes again at every turn.
      this.#fallbacks.add(model);
      thread.push({ kind: "note", word: "fallback", values: { model } });
    }
  }

  #threadOf(parentCallId?: string): Item[] {
    if (!parentCallId) return this.items;
    const parent = this.calls.get(parentCallId);
    if (!parent) return [];
    return parent.thread ?? this.#newThread(parent);
  }

  #newThread(parent: CallItem) {
    parent.thread = [];
    this.#endings.set(parent.thread, { run: parent.run });
    return parent.thread;
  }

  #endingOf(thread: Item[]) {
    const ending = this.#endings.get(thread) ?? { run: newRun() };
    this.#endings.set(thread, ending);
    return ending;
  }

  /** Adds a part of a reply. Returns the item that draws it: a stopped reply's, if it carries that on. */
  #place(item: ReplyItem, thread: Item[]) {
    const { stopped } = this.#endingOf(thread);
    if (stopped) remove(thread, stopped.note);
    if (!stopped || item.kind === "tool_call") thread.push(item);
    else if (item.kind === "thinking") thread.splice(thread.lastIndexOf(stopped.item), 0, item);
    else {
      const pieces = [...(stopped.item.pieces ?? []), item];
      Object.assign(stopped.item, { pieces, model: undefined });
      this.unjoined.add(stopped.item);
      return stopped.item;
    }
    return item;
  }

  /** Puts a stopped reply back as it was, without a piece that was streaming or broke off. */
  #takeBackPieces(thread: Item[]) {
    const { stopped } = this.#endingOf(thread);
    if (!stopped) return;
    Object.assign(stopped.item, { pieces: stopped.kept, model: stopped.model });
    this.unjoined.add(stopped.item);
    if (!thread.includes(stopped.note)) thread.push(stopped.note);
  }

  #startPart({ kind, agent, name, message_id, index }: PartStart, thread: Item[]) {
    if (!["text", "thinking", "tool_call"].includes(kind)) return;
    const item = emptyItem(kind, agent, this.#endingOf(thread).run, name);
    if (item.kind === "text") item.messageId = message_id;
    const parts = this.#streaming.get(message_id) ?? new Map();
    parts.set(index, item);
    if (!this.#streaming.has(message_id)) this.#takeBackPieces(thread);
    this.#streaming.set(message_id, parts);
    this.#place(item, thread);
  }

  #addNotice({ topic, data }: Notice, thread: Item[]) {
    if (topic === "tasks") this.#setTasks(data, thread);
    if (topic === "compaction" && field(data, "how") === "dropped") {
      const count = String(field(data, "missing"));
      thread.push({ kind: "note", word: "messagesMissing", values: { count }, isWarning: true });
    } else if (topic === "compaction") thread.push({ kind: "note", word: "compacted" });
    if (topic === "attachments") thread.push(leftOutNote(data));
    if (topic === "blocked" && field(data, "role") === "user" && thread === this.items) {
      const reason = String(field(data, "reason"));
      thread.push({ kind: "note", word: "inputBlocked", values: { reason }, isWarning: true });
    }
    if (topic === "plugin_error") {
      const error = String(field(data, "message") ?? JSON.stringify(data));
      thread.push({ kind: "note", word: "pluginFailed", values: { error } });
    }
  }

  #addMessage(message: Message, thread: Item[], streamed: ReplyItem[] = []) {
    if (message.role === "user" || message.role === "tool")
      this.#endingOf(thread).stopped = undefined;
    switch (message.role) {
      case "user":
        this.#addUserMessage(message, thread);
        break;
      case "assistant":
        this.#addReply(message, thread, streamed);
        break;
      case "tool": {
        const { call_id, name, status, details, parts, seconds } = message;
        const asked = message.asked ?? this.#askedIn(name, details);
        const content = textOf(parts);
        this.#setResult(call_id, { status, details, seconds, content, asked }, message, thread);
        if (this.#cardFor(name).setsTasks) this.#setTasks(details, thread);
        break;
      }
      case "note": {
        const text = textOf(message.parts);
        if (text && message.topic !== "compaction") thread.push({ kind: "note", text });
        if (message.topic === "sources") {
          const answer = thread.findLast((item) => item.kind !== "note");
          if (answer?.kind === "text") addSources(answer, message.details);
          if (answer?.kind === "text" && answer.pieces) this.unjoined.add(answer);
        }
      }
    }
    if (thread === this.items) this.#ends.set(message.id, thread.length);
  }

  #addUserMessage(message: UserMessage, thread: Item[]) {
    const { id, parts, source, proposal, details, attachments, deleted } = message;
    if (proposal) {
      const { call_id, ...outcome } = proposal;
      this.#setResult(call_id, { ...outcome, details }, message, thread);
    }
    if (source === "output") thread.push({ kind: "note", word: "badOutput" });
    // The visitor wrote neither a plugin's message nor a sub-agent's task.
    if (source || thread !== this.items) return;
    this.#endingOf(thread).run = newRun(id);
    thread.push({
      kind: "user",
      id,
      text: textOf(parts),
      attachments: attachments ?? [],
      ...(deleted && { deleted }),
      images: imagesOf(message),
    });
  }

  /** The `streamed` items are used again, so that what has been drawn for them stays. */
  #addReply(reply: AssistantMessage, thread: Item[], streamed: ReplyItem[]) {
    const { id: messageId, parts, agent, stop, model, blocked } = reply;
    const ending = this.#endingOf(thread);
    const itemFor = (kind: PartKind) => {
      const index = streamed.findIndex((item) => item.kind === kind);
      return index < 0 ? emptyItem(kind, agent, ending.run) : streamed.splice(index, 1)[0];
    };
    this.#takeBackPieces(thread);
    if (blocked) ending.stopped = undefined;
    let lastText: TextItem | undefined;
    for (const part of parts) {
      if (part.type === "tool_call") {
        const call = itemFor(part.type) as CallItem;
        const { id, name, title, host, unparsed = "" } = part;
        Object.assign(call, { id, name, title, host, text: unparsed, arguments: part.arguments });
        this.calls.set(id, call);
        this.#place(call, thread);
      } else if (part.type !== "file" && part.text) {
        const item = Object.assign(itemFor(part.type) as TextItem, { text: part.text, done: true });
        const shown = Object.assign(this.#place(item, thread) as TextItem, { messageId });
        if (part.type === "text") lastText = shown;
      }
    }
    if (lastText && stop !== "tool_use") lastText.model = model;
    if (lastText && blocked) lastText.isBlocked = true;
    const word = noteUnder(reply);
    const note: NoteItem | undefined = word && { kind: "note", word };
    if (note) remove(thread, ending.stopped?.note);
    if (note) thread.push(note);
    if (!note || (stop !== "aborted" && stop !== "error") || this.#withOutput.includes(agent)) {
      ending.stopped = undefined;
    } else if (stop === "aborted" && lastText) {
      const kept = lastText.pieces ?? [{ text: lastText.text, done: true }];
      ending.stopped = { item: lastText, kept, note, model };
    } else if (ending.stopped) ending.stopped.note = note;
  }

  /** A proposed call's files are those of the later run in which it ran. */
  #setResult(callId: string, result: Partial<CallItem>, message: Message, thread: Item[]) {
    const [call, { run }] = [this.calls.get(callId), this.#endingOf(thread)];
    if (call) Object.assign(call, result, { images: imagesOf(message), run });
  }

  /** A log from release 0.2 or 0.3 has a question only in its result's details. */
  #askedIn(toolName: string, details: unknown): Exchange[] | undefined {
    const question = this.#cardFor(toolName).isQuestion && field(details, "question");
    if (typeof question !== "string") return undefined;
    return [{ question, answer: field(details, "answer") }];
  }

  /** A sub-agent's task list is not shown. */
  #setTasks(json: unknown, thread: Item[]) {
    const tasks = field(json, "tasks");
    if (thread !== this.items || !Array.isArray(tasks)) return;
    this.tasks = tasks.filter((task) => field(task, "title"));
  }
}

function emptyItem(kind: PartKind, agent: string, run: RunFiles, name = ""): ReplyItem {
  if (kind !== "tool_call") return { kind, agent, run, text: "", done: false };
  return { kind, agent, run, id: "", name, text: "", status: "waiting", output: "", images: [] };
}

function updateCall(call: CallItem, event: ToolStart | ToolProgress | ToolEnd) {
  if (event.type === "tool_start") {
    call.status = "running";
    call.content = undefined;
    // A plugin may have changed them.
    call.arguments = event.arguments;
    call.title = event.title;
  } else if (event.type === "tool_progress") {
    call.lastUpdate = event.update;
    const output = field(event.update, "output");
    if (typeof output === "string")
      call.output = (call.output + output).slice(-MAX_SHOWN_CHARACTERS);
    else call.update = event.update;
  } else {
    call.status = event.status;
    call.content = event.content;
    call.details = event.details;
  }
}
