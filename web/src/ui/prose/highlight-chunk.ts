// The script that adds highlighting to the Markdown worker.
export { default } from "worker:../../markdown/extras/highlight.ts";
