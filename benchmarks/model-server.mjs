// A mock of Chat Completions. The last prompt says what to answer: "hello", "deltas N",
// "markdown N", "arguments", "turns N" or "code".
import { createServer } from "node:http";
import { counted } from "./site-server.mjs";

function* deltasFor(messages) {
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const { content } = messages[asked];
  const [verb, count] = (typeof content === "string" ? content : content[0].text).split(" ");
  const results = messages.slice(asked).filter(({ role }) => role === "tool");
  const call = (name, json) => ({
    tool_calls: [
      {
        index: 0,
        id: `c${messages.length}`,
        type: "function",
        function: { name, arguments: json },
      },
    ],
  });
  const more = (json) => ({ tool_calls: [{ index: 0, function: { arguments: json } }] });
  const last = results.at(-1)?.content;

  if (verb === "deltas") {
    for (let n = 0; n < count; n++) yield { content: "word " };
  } else if (verb === "markdown") {
    const block =
      "## A heading\n\nSome **bold** text, `code` and a [link](https://example.org/).\n\n- one\n- two\n\n```python\ndef f(x):\n    return x + 1\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n";
    const pieces = block.match(/[\s\S]{1,5}/g);
    for (let n = 0; n < count; n++) yield { content: pieces[n % pieces.length] };
    yield { content: "\n\nTHE END" };
  } else if (verb === "arguments" && !last) {
    yield call("measure", '{"text":"');
    for (let n = 0; n < 5000; n++) yield more("x".repeat(20));
    yield more('"}');
  } else if (verb === "turns" && results.length < count) {
    // Each call takes the result of the one before, so the last shows that all of them ran.
    yield call("increment", `{"n":${last ?? 0}}`);
  } else if (verb === "code" && !last) {
    yield call("run_python", '{"code":"6 * 7"}');
  } else yield { content: last ?? "Hello there." };
}

export const model = createServer(async (request, response) => {
  response.setHeader("access-control-allow-origin", "*");
  if (request.method === "OPTIONS") {
    const headers = request.headers["access-control-request-headers"] ?? "";
    const allowed = { "access-control-allow-headers": headers, "access-control-max-age": 600 };
    return response.writeHead(204, allowed).end();
  }
  if (request.method !== "POST") return response.writeHead(404).end();
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  const body = Buffer.concat(chunks);
  counted.request = body.length;

  const head = { id: "chatcmpl-1", object: "chat.completion.chunk", created: 1, model: "mock" };
  const write = (fields) => response.write(`data: ${JSON.stringify({ ...head, ...fields })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  let finish = "stop";
  for (const delta of deltasFor(JSON.parse(body).messages)) {
    if (delta.tool_calls) finish = "tool_calls";
    write({ choices: [{ index: 0, delta, finish_reason: null }] });
  }
  write({ choices: [{ index: 0, delta: {}, finish_reason: finish }] });
  write({ choices: [], usage: { prompt_tokens: 9, completion_tokens: 9, total_tokens: 18 } });
  counted.siteAtFirstReply ??= counted.site;
  response.end("data: [DONE]\n\n");
});
