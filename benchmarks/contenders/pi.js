// npm's pi-agent-core.
import { Agent } from "@earendil-works/pi-agent-core";
import { streamSimple } from "@earendil-works/pi-ai/api/openai-completions";

const tool = (name, properties, run) => ({
  name,
  label: name,
  description: name,
  parameters: { type: "object", properties },
  execute: async (_, args) => ({ content: [{ type: "text", text: String(run(args)) }] }),
});
const tools = [
  tool("increment", { n: { type: "number" } }, ({ n }) => n + 1),
  tool("measure", { text: { type: "string" } }, ({ text }) => text.length),
];

export async function start({ url, key }) {
  const model = {
    id: "mock",
    api: "openai-completions",
    provider: "mock",
    baseUrl: `${url}/v1`,
    input: ["text"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  };
  return () => async (prompt, onText) => {
    const agent = new Agent({
      initialState: { model, tools },
      streamFn: streamSimple,
      getApiKey: () => key,
    });
    agent.subscribe(({ assistantMessageEvent: event }) => {
      if (event?.type === "text_delta") onText(event.delta);
    });
    await agent.prompt(prompt);
  };
}
