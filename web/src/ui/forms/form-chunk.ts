// A question's form. It loads on first use, and so shares no code with py-agent.js.

export { fieldsFor } from "./fields.ts";
export { answerOf } from "./schema.ts";
