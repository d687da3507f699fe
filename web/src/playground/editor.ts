// The editor: CodeMirror, set up for Python, with a mark for the line at fault.
import {
  defaultKeymap,
  history,
  historyKeymap,
  indentWithTab,
  isolateHistory,
  undo,
} from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import {
  bracketMatching,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
} from "@codemirror/language";
import { EditorState, type Extension, StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  EditorView,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { tagHighlighter, tags } from "@lezer/highlight";

const CLASSES = tagHighlighter([
  { tag: [tags.comment, tags.meta], class: "comment" },
  { tag: tags.keyword, class: "keyword" },
  { tag: tags.string, class: "string" },
  { tag: [tags.number, tags.bool, tags.null], class: "literal" },
  { tag: [tags.function(tags.variableName), tags.definition(tags.className)], class: "name" },
]);

/** Gives the start of the line at fault, or null for none. */
const setFault = StateEffect.define<number | null>();
const FAULT = Decoration.line({ class: "fault" });
const fault = StateField.define({
  create: () => Decoration.none,
  update(marks, { effects, docChanged }) {
    const start = effects.find((effect) => effect.is(setFault))?.value;
    if (typeof start === "number") return Decoration.set(FAULT.range(start));
    return docChanged || start === null ? Decoration.none : marks;
  },
  provide: (field) => EditorView.decorations.from(field),
});

/** A line that wraps goes on further in than it began, so that the code's blocks still show. */
const hangingIndents = EditorView.decorations.of(({ state: { doc }, viewport }) => {
  const marks = [];
  for (let at = viewport.from; at <= viewport.to; at = doc.lineAt(at).to + 1) {
    const depth = Math.min(doc.lineAt(at).text.search(/[^ ]|$/), 16) + 2;
    marks.push(Decoration.line({ attributes: { style: `--hang:${depth}ch` } }).range(at));
  }
  return Decoration.set(marks);
});

/** Lives as long as its playground. */
export class Editor {
  #view: EditorView;
  #extensions: Extension;

  constructor(text: string, root: ShadowRoot, on: { change(): void; run(): void }) {
    const run = () => {
      on.run();
      return true;
    };
    this.#extensions = [
      pythonLanguage,
      syntaxHighlighting(CLASSES),
      indentUnit.of("    "),
      indentOnInput(),
      bracketMatching(),
      lineNumbers(),
      history(),
      // With these two, a link's code cannot hide off to the side or behind control characters.
      EditorView.lineWrapping,
      highlightSpecialChars(),
      hangingIndents,
      fault,
      keymap.of([{ key: "Mod-Enter", run }, indentWithTab, ...defaultKeymap, ...historyKeymap]),
      EditorView.contentAttributes.of({
        "aria-label": "agent.py",
        "aria-description": "Tab indents. To leave the editor, press Escape and then Tab.",
        tabindex: "0",
      }),
      EditorView.updateListener.of(({ docChanged }) => docChanged && on.change()),
    ];
    this.#view = new EditorView({ doc: text, root, extensions: this.#extensions });
  }

  get element() {
    return this.#view.dom;
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  /** Another document, from which Undo cannot get back to this one. */
  open(doc: string) {
    this.#view.setState(EditorState.create({ doc, extensions: this.#extensions }));
    this.#view.scrollDOM.scrollTop = 0;
  }

  /** As one step that can be undone. */
  replace(insert: string) {
    if (insert === this.text) return;
    const changes = { from: 0, to: this.#view.state.doc.length, insert };
    this.#view.dispatch({ changes, annotations: isolateHistory.of("full") });
  }

  undo() {
    undo(this.#view);
  }

  /** Scrolls the editor to it, but not the page. With no number, removes the mark. */
  markFault(number?: number) {
    const view = this.#view;
    const start = number ? this.#line(number).from : null;
    view.dispatch({ effects: setFault.of(start) });
    if (start === null) return;
    const scroll = () => {
      view.scrollDOM.scrollTop = view.lineBlockAt(start).top - view.scrollDOM.clientHeight / 3;
    };
    scroll();
    // Until lines have been drawn, their heights are guesses.
    view.requestMeasure({ read: () => {}, write: scroll });
  }

  goTo(number: number) {
    const { to } = this.#line(number);
    const effects = EditorView.scrollIntoView(to, { y: "nearest", yMargin: 60 });
    this.#view.dispatch({ selection: { anchor: to }, effects });
    this.#view.focus();
  }

  #line(number: number) {
    const { doc } = this.#view.state;
    return doc.line(Math.min(Math.max(number, 1), doc.lines));
  }
}
