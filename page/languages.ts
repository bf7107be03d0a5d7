// Highlighting, and the functions of a file.
import { cpp } from "@codemirror/lang-cpp";
import { python } from "@codemirror/lang-python";
import {
  ensureSyntaxTree,
  HighlightStyle,
  StreamLanguage,
  syntaxHighlighting,
} from "@codemirror/language";
import { fortran } from "@codemirror/legacy-modes/mode/fortran";
import type { EditorState, Extension } from "@codemirror/state";
import { tags } from "@lezer/highlight";

const PARSING_MS = 300;

export interface Heading {
  name: string;
  line: number;
}

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.modifier], class: "keyword" },
  { tag: [tags.typeName, tags.className, tags.standard(tags.variableName)], class: "type" },
  { tag: [tags.number, tags.bool, tags.null], class: "number" },
  { tag: [tags.string, tags.character], class: "string" },
  { tag: tags.comment, class: "comment" },
  { tag: [tags.processingInstruction, tags.meta], class: "directive" },
  {
    tag: [tags.function(tags.variableName), tags.function(tags.definition(tags.variableName))],
    class: "callee",
  },
]);

const isFortran = (file: string): boolean => /\.(f\d*|for|ftn|cuf)$/i.test(file);

export function highlight(file: string): Extension {
  const language = isFortran(file)
    ? StreamLanguage.define(fortran)
    : /\.py[xi]?$/.test(file)
      ? python()
      : cpp();
  return [language, syntaxHighlighting(colours)];
}

export function outline(file: string, state: EditorState): Heading[] {
  const headings: Heading[] = [];
  if (isFortran(file)) {
    state.doc.toJSON().forEach((text, index) => {
      const name = /^(?!\s*end|[c*]\s)[^!'"]*\b(?:subroutine|function|program) +(\w+)/i.exec(
        text,
      )?.[1];
      if (name) headings.push({ name, line: index + 1 });
    });
    return headings;
  }
  ensureSyntaxTree(state, state.doc.length, PARSING_MS)?.iterate({
    enter({ name, from, to }) {
      const head =
        name === "FunctionDefinition" &&
        /([\w:~]+|operator\s*\S+?)\s*\(/.exec(state.sliceDoc(from, to));
      if (head && head[1])
        headings.push({ name: head[1], line: state.doc.lineAt(from + head.index).number });
    },
  });
  return headings;
}
