// The floor: fetch, split lines, JSON.parse, and call the tool in place.
const TOOLS = { increment: ({ n }) => n + 1, measure: ({ text }) => text.length };

async function reply({ url, key }, messages, onText) {
  const response = await fetch(`${url}/v1/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${key}` },
    body: JSON.stringify({ model: "mock", stream: true, messages }),
  });
  const message = { role: "assistant", content: "" };
  let rest = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const events = (rest + text).split("\n\n");
    rest = events.pop();
    for (const event of events) {
      const delta = event === "data: [DONE]" ? null : JSON.parse(event.slice(6)).choices[0]?.delta;
      if (delta?.content) {
        message.content += delta.content;
        onText(delta.content);
      } else if (delta?.tool_calls && !message.tool_calls) message.tool_calls = delta.tool_calls;
      else if (delta?.tool_calls) {
        message.tool_calls[0].function.arguments += delta.tool_calls[0].function.arguments;
      }
    }
  }
  return message;
}

export async function start(server) {
  return () => {
    const messages = [];
    return async (prompt, onText) => {
      messages.push({ role: "user", content: prompt });
      for (;;) {
        messages.push(await reply(server, messages, onText));
        const call = messages.at(-1).tool_calls?.[0];
        if (!call) return;
        const result = TOOLS[call.function.name](JSON.parse(call.function.arguments));
        messages.push({ role: "tool", tool_call_id: call.id, content: String(result) });
      }
    };
  };
}
