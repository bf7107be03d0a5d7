// The editor component, with marks for ranks and breakpoints.
import { search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension, RangeSet, StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  EditorView,
  gutter,
  GutterMarker,
  highlightSpecialChars,
  hoverTooltip,
  keymap,
  lineNumbers,
  WidgetType,
} from "@codemirror/view";
import { type ComponentChild, render } from "preact";
import { highlight } from "./languages";

export interface Mark {
  line: number;
  /** The class of a dot in the margin. */
  dot?: string;
  /** The class of the line. */
  tint?: string;
  /** What is shown before the line. */
  beside?: ComponentChild;
  /** What is shown under it: a breakpoint's condition and the like, and a warning. */
  details?: ComponentChild;
  below?: ComponentChild;
}

export interface Handlers {
  click(line: number, wantsForm: boolean): void;
  hover(expression: string): Promise<ComponentChild>;
}

function draw(tag: string, className: string, content: ComponentChild): HTMLElement {
  const element = Object.assign(document.createElement(tag), { className });
  render(content, element);
  return element;
}

class Note extends WidgetType {
  constructor(
    readonly className: string,
    readonly content: ComponentChild,
  ) {
    super();
  }

  toDOM(): HTMLElement {
    return draw("span", this.className, this.content);
  }
}

class Marker extends GutterMarker {
  constructor(
    readonly className: string,
    readonly content?: ComponentChild,
  ) {
    super();
  }

  override toDOM(): HTMLElement {
    return draw("span", this.className, this.content);
  }
}

const setMarks = StateEffect.define<Mark[]>();

const marks = StateField.define<Mark[]>({
  create: () => [],
  update: (old, { effects }) => effects.find((effect) => effect.is(setMarks))?.value ?? old,
});

const decorations = EditorView.decorations.compute([marks], (state) =>
  Decoration.set(
    state.field(marks).flatMap(({ line, tint, details, below }) => {
      const { from, to } = state.doc.line(line);
      return [
        tint ? Decoration.line({ class: `tint ${tint}` }).range(from) : [],
        Object.entries({ details, below }).flatMap(([name, content]) =>
          content
            ? Decoration.widget({ widget: new Note(name, content), side: 2, block: true }).range(to)
            : [],
        ),
      ].flat();
    }),
    true,
  ),
);

function margins(handlers: Handlers): Extension {
  const click = (view: EditorView, { from }: { from: number }, event: Event): boolean => {
    handlers.click(
      view.state.doc.lineAt(from).number,
      event.type === "contextmenu" || (event as MouseEvent).shiftKey,
    );
    return true;
  };
  // With Shift, pressing the button would select the text up to there.
  const domEventHandlers = {
    click,
    contextmenu: click,
    mousedown: (_: EditorView, __: unknown, event: Event) => (event as MouseEvent).shiftKey,
  };
  const markers =
    (make: (mark: Mark) => Marker | false) =>
    ({ state }: EditorView): RangeSet<GutterMarker> =>
      RangeSet.of(
        state.field(marks).flatMap((mark) => {
          const marker = make(mark);
          return marker ? marker.range(state.doc.line(mark.line).from) : [];
        }),
        true,
      );
  return [
    gutter({
      class: "standing",
      markers: markers(({ beside }) => !!beside && new Marker("", beside)),
    }),
    gutter({
      class: "dots",
      markers: markers(({ dot }) => !!dot && new Marker(`dot ${dot}`)),
      domEventHandlers,
    }),
    lineNumbers({ domEventHandlers }),
  ];
}

// Only a name and its members are evaluated, so that pointing at a call never makes it.
function hovers(handlers: Handlers): Extension {
  return hoverTooltip(async ({ state }, position) => {
    const word = state.wordAt(position);
    const before = word ? state.sliceDoc(state.doc.lineAt(position).from, word.to) : "";
    const expression = /(?<![\w.%>])(?:[a-z_]\w*(?:\.|%|->|::))*[a-z_]\w*$/i.exec(before)?.[0];
    const content = expression && (await handlers.hover(expression));
    return word && content
      ? {
          pos: word.from,
          end: word.to,
          above: true,
          create: () => ({ dom: draw("div", "hover", content) }),
        }
      : null;
  });
}

export function createEditor(
  parent: HTMLElement,
  file: string,
  text: string,
  handlers: Handlers,
): EditorView {
  return new EditorView({
    parent,
    doc: text,
    extensions: [
      EditorState.readOnly.of(true),
      EditorView.editable.of(false),
      EditorView.contentAttributes.of({ tabindex: "0" }),
      highlight(file),
      highlightSpecialChars(),
      search({ top: true }),
      keymap.of(searchKeymap),
      marks,
      decorations,
      margins(handlers),
      hovers(handlers),
    ],
  });
}

// A file that has changed since the build may lack a line.
export function showMarks(view: EditorView, all: Mark[]): void {
  view.dispatch({
    effects: setMarks.of(all.filter(({ line }) => line >= 1 && line <= view.state.doc.lines)),
  });
}

export function reveal(view: EditorView, line: number, yMargin = view.dom.clientHeight / 3): void {
  const { from } = view.state.doc.line(Math.min(Math.max(line, 1), view.state.doc.lines));
  view.dispatch({
    effects: EditorView.scrollIntoView(from, { y: "nearest", yMargin }),
  });
}
