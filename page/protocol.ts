// What src/faces/web/ sends. Ranks are texts such as "0-3,8".

export type RunState = "stopped" | "running" | "ended" | "released" | "lost";

export interface Answer {
  text: string;
  app?: string;
  ranks?: string;
  error?: boolean;
  state?: RunState;
  file?: string;
  line?: number;
  breakpoint?: number;
}

export interface Entry extends Partial<Answer> {
  number: number;
  command?: string;
}

/** Ranks by the name of their application. */
export type Selection = Record<string, string>;

export interface App {
  name: string;
  size: number;
  launch?: string;
  takesInput: boolean;
  states: Answer[];
}

export interface Breakpoint {
  number: number;
  kind: string;
  location: string;
  condition?: string | null;
  temporary: boolean;
  trace?: string[];
  disabled: boolean;
  placed: boolean;
  /** Without its folder. */
  file?: string;
  line: number;
  advice?: string;
  ranks?: Selection;
}

export interface State {
  epoch: number;
  apps: App[];
  breakpoints: Breakpoint[];
  sets: Record<string, Selection>;
  focus?: Selection;
  deadlock?: string;
  notes: object;
}

export type Book = "prompt" | "output" | "trace";

export interface News {
  version: number;
  number: number;
  state?: State;
  books: Record<Book, Entry[]>;
  busy?: string;
  over: boolean;
}

export interface StackNode {
  label?: string;
  heading: boolean;
  file?: string;
  line: number;
  language?: string;
  ranks: string;
  threads: number;
  gpu: boolean;
  repeats: number;
  children: StackNode[];
  omitted: number;
}

/** The least and the greatest value of some ranks; null if one is not finite. */
export type Column = [number, number] | null;

export interface Variable {
  key: string;
  name: string;
  expression?: string;
  /** As in "$a{0-3}". */
  ranks: string;
  /** Some of the ranks that were asked lack it. */
  partial: boolean;
  text: string;
  error: boolean;
  spread: Column[];
  digest: string;
  opens: boolean;
  parts?: Variable[];
  omitted: number;
}

export interface Axis {
  lower: number;
  count: number;
  shown: number;
}

export interface Piece {
  rank: number;
  type: string;
  fortran: boolean;
  /** The slowest first. */
  axes: Axis[];
  fields: string[];
  field: string;
  kind: "real" | "signed" | "unsigned";
  /** In the program. What is wider than a double comes as one. */
  bytes: number;
  data: string;
}

export interface Pieces {
  app: string;
  ranks: string;
  pieces: Piece[];
}

/** Each path's question and response. */
export interface Paths {
  news: [{ version: number; number: number }, News];
  notes: [object, object];
  interrupt: [object, object];
  run: [{ line: string; ranks?: string }, { over: boolean; said: Entry[] }];
  look: [{ line: string }, { answers: Answer[] }];
  completions: [{ line: string }, { words: string[] }];
  stacks: [{ all: boolean }, { trees: Record<string, StackNode> }];
  verdict: [object, { verdicts: Record<string, string> }];
  files: [object, { files: string[] }];
  source: [{ file: string }, { file: string; text: string }];
  array: [{ expression: string; ranks?: string; field?: string }, Pieces];
  variables: [
    { watches: string[]; locals?: boolean; ranks?: string; open?: Record<string, true> },
    { watches: Variable[]; locals: Variable[] },
  ];
}
