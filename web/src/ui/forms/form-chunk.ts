// A question's form. It loads on first use, and so shares no code with py-agent.js.
export { answerOf } from "./answer.ts";
export { fieldsFor } from "./fields.ts";
