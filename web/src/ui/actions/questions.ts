// Actions that check the answer to a question, and give it.
import { kindOf, messageOf } from "../../protocol.ts";
import type { FieldProblem, QuestionRequest } from "../state/requests.ts";
import type { ChatStore } from "../state/store.ts";
import { attempt } from "./problems.ts";
import { deliver } from "./runs.ts";

/** `found` are the problems that the form itself can see. Python finds the others. */
export async function answerQuestion(
  store: ChatStore,
  { id }: QuestionRequest,
  value: unknown,
  found: FieldProblem[],
) {
  const { conversation } = store.state;
  if (!conversation) return;
  const refuse = (problems: FieldProblem[]) => {
    setProblems(store, id, problems);
    store.host.keepScroll();
    store.host.focus("invalid");
  };
  await attempt(store, async () => {
    const python = store.services.pythonOf(conversation);
    const problems = [...found, ...(await python.call("answer_problems", [id, value ?? null]))];
    if (problems.length) return refuse(problems);
    store.host.scrollToEnd();
    await deliver(store, () =>
      conversation.answer(id, value).catch((error) => {
        if (kindOf(error) !== "usage") throw error;
        refuse([{ field: null, kind: "value_error", message: messageOf(error) }]);
      }),
    );
  });
}

export function setProblems(store: ChatStore, id: string, problems: FieldProblem[]) {
  const { requests } = store.state;
  store.update({
    requests: requests.map((each) => (each.id === id ? { ...each, problems } : each)),
  });
}
