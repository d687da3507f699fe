// Reads an agent file's PEP 723 block, as py_agent/agent_file.py does for a build.
import { parse, TomlError } from "smol-toml";
import type { Isolation } from "../ui/state/store.ts";

const BLOCK = /^# \/\/\/ script[ \t]*\n((?:#(?: .*)?\n)*?)# \/\/\/[ \t]*$/m;
/** Only a build can add to these. */
const BUILT = ["code-packages", "files", "include"];

type Table = Record<string, unknown>;

const asText = (value: unknown) => (typeof value === "string" ? value : "");
const asTexts = (value: unknown) => (Array.isArray(value) ? value.map(asText).filter(Boolean) : []);

/** The `[tool.py-agent]` table. For bad TOML, throws an error that reads as a traceback does. */
export function settingsOf(source: string): Table {
  const block = BLOCK.exec(source);
  if (!block) return {};
  try {
    const { tool } = parse((block[1] as string).replace(/^# ?/gm, "")) as { tool?: Table };
    return { ...(tool?.["py-agent"] as Table) };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const line = source.slice(0, block.index).split("\n").length + error.line;
    const reason = error.message.split("\n")[0]?.replace("Invalid TOML document: ", "");
    throw new Error(`File "agent.py", line ${line}\nThe script block is not valid: ${reason}`);
  }
}

export function welcomeOf(settings: Table): Isolation["settings"] {
  return {
    title: asText(settings.title) || "Assistant",
    description: asText(settings.description),
    greeting: asText(settings.greeting),
    suggestions: asTexts(settings.suggestions),
  };
}

/** What these settings ask for that only a build can give, such as `pandas in code-packages`. */
export function builtNeeds(settings: Table) {
  return BUILT.flatMap((key) => asTexts(settings[key]).map((entry) => `${entry} in ${key}`));
}
