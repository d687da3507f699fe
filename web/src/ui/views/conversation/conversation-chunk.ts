// The views of an open conversation. They load beside Python, so a closed bubble does without them.
// The chunk has its own copy of what it imports, so none of that may keep state in its module.
export { default as styles } from "../../styles/conversation.css";
export { fileList } from "./files.ts";
export { itemList } from "./items.ts";
export { approvalCard, questionCard } from "./requests.ts";
