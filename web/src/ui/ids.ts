// Makes ids for conversations and messages.

/** `crypto.randomUUID` is missing on plain HTTP. */
export function newId(prefix: string) {
  const numbers = crypto.getRandomValues(new Uint32Array(3));
  return `${prefix}_${Array.from(numbers, (number) => number.toString(36)).join("")}`;
}
