// Gives a page tool a name that providers take: WebMCP allows dots, and twice the length.

const PAGE_NAME = /^[\w.-]{1,128}$/;
const LONGEST = 64;

const plain = (name: string) => name.replaceAll(".", "_").replace(/^[\d-]/, "_$&");

function withHash(name: string) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.charCodeAt(0)) >>> 0;
  return `${plain(name).slice(0, LONGEST - 8)}_${hash.toString(36)}`;
}

/** `names` are those of all the page's tools. Python refuses a name that is left unfit. */
export function nameForModel(name: string, names: string[]) {
  const fitted = plain(name);
  if (!PAGE_NAME.test(name) || (fitted === name && name.length <= LONGEST)) return name;
  const clashes = names.some((other) => other !== name && plain(String(other)) === fitted);
  return clashes || fitted.length > LONGEST ? withHash(name) : fitted;
}

/** The one of `names` that the model knows by this name. */
export const nameInPage = (modelName: string, names: string[]) =>
  names.find((name) => name === modelName || withHash(name) === modelName) ??
  names.find((name) => plain(name) === modelName);
