// Adds all of HTML's named characters, such as `&copy;`, to the worker.
import { decodeHTMLStrict } from "entities/decode";

globalThis.extras = { ...globalThis.extras, entities: decodeHTMLStrict };
