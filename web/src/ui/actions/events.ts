// The action that takes each event of the open conversation.
import type { AgentEvent, RunEnd } from "../../events.ts";
import { lastingProblem } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { announceEvent } from "./announce.ts";
import { cancelAwaitedRequests } from "./awaited.ts";
import { showBranch, showHistory, showRestart } from "./branches.ts";
import { forgetDeclinedKeys } from "./keys.ts";
import { saveConversationId } from "./last-conversation.ts";
import { trackModelProgress } from "./local-models.ts";
import { reportProblem } from "./problems.ts";
import { readItems, readNewText, readRunFiles } from "./reading.ts";
import { refreshConversationState, refreshMarks, refreshMemories } from "./refresh.ts";
import { markDelivered, returnWaitingPrompts, startNextRun } from "./runs.ts";
import { refreshSignIns } from "./servers.ts";
import { setTyped } from "./typed.ts";
import { returnBlockedPrompt, withdrawInput } from "./unconfirmed.ts";

export function receiveEvent(store: ChatStore, event: AgentEvent) {
  const { connection } = store;
  const topic = event.type === "notice" ? event.topic : "";
  // Again, in case the site's data has been cleared. Both of these save the conversation anew.
  if (topic === "branch" || event.type === "run_start") saveConversationId(store);
  if (connection.held) {
    connection.held.push(event);
  } else if (topic === "branch" || topic === "restart") {
    readAgain(store, event, topic === "branch" ? showBranch : showRestart);
  } else if (topic === "file_deleted" && event.run_id) {
    // The history lacks what is streaming or running.
    connection.isRedrawDue = true;
    takeEvent(store, event);
  } else if (topic === "file_deleted" || (event.type === "run_end" && connection.isRedrawDue)) {
    connection.isRedrawDue = false;
    readAgain(store, event, showHistory);
  } else {
    takeEvent(store, event);
  }
}

/** The events that follow belong to the history as it is now, so they wait until it is drawn. */
async function readAgain(
  store: ChatStore,
  event: AgentEvent,
  show: (...args: Parameters<typeof showHistory>) => Promise<unknown>,
) {
  const { connection } = store;
  const { conversation } = store.state;
  if (!conversation) return;
  const held: AgentEvent[] = [];
  connection.held = held;
  try {
    await show(store, conversation, "data" in event ? event.data : { messages: Infinity });
  } catch (error) {
    reportProblem(store, "action", error);
  }
  if (connection.held !== held) return;
  connection.held = undefined;
  if (event.type === "notice") store.host.onEvent(event);
  else takeEvent(store, event);
  for (const each of held) receiveEvent(store, each);
}

function takeEvent(store: ChatStore, event: AgentEvent) {
  const { transcript } = store.state;
  transcript.addEvent(event);
  store.notify();
  switch (event.type) {
    case "run_start":
      store.update({ problem: undefined, keyOrigin: undefined });
      break;
    case "part_start":
      if (event.kind === "text" && !transcript.run.isWanted) readRunFiles(store, transcript.run);
      break;
    case "message_end":
      if (event.message.role === "tool") showResult(store, event.message.call_id);
      if (event.message.role !== "user") break;
      if (!event.parent_call_id) markDelivered(store, event.message);
      if (!event.parent_call_id && transcript.items.at(-2)?.kind !== "text") refreshMarks(store);
      readItems(store, transcript.items.slice(-1));
      if (event.message.proposal) showResult(store, event.message.proposal.call_id);
      break;
    case "turn_end":
    case "approval_requested":
    case "approval_resolved":
    case "question_asked":
    case "question_answered":
    case "handoff":
      refreshConversationState(store);
      refreshSignIns(store);
      break;
    case "notice":
      if (event.topic === "blocked" && !event.parent_call_id) returnBlockedPrompt(store, event);
      refreshConversationState(store);
      break;
    case "run_end":
      endRun(store, event);
  }
  if (event.type === "approval_requested") refreshMarks(store);
  if (event.type === "approval_resolved") setTyped(store, event.call_id);
  if (event.type === "question_answered") setTyped(store, event.question_id);
  if (event.type === "part_delta" || event.type === "message_end") readNewText(store, event);
  trackModelProgress(store, event);
  announceEvent(store, event);
  store.host.onEvent(event);
}

function showResult(store: ChatStore, callId: string) {
  const call = store.state.transcript.calls.get(callId);
  if (!call) return;
  // A tool may change a file without listing it.
  if (call.run.isWanted) readRunFiles(store, call.run);
  readItems(store, [call]);
}

async function endRun(store: ChatStore, { outcome, error }: RunEnd) {
  const { conversationState, stopping } = store.state;
  cancelAwaitedRequests(store);
  store.update({ sending: undefined, stopping: false, leavingFor: undefined, sentEdit: undefined });
  // What was true before a run says nothing of the time after it.
  if (conversationState) {
    store.update({ conversationState: { ...conversationState, unfinished: false } });
  }
  if (error?.kind === "declined") forgetDeclinedKeys(store);
  // If Python could not start again, that has been said, with what to do about it.
  if (error && outcome !== "cancelled" && lastingProblem(store.state)?.source !== "load") {
    const kind = outcome === "limit_reached" ? outcome : error.kind;
    const { message, wants_key: wantsKey } = error;
    store.update({ problem: { source: "run", kind, message, wantsKey } });
  }
  if (outcome !== "success" && outcome !== "paused") returnWaitingPrompts(store);
  refreshMemories(store);
  if (store.state.marks.forks.length) refreshMarks(store);
  refreshSignIns(store);
  await refreshConversationState(store);
  if (stopping) await withdrawInput(store);
  startNextRun(store);
}
