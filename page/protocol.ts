// This file is going away.
export type { AppSummary as App } from "./messages";
