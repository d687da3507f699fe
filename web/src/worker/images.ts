// Scales a photo down to what a model can use, with the browser's own decoders.

/** Past 20 images in a request, Claude refuses a longer side. */
const LONGEST_SIDE = 2000;
const MOST_BYTES = 750_000;
const QUALITIES = [0.85, 0.7, 0.5];

/** Undefined if the image is fine as it is, or this browser cannot read it. */
export async function scaleImage(bytes: Uint8Array<ArrayBuffer>, type: string) {
  try {
    // This turns a photo upright, as its EXIF data says. Not every provider does.
    const image = await createImageBitmap(new Blob([bytes], { type }));
    try {
      const scaled = needsWork(bytes, type, image) ? await encode(image, type) : undefined;
      return scaled && new Uint8Array(await scaled.arrayBuffer());
    } finally {
      image.close();
    }
  } catch {
    return undefined;
  }
}

function needsWork(bytes: Uint8Array, type: string, { width, height }: ImageBitmap) {
  if (bytes.length > MOST_BYTES || Math.max(width, height) > LONGEST_SIDE) return true;
  if (type !== "image/jpeg") return !/^image\/(png|gif|webp)$/.test(type);
  return new TextDecoder("latin1").decode(bytes.subarray(0, 65_536)).includes("Exif\0\0");
}

async function encode(image: ImageBitmap, type: string) {
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const width = Math.ceil(image.width * scale - 0.001);
  const height = Math.ceil(image.height * scale - 0.001);
  const canvas = new OffscreenCanvas(width, height);
  const context = canvas.getContext("2d");
  if (!context) return undefined;
  // JPEG would make what is transparent black.
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, width, height);
  // A screenshot's text stays sharper as a PNG.
  let blob = type === "image/png" ? await canvas.convertToBlob() : undefined;
  for (const quality of QUALITIES) {
    if (blob && blob.size <= MOST_BYTES) break;
    blob = await canvas.convertToBlob({ type: "image/jpeg", quality });
  }
  return blob;
}
