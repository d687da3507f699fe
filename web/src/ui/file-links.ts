// Works out which of a conversation's files a link in a reply means.

/** Where models have learnt that files are kept. Other absolute paths are the site's pages. */
const FILE_SYSTEM = /^(sandbox:|file:|attachment:|\/(mnt|tmp|home|workspace|files)\/)/i;

function decoded(link: string) {
  try {
    return decodeURIComponent(link);
  } catch {
    return link;
  }
}

export function fileNamedBy(link: string, paths: string[]) {
  const mayHaveFolders = FILE_SYSTEM.test(link);
  for (const spelling of [decoded(link), link, decoded(link.replace(/[?#].*/, ""))]) {
    const names = spelling
      .normalize()
      .replace(/^(sandbox|file|attachment):/i, "")
      .split("/")
      .filter((name) => name && name !== ".");
    // The longest ending that is a file's path.
    for (let first = 0; first < (mayHaveFolders ? names.length : 1); first++) {
      const path = names.slice(first).join("/");
      if (paths.includes(path)) return path;
    }
  }
  return undefined;
}
