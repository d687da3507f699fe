// Actions that hand the visitor's input to Python, and start and stop runs.
import type { Conversation, Run } from "../../api.ts";
import type { UserMessage } from "../../events.ts";
import { isIdle, isRunning, type Prompt, queuedInput, type SentPrompt } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { cancelAwaitedRequests } from "./awaited.ts";
import { returnToDraft } from "./draft.ts";
import { attempt, reportProblem } from "./problems.ts";
import { refreshConversationState } from "./refresh.ts";
import { confirmPrompt, failPrompt, trackPrompt, withdrawInput } from "./unconfirmed.ts";

const optionsOf = ({ id, files }: SentPrompt) => ({
  attachments: files,
  messageId: id,
});

/** Sends a prompt as soon as a conversation is open and idle. */
export function sendWhenReady(store: ChatStore, prompt: Prompt) {
  store.update({ waiting: [...store.state.waiting, prompt] });
  startNextRun(store);
  saveWaitingFiles(store);
}

/** The prompt enters at the next turn or, with `afterRun`, when the run has ended. */
export function sendDuringRun(store: ChatStore, prompt: Prompt, afterRun: boolean) {
  return deliver(store, async (conversation) => {
    const sent = trackPrompt(store, prompt);
    try {
      if (afterRun) await conversation.followUp(sent.text, optionsOf(sent));
      else await conversation.steer(sent.text, optionsOf(sent));
    } catch (error) {
      failPrompt(store, sent, error);
      throw error;
    }
    confirmPrompt(store, sent.id);
  });
}

/** Gives Python some input, and starts a run for it if none is active by then. */
export async function deliver(
  store: ChatStore,
  give: (conversation: Conversation) => Promise<void>,
) {
  const { conversation } = store.state;
  if (!conversation) return;
  const { stops } = store.connection;
  await attempt(store, async () => {
    await give(conversation);
    await refreshConversationState(store);
    if (conversation !== store.state.conversation || stops !== store.connection.stops) return;
    store.update({ needsRun: true });
    startNextRun(store);
  });
}

/** If the conversation is idle, sends the first waiting prompt, or else carries on with new input. */
export function startNextRun(store: ChatStore) {
  const { state, connection } = store;
  if (!isIdle(state) || connection.isWithdrawing) return;
  // What was to follow a run that never finished would be sent after this newer prompt.
  const overtaken = queuedInput(state).filter(({ kind }) => kind === "follow_up");
  if (!state.waiting.length || !overtaken.length) return startRun(store);
  connection.isWithdrawing = true;
  withdrawInput(store, overtaken).then(() => {
    connection.isWithdrawing = false;
    startRun(store);
  });
}

function startRun(store: ChatStore) {
  const { conversation, conversationState, needsRun } = store.state;
  if (!conversation || conversation.running) return;
  const [prompt, ...waiting] = store.state.waiting;
  store.update({ needsRun: false });
  if (prompt) {
    const sending = trackPrompt(store, prompt);
    store.update({ waiting, sending });
    saveWaitingFiles(store);
    watchRun(store, conversation.send(sending.text, optionsOf(sending)), sending);
  } else if (needsRun && conversationState?.unfinished) {
    resumeRun(store);
  }
}

export function resumeRun(store: ChatStore) {
  const { conversation } = store.state;
  if (!conversation || conversation.running) return;
  attempt(store, () => watchRun(store, conversation.resume()));
}

/** Queued input returns to the box when the run has ended, by which time all of it is stored. */
export function stopRun(store: ChatStore) {
  store.connection.stops++;
  store.update({ stopping: isRunning(store.state) });
  returnWaitingPrompts(store);
  store.state.conversation?.abort();
  cancelAwaitedRequests(store);
}

export function returnWaitingPrompts(store: ChatStore) {
  const { waiting } = store.state;
  store.update({ waiting: [], needsRun: false });
  for (const prompt of waiting.toReversed()) returnToDraft(store, prompt);
  saveWaitingFiles(store);
}

/** A message has entered the history, so it is no longer drawn as queued or being sent. */
export function markDelivered(store: ChatStore, message: UserMessage) {
  confirmPrompt(store, message.id);
  const { conversationState } = store.state;
  const input = conversationState?.queued.find(({ id }) => id === message.id);
  if (conversationState && input) {
    const queued = conversationState.queued.filter((each) => each !== input);
    store.update({ conversationState: { ...conversationState, queued } });
  }
  const isPrompt = !message.source && (!input || input.kind === "prompt");
  if (isPrompt) store.update({ sending: undefined });
}

function saveWaitingFiles(store: ChatStore) {
  store.services.unsentFiles.save(store.state.waiting.flatMap(({ files }) => files));
}

/** A run's result rejects only if it could not start, or the runtime closed under it. */
export function watchRun(store: ChatStore, run: Run, prompt?: SentPrompt) {
  store.update({ problem: undefined });
  run.result.then(
    // After a crash, the log tells whether the prompt was stored.
    ({ error }) => prompt && error?.kind !== "internal" && confirmPrompt(store, prompt.id),
    (error) => {
      if (prompt === store.state.sending) store.update({ sending: undefined });
      if (prompt) failPrompt(store, prompt, error);
      reportProblem(store, "action", error);
    },
  );
}
