// Puts a source in a URL's fragment, and reads it from there.
//
// The fragment is `in=NAME&py-agent=1.DATA`. NAME says which of a page's playgrounds is meant, 1 is
// the format's version, and DATA is the UTF-8 text as zlib, in base64url with no padding.

const KEY = "py-agent";
const VERSION = "1";
/** Past this, mail and chat programs cut a link, and then some browsers do. */
const MOST_CHARACTERS = 32_000;
const MOST_BYTES = 200_000;

const DAMAGED = "This link is damaged. It may have been cut short when it was copied.";
const TOO_LARGE = "This link holds more code than a playground opens.";
const NEWER = "This link was made by a newer version of this site. Reload the page.";
const TOO_LARGE_TO_SHARE = "This code is too large for a link. Download it, and send the file.";

/** Undefined unless the page's URL is such a link. */
export function currentLink() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const data = fields.get(KEY);
  return data === null ? undefined : { data, name: fields.get("in") };
}

export function dropLink() {
  history.replaceState(history.state, "", location.href.replace(/#.*/, ""));
}

export async function linkTo(source: string, name?: string) {
  const text = new Blob([source]);
  if (text.size > MOST_BYTES) throw new Error(TOO_LARGE_TO_SHARE);
  const stream = text.stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  const data = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  if (data.length > MOST_CHARACTERS) throw new Error(TOO_LARGE_TO_SHARE);
  const fields = new URLSearchParams({ ...(name && { in: name }), [KEY]: `${VERSION}.${data}` });
  return `${location.href.replace(/#.*/, "")}#${fields}`;
}

/** Rejects with a message for the reader. */
export async function sourceIn(link: { data: string }) {
  // A sentence's full stop or bracket may have become part of the link.
  const [, version, data] = /^(\d+)\.([\w-]+)/.exec(link.data) ?? [];
  if (!data) throw new Error(DAMAGED);
  if (version !== VERSION) throw new Error(NEWER);
  if (data.length > MOST_CHARACTERS) throw new Error(TOO_LARGE);
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, next) {
      size += chunk.length;
      if (size > MOST_BYTES) next.error();
      else next.enqueue(chunk);
    },
  });
  try {
    const binary = atob(data.replaceAll("-", "+").replaceAll("_", "/"));
    const bytes = new Blob([Uint8Array.from(binary, (each) => each.charCodeAt(0))]).stream();
    const text = bytes.pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit);
    return (await new Response(text).text()).replace(/\r\n?/g, "\n");
  } catch {
    throw new Error(size > MOST_BYTES ? TOO_LARGE : DAMAGED);
  }
}
