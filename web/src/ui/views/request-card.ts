// What the card of a request is made of.
import type { Word } from "../words.ts";
import type { Icon } from "./icons.ts";

/** What one kind puts in the frame. Its named inputs become the fields of the answer. */
export interface RequestCard {
  part: string;
  icon: Icon;
  title: string;
  besideTitle?: unknown;
  /** Whether screen readers are interrupted with the title. */
  isAlert?: boolean;
  body: unknown;
  besideButtons?: unknown;
  /** For a form that checks and gives its own answer. */
  answer?(form: HTMLFormElement): void;
  answerLabel: Word;
  declineLabel: Word;
  /** Whether Enter in a field answers. Otherwise it declines. */
  answersOnEnter?: boolean;
}
