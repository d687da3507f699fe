// The worker that parses Markdown, so that no reply can hold up the page.
import { parse } from "./parse.ts";
import type { Answer, Source } from "./protocol.ts";

function answer(source: Source): Answer {
  try {
    return parse(source);
  } catch (error) {
    return { error: String(error) };
  }
}

self.onmessage = ({ data }: MessageEvent<Source>) => self.postMessage(answer(data));
