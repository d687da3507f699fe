// Takes files from the visitor, and hands them over, never as something that could run in the page.

export function download(data: Blob | string, path: string) {
  const href = URL.createObjectURL(new Blob([data], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: path.split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Unlike a blob's URL, this has no origin, even if an SVG is opened in a tab of its own. */
export function dataUrl(blob: Blob) {
  return new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** False for a folder, and for a file that has changed or gone since it was picked. */
export async function isReadable(file: File) {
  try {
    const end = await (file.size ? file.slice(-1) : file).arrayBuffer();
    return end.byteLength === Math.min(file.size, 1);
  } catch {
    return false;
  }
}
