// "Save as recording": Python makes it from the log, and the dev server writes the file.
import type { Conversation } from "../api.ts";

/** Returns what to tell the author. */
export async function saveRecording(conversation: Conversation): Promise<string> {
  if (conversation.running) return "Wait for the reply to end, and then save.";
  const python = Reflect.get(conversation, Symbol.for("py-agent.python"));
  const recording: { text: string; warnings: string[] } = await python.call("recording", []);
  if (!recording.text) return ["There is no reply to record.", ...recording.warnings].join("\n");
  const post = { method: "POST", body: JSON.stringify(recording) };
  const response = await fetch(new URL("dev/recording", import.meta.url), post).catch(() => {});
  if (!response?.ok) return "The recording was not saved. Is py-agent dev still running?";
  return response.json();
}
