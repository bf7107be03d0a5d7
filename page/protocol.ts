// Hand-written types that are going away. Import from "./messages" instead.
import type { Endpoints } from "./messages";
export type {
  Answer,
  Entry,
  Selection,
  AppSummary as App,
  WebBreakpoint as Breakpoint,
} from "./messages";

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
interface Untyped {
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

export type Paths = Omit<Untyped, keyof Endpoints> & Endpoints;
