// Adds the chat bubble to every page, with a tool that opens another page.
import "./agent/py-agent.js";

const chat = document.createElement("py-agent-chat");
chat.setAttribute("mode", "bubble");
chat.setAttribute("theme", "light");
let destination;

chat.tools = [
  {
    name: "open_page",
    description: "Take the reader to a page of the handbook, once your answer is finished.",
    inputSchema: {
      type: "object",
      properties: { path: { type: "string", pattern: "^docs/[a-z-]+\\.md$" } },
      required: ["path"],
    },
    async execute({ path }, { signal }) {
      const name = path.slice("docs/".length, -".md".length);
      const url = new URL(name === "index" ? "./" : `./${name}/`, import.meta.url);
      if (!(await fetch(url, { signal })).ok) throw new Error(`There is no page ${path}.`);
      destination = url;
      return `Opening the ${name} page.`;
    },
  },
];

// Leaving the page any sooner would cut the run short.
chat.addEventListener("py-agent-event", ({ detail: event }) => {
  if (event.type !== "run_end") return;
  if (destination && event.outcome === "success") location.assign(destination);
  destination = undefined;
});

document.body.append(chat);
