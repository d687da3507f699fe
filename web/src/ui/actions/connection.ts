// Actions that start and end the runtime, and open a conversation in it.
import type { Runtime } from "../../api.ts";
import { AppStorage, MemoryStorage } from "../../client/storage.ts";
import { newId } from "../ids.ts";
import { lastingProblem, newTranscript } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { cancelAwaitedRequests } from "./awaited.ts";
import { receiveEvent } from "./events.ts";
import { findKey } from "./keys.ts";
import { lastConversationId, saveConversationId } from "./last-conversation.ts";
import { confirmDownload, refreshStoredModels } from "./local-models.ts";
import { restoreModel } from "./model.ts";
import { registerCards, watchContext } from "./page.ts";
import { reportProblem } from "./problems.ts";
import { loadWaitingThreads } from "./reading.ts";
import { readBranch, refreshHistory, refreshSavedKeys, setConversationState } from "./refresh.ts";
import { returnWaitingPrompts, startNextRun } from "./runs.ts";
import { askToSignIn, refreshSignIns } from "./servers.ts";
import { showTranscript } from "./thread.ts";
import { returnUnstoredPrompts } from "./unconfirmed.ts";

/** Reads the site's title and the like, which takes no Python. A failure can be tried again. */
export function loadManifest(store: ChatStore) {
  const { connection, services } = store;
  if (connection.manifest) return connection.manifest;
  connection.manifest = services.readManifest().then(
    (manifest) => {
      store.storage = store.isIsolated
        ? new MemoryStorage()
        : new AppStorage(manifest.id, store.user);
      store.update({ manifest });
      restoreModel(store, manifest.models);
      refreshSavedKeys(store);
    },
    (error) => {
      connection.manifest = undefined;
      throw error;
    },
  );
  return connection.manifest;
}

/**
 * Loads Python and opens the conversation, unless that has begun or the user is not known yet.
 * Resolves once Python has loaded, or failed to.
 */
export function startRuntime(store: ChatStore) {
  const { connection, host, user } = store;
  if (store.state.started || connection.isRetired) return connection.loading;
  host.onStart();
  if (user === "" && !store.isIsolated) return undefined;
  connection.runtime = new AbortController();
  store.update({ started: true, problem: undefined, progress: undefined });
  connection.loading = loadRuntime(store, connection.runtime.signal);
  return connection.loading;
}

async function loadRuntime(store: ChatStore, signal: AbortSignal) {
  const { services, user } = store;
  try {
    await loadManifest(store);
    signal.throwIfAborted();
    const loading = services.load({
      signal,
      user,
      getApiKey: (request) => findKey(store, request),
      confirmDownload: (download) => confirmDownload(store, download),
      onSignIn: (request) => askToSignIn(store, request),
      onProgress: (progress) => store.update({ progress }),
    });
    const [runtime] = await Promise.all([loading, services.chunks.views()]);
    signal.throwIfAborted();
    runtime.tools = store.state.tools;
    const { team, closed } = services.sessionOf(runtime);
    closed.addEventListener("abort", () => reportProblem(store, "load", closed.reason));
    store.update({ runtime, team });
    registerCards(store);
    replaceConversation(store, store.state.conversationId ?? lastConversationId(store));
    refreshHistory(store);
    refreshStoredModels(store);
    refreshSignIns(store);
  } catch (error) {
    if (!signal.aborted) reportProblem(store, "load", error);
  }
}

/** Ends the worker. `startRuntime` carries on with the same conversation. */
export function endRuntime(store: ChatStore) {
  store.connection.opening?.abort();
  store.connection.runtime?.abort();
  store.update({ started: false, runtime: undefined });
  leaveConversation(store);
}

/** The element has another agent or user. Only what the page has set goes on to the next store. */
export function retire(store: ChatStore, next: ChatStore) {
  const { tools, getApiKey, words, context, renderers, conversation } = store.state;
  next.update({ tools, getApiKey, words, context, renderers });
  registerCards(next);
  store.connection.isRetired = true;
  store.update({ waiting: [], needsRun: false });
  if (conversation) store.services.pythonOf(conversation).cancelRun();
  endRuntime(store);
}

export function restartRuntime(store: ChatStore) {
  endRuntime(store);
  startRuntime(store);
}

/**
 * Without an id, opens a new conversation. What waited for the one before is not sent to this one.
 * Resolves once the one before is closed.
 */
export async function openConversation(store: ChatStore, id?: string) {
  if (id && id === store.state.conversationId) return;
  if (!id || id !== (store.state.conversationId ?? lastConversationId(store))) {
    returnWaitingPrompts(store);
  }
  store.update({ sending: undefined });
  await replaceConversation(store, id);
}

/** The page is back from the back/forward cache. Other pages may have carried on meanwhile. */
export function catchUp(store: ChatStore) {
  const { manifest, conversationId, conversationState } = store.state;
  if (manifest) restoreModel(store, manifest.models);
  // WebKit cancels a page's downloads as it leaves.
  if (lastingProblem(store.state)?.kind === "download") return restartRuntime(store);
  if (!conversationId) return;
  const id = lastConversationId(store) ?? conversationId;
  // Closing a conversation that is not being saved would lose it.
  if (id === conversationId && conversationState?.storageProblem) return;
  store.update({ sending: undefined, needsRun: false });
  replaceConversation(store, id);
  refreshHistory(store);
  refreshStoredModels(store);
}

function replaceConversation(store: ChatStore, id = newId("conv")) {
  const { connection } = store;
  const { runtime, conversation: previous, conversationId } = store.state;
  if (id !== conversationId) showTranscript(store, newTranscript(store.state));
  store.update({ conversationId: id });
  if (!runtime) return undefined;
  connection.opening?.abort();
  connection.opening = new AbortController();
  const { signal } = connection.opening;
  store.update({ problem: undefined });
  refreshSavedKeys(store);
  leaveConversation(store);
  const closed = connection.opened.then(() => previous?.close()).catch(console.warn);
  connection.opened = closed
    .then(() => connect(store, runtime, id, signal))
    .catch((error) => {
      if (!signal.aborted) reportProblem(store, "open", error);
    });
  return closed;
}

function leaveConversation(store: ChatStore) {
  cancelAwaitedRequests(store);
  store.connection.held = store.connection.isRedrawDue = undefined;
  store.update({
    modelProgress: undefined,
    declinedDownloads: [],
    stopping: false,
    sentEdit: undefined,
    thanked: undefined,
    leavingFor: undefined,
    isSuggesting: false,
    unreadableFiles: [],
  });
  setConversationState(store, undefined);
  if (!store.state.conversation) return;
  store.update({ conversation: null });
  store.host.onConversation();
}

async function connect(store: ChatStore, runtime: Runtime, id: string, signal: AbortSignal) {
  signal.throwIfAborted();
  saveConversationId(store);
  const conversation = await runtime.conversation({ id }).catch((error) => {
    if (error.kind !== "locked" || signal.aborted) throw error;
    reportProblem(store, "open", error);
    return runtime.conversation({ id, wait: signal });
  });

  const transcript = newTranscript(store.state);
  const [messages, marks, state] = await readBranch(store, conversation);
  transcript.addHistory(messages);
  await loadWaitingThreads(store, conversation, transcript);
  let modelError: unknown;
  try {
    if (store.state.model) await conversation.setModel(store.state.model);
  } catch (error) {
    modelError = error;
  }
  if (signal.aborted) return conversation.close();

  conversation.subscribe((event) => {
    if (conversation === store.state.conversation) receiveEvent(store, event);
  });
  store.update({ conversation, marks, problem: undefined });
  if (store.state.context !== null) watchContext(store, conversation);
  setConversationState(store, state);
  showTranscript(store, transcript);
  returnUnstoredPrompts(store, [...messages, ...state.queued]);
  if (modelError) {
    store.update({ model: null });
    reportProblem(store, "action", modelError);
  }
  startNextRun(store);
  store.host.onConversation();
}
