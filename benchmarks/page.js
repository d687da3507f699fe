// Times a contender in the page. Each one's `start` gives a function that opens a conversation,
// which is a function of a prompt and a callback for the reply's text.

const KEY = "made-up-for-the-benchmarks";
const EXPECTED = {
  hello: () => "Hello there.",
  deltas: (count) => "word ".repeat(count),
  arguments: () => "100000",
  turns: (count) => count,
  code: () => "42",
};

let open;
let converse;

/** Milliseconds until the whole reply has arrived. Throws if it is wrong. */
async function ask(prompt) {
  const [verb, count] = prompt.split(" ");
  const began = performance.now();
  let text = "";
  await converse(prompt, (more) => {
    text += more;
  });
  const took = performance.now() - began;
  if (text !== EXPECTED[verb](count)) throw new Error(`${prompt} gave: ${text.slice(0, 200)}`);
  return took;
}

window.bench = {
  ask,

  async visit({ module, argument, url, prompt }) {
    const began = performance.now();
    open = await (await import(`/contenders/${module}.js`)).start({ url, key: KEY }, argument);
    converse = await open();
    if (prompt) await ask(prompt);
    return (window.toolEndedAt ?? performance.now()) - began;
  },

  async fresh(stored = false) {
    converse = await open(stored);
  },

  /** The median of 21 turns, in a conversation of about this many messages. */
  async turnAt(messages) {
    await this.fresh();
    for (let count = 20; count < messages; count += 2) await ask("hello");
    const times = [];
    for (let n = 0; n < 21; n++) times.push(await ask("hello"));
    return times.sort((a, b) => a - b)[10];
  },
};
