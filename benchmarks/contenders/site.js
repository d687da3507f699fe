// Asks an agent that was built into a site, as a page of that site would.

export async function start(folder) {
  const { load } = await import(`/${folder}/agent/py-agent.js`);
  window.conversation = await (await load()).conversation();
}

/** The search's hits, and the milliseconds of the search and of the whole run. */
export async function ask(question) {
  const began = performance.now();
  const { outcome, messages } = await conversation.send(question).result;
  const run = performance.now() - began;
  const result = messages.findLast(({ role }) => role === "tool");
  if (outcome !== "success") throw new Error(`The run ended as ${outcome}.`);
  return { hits: result.details.hits, search: result.seconds * 1000, run };
}

export async function forgetIndex() {
  for (const name of await caches.keys()) {
    const cache = await caches.open(name);
    for (const { url } of await cache.keys()) {
      if (url.includes("/assets/site-")) await cache.delete(url);
    }
  }
}
