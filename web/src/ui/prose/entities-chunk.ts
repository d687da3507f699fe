// The script that adds HTML's named characters to the Markdown worker.
export { default } from "worker:../../markdown/extras/entities.ts";
