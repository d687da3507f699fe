// What was typed but is not yet in a conversation comes back to the prompt box after a reload.
import { siteUrl } from "../client/site.ts";
import type { Chat } from "./chat.ts";
import { Memory } from "./memory.ts";
import { dustShelves, takeFromShelf } from "./shelf.ts";

export async function keepDraft(chat: Chat, name: string, signal: AbortSignal) {
  // The site's id may not be known yet.
  const memory = new Memory(siteUrl(""));
  const { box, outbox } = chat;
  const [ofText, ofFiles] = [`draft-${name}`, `attached-${name}`];
  const write = (text = "", names: string[] = []) => {
    const files = names.length ? JSON.stringify([outbox.shelf.key, names]) : null;
    memory.set("sessionStorage", ofText, text || null);
    memory.set("sessionStorage", ofFiles, files);
  };
  const keep = ({ type }: Event) => {
    if (type !== "pagehide" && !document.hidden) return write();
    const letters = [...outbox.unstored, { text: box.value, files: chat.attachments }];
    write(
      letters.flatMap(({ text }) => text || []).join("\n\n"),
      letters.flatMap(({ files }) => files.map((file) => file.name)),
    );
  };
  box.value ||= memory.get("sessionStorage", ofText) ?? "";
  const attached = memory.get("sessionStorage", ofFiles);
  write();
  addEventListener("pagehide", keep, { signal });
  // A phone discards a hidden tab with no `pagehide`.
  document.addEventListener("visibilitychange", keep, { signal });
  if (attached) {
    const [key, names]: [number, string[]] = JSON.parse(attached);
    chat.attachments.push(...(await takeFromShelf(key)));
    chat.lost = names.filter((name) => !chat.attachments.some((file) => file.name === name));
  }
  chat.changed();
  dustShelves();
}
