// This name is going away.
export { useRequest as useAsk, type Reply } from "./useRequest";
