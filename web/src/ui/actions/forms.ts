// Actions that download what draws a question, and say what is wrong with one.
import { importChunk } from "../../client/chunks.ts";
import { messageOf } from "../../protocol.ts";
import type { ChatStore } from "../state/store.ts";

/** Does nothing unless a question is open. A failure can be tried again. */
export async function loadForms(store: ChatStore) {
  const questions = store.state.requests.filter((request) => request.kind === "question");
  if (store.state.forms || !questions.length) return;
  let problem: string | undefined;
  try {
    const forms = await importChunk(() => import("../forms/form-chunk.ts"), store.services.site());
    store.update({ forms });
  } catch (error) {
    problem = messageOf(error);
  }
  for (const { id } of questions) setQuestionProblem(store, id, problem);
}

export function setQuestionProblem(store: ChatStore, id: string, problem?: string) {
  const requests = store.state.requests.map((each) =>
    each.id === id ? { ...each, problem } : each,
  );
  store.update({ requests });
}
