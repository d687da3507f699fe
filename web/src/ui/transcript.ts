// Folds a history, and then events, into the items that the chat draws.
import type {
  AgentEvent,
  FilePart,
  Message,
  Part,
  PartKind,
  Status,
  UserMessage,
} from "../events.ts";
import type { Word } from "./words.ts";

/** More than this of one plain text would take too long to lay out. */
export const MOST_SHOWN = 20_000;

export interface Said {
  kind: "user";
  text: string;
  names: string[];
  images: FilePart[];
}

export interface Written {
  kind: "text" | "thinking";
  agent: string;
  text: string;
  done: boolean;
  open?: boolean;
  /** Set on the text that ends a reply. */
  model?: string;
}

export interface Call {
  kind: "tool_call";
  agent: string;
  id: string;
  name: string;
  /** The arguments as they stream. */
  text: string;
  arguments?: Record<string, unknown>;
  status: Status | "waiting" | "running";
  output: string;
  update?: unknown;
  content?: string;
  details?: unknown;
  images: FilePart[];
  started?: number;
  took?: number;
  open?: boolean;
  /** A sub-agent's items, once they are known. */
  thread?: Item[];
}

export interface Remark {
  kind: "remark";
  word?: Word;
  values?: Record<string, string>;
  text?: string;
}

export type Item = Said | Written | Call | Remark;

export interface Listed {
  path: string;
  size: number;
}

export interface Task {
  title: string;
  state: "pending" | "in_progress" | "done" | "cancelled";
  done_when: string;
}

/** A field of JSON that may be of any shape. */
export const field = (json: unknown, name: string) => (json as Record<string, unknown>)?.[name];

/** The files that a call says it wrote. */
export function filesOf({ details }: Call): Listed[] {
  const listed = field(details, "files");
  return (Array.isArray(listed) ? listed : []).filter(
    (file) => typeof field(file, "path") === "string" && typeof file.size === "number",
  );
}

export const textOf = (parts: Part[]) =>
  parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n");

const imagesOf = (parts: Part[]) =>
  parts.filter(
    (part): part is FilePart => part.type === "file" && /^image\//.test(part.media_type),
  );

const leftOut = (report: unknown): Remark => ({
  kind: "remark",
  text: String(field(report, "text") ?? ""),
});

export class Transcript {
  readonly items: Item[] = [];
  readonly calls = new Map<string, Call>();
  tasks: Task[] = [];
  /** The parts of the messages that are streaming, by message and index. */
  #drafts = new Map<string, Map<number, Written | Call>>();

  /** `under` is the call whose sub-agent the messages belong to. */
  restore(messages: Message[], under?: Call) {
    if (under) under.thread = [];
    const thread = under?.thread ?? this.items;
    for (const message of messages) {
      // During a run these come as notices.
      if (message.role === "assistant") thread.push(...(message.left_out ?? []).map(leftOut));
      this.#add(message, thread);
    }
  }

  hear(event: AgentEvent) {
    const thread = this.#threadOf(event.parent_call_id);
    const call = "call_id" in event ? this.calls.get(event.call_id ?? "") : undefined;
    if (event.type === "part_start") {
      if (!["text", "thinking", "tool_call"].includes(event.kind)) return;
      const item = blank(event.kind, event.agent, event.name);
      const drafts = this.#drafts.get(event.message_id) ?? new Map();
      this.#drafts.set(event.message_id, drafts.set(event.index, item));
      thread.push(item);
    } else if (event.type === "part_delta" || event.type === "part_end") {
      const item = this.#drafts.get(event.message_id)?.get(event.index);
      if (item && event.type === "part_delta") item.text += event.text;
      else if (item && item.kind !== "tool_call") item.done = true;
    } else if (event.type === "message_end") {
      const drafts = [...(this.#drafts.get(event.message_id)?.values() ?? [])];
      this.#drafts.delete(event.message_id);
      for (const draft of drafts) thread.splice(thread.lastIndexOf(draft), 1);
      if (!event.discarded) this.#add(event.message, thread, drafts);
    } else if (event.type === "retry") {
      const error = event.error.message.slice(0, 300).replace(/[^.!?]$/, "$&.");
      thread.push({ kind: "remark", word: "retrying", values: { error, model: event.model } });
    } else if (event.type === "notice") {
      if (event.topic === "tasks" && thread === this.items) this.#setTasks(event.data);
      if (event.topic === "compaction") thread.push({ kind: "remark", word: "compacted" });
      if (event.topic === "attachments") thread.push(leftOut(event.data));
      if (event.topic === "plugin_error") {
        const error = String(field(event.data, "message") ?? JSON.stringify(event.data));
        thread.push({ kind: "remark", word: "pluginFailed", values: { error } });
      }
    } else if (call && event.type === "tool_start") {
      Object.assign(call, { status: "running", started: performance.now(), content: undefined });
      // A plugin may have changed them.
      call.arguments = event.arguments;
    } else if (call && event.type === "tool_progress") {
      const output = field(event.update, "output");
      if (typeof output === "string") call.output = (call.output + output).slice(-MOST_SHOWN);
      else call.update = event.update;
    } else if (call && event.type === "tool_end") {
      const { status, content, details } = event;
      const took = performance.now() - (call.started ?? Number.NaN);
      Object.assign(call, { status, content, details, took });
    }
  }

  #threadOf(callId?: string) {
    if (!callId) return this.items;
    const call = this.calls.get(callId);
    if (call) call.thread ??= [];
    return call?.thread ?? [];
  }

  /** The items in `drafts` are used again, so that what has been drawn for them stays. */
  #add(message: Message, thread: Item[], drafts: (Written | Call)[] = []) {
    const { parts } = message;
    if (message.role === "user") {
      if (message.source === "approval") this.#settleProposal(message);
      if (message.source || thread !== this.items) return;
      const list = parts.findLast((part) => part.type === "text");
      // Older logs have only the text. It splits only after an extension, as a name may hold a comma too.
      const listed = list?.text.match(/^\[Attached: (.*)\]$/)?.[1]?.split(/(?<=\.\w+), /);
      const names = message.attachments ?? listed;
      const text = textOf(parts.filter((part) => !names || part !== list));
      thread.push({ kind: "user", text, names: names ?? [], images: imagesOf(parts) });
    } else if (message.role === "tool") {
      const { status, details } = message;
      const result = { status, details, content: textOf(parts), images: imagesOf(parts) };
      Object.assign(this.calls.get(message.call_id) ?? {}, result);
      if (message.name === "update_tasks" && thread === this.items) this.#setTasks(details);
    } else if (message.role === "note") {
      const text = textOf(parts);
      if (text && message.topic !== "compaction") thread.push({ kind: "remark", text });
    } else if (message.role === "assistant") {
      let last: Written | undefined;
      for (const part of parts) {
        if (part.type === "file" || (part.type !== "tool_call" && !part.text)) continue;
        const at = drafts.findIndex((draft) => draft.kind === part.type);
        const item = (at >= 0 && drafts.splice(at, 1)[0]) || blank(part.type, message.agent);
        if (part.type === "tool_call") {
          const { id, name, unparsed: text = "" } = part;
          Object.assign(item, { id, name, text, arguments: part.arguments });
          this.calls.set(id, item as Call);
        } else Object.assign(item, { text: part.text, done: true });
        if (item.kind === "text") last = item;
        thread.push(item);
      }
      if (last && message.stop !== "tool_use") last.model = message.model;
      if (message.stop === "aborted") thread.push({ kind: "remark", word: "stopped" });
      if (message.stop === "length") thread.push({ kind: "remark", word: "cutOff" });
    }
  }

  /** In a history, this message from `_queue_result` in calls.py is the only trace of the outcome. */
  #settleProposal({ parts, details }: UserMessage) {
    const text = textOf(parts);
    const [, id = "", status, content] = text.match(/^.*? \((\S+)\) is (\w+):\n([\s\S]*)/) ?? [];
    const call = this.calls.get(id);
    if (call) Object.assign(call, { status, content, details, images: imagesOf(parts) });
  }

  #setTasks(json: unknown) {
    const tasks = field(json, "tasks");
    if (Array.isArray(tasks)) this.tasks = tasks.filter((task) => field(task, "title"));
  }
}

function blank(kind: PartKind, agent: string, name = ""): Written | Call {
  if (kind !== "tool_call") return { kind, agent, text: "", done: false };
  return { kind, agent, id: "", name, text: "", status: "waiting", output: "", images: [] };
}
