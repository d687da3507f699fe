// py-agent, through its JS API.

export async function start(_, folder) {
  const { load } = await import(`/${folder}/py-agent.js`);
  window.runtime = await load();
  return async (stored) => {
    await window.conversation?.close();
    window.conversation = await runtime.conversation(stored ? { id: crypto.randomUUID() } : {});
    return async (prompt, onText) => {
      for await (const event of conversation.send(prompt)) {
        if (event.type === "part_delta" && event.kind === "text") onText(event.text);
        else if (event.type === "tool_end") window.toolEndedAt ??= performance.now();
      }
    };
  };
}
