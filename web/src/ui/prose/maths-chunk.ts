// The script that adds maths to the Markdown worker, and the styles that its MathML needs.

export { default } from "worker:../../markdown/extras/maths.ts";
export { default as styles } from "temml/dist/Temml-Local.css";
