// npm's `ai`.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const tools = {
  increment: tool({ inputSchema: z.object({ n: z.number() }), execute: ({ n }) => n + 1 }),
  measure: tool({ inputSchema: z.object({ text: z.string() }), execute: (a) => a.text.length }),
};

export async function start({ url, key }) {
  const model = createOpenAICompatible({ name: "mock", baseURL: `${url}/v1`, apiKey: key })("mock");
  return () => async (prompt, onText) => {
    const result = streamText({ model, prompt, tools, stopWhen: stepCountIs(100) });
    for await (const text of result.textStream) onText(text);
  };
}
