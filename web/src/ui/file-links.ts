// Works out which of a conversation's files a link in a reply means.

/** An address that may as well be one of the site's pages. It names a file only by its whole path. */
const PAGE = /^\/(?!mnt\/|tmp\/)(.*\/)?([^.]*|.*\.html?)([?#].*)?$/;

function decoded(link: string) {
  try {
    return decodeURIComponent(link);
  } catch {
    return link;
  }
}

const namesIn = (path: string) =>
  path
    .normalize()
    .split(/[/\\]/)
    .filter((name) => name && name !== ".");

/** How many names they share at their ends. One that differs in case counts for a little less. */
function likeness(link: string[], path: string[]) {
  let score = 0;
  for (let back = 1; back <= Math.min(link.length, path.length); back++) {
    const [a = "", b = ""] = [link.at(-back), path.at(-back)];
    if (a.toLowerCase() !== b.toLowerCase()) return score;
    score += a === b ? 1 : 0.9;
  }
  // Of "a.csv" and "out/a.csv", "/mnt/data/a.csv" means the first.
  return score + (link.length >= path.length ? 0.05 : 0);
}

/** Models put all kinds of folders before a name, so the path that ends most like it is taken. */
export function fileNamedBy(link: string, paths: string[]) {
  for (const spelling of [decoded(link), link, decoded(link.replace(/[?#].*/, ""))]) {
    const names = namesIn(spelling.replace(/^[a-z]+:/i, ""));
    if (paths.includes(names.join("/"))) return names.join("/");
    if (PAGE.test(link) || !names.length) continue;
    const [best, next] = [...new Set(paths)]
      .map((path) => ({ path, score: likeness(names, namesIn(path)) }))
      .sort((a, b) => b.score - a.score);
    if (best?.score && best.score !== next?.score) return best.path;
  }
  return undefined;
}
