import { useEffect, useRef, useState } from "preact/hooks";
import type { Paths } from "./protocol";
import { ask, session } from "./session";

export interface Reply<T> {
  data?: T;
  error?: string;
  /** A newer one is on its way. */
  isStale: boolean;
}

/**
 * Asks `question`, unless that is undefined, and again whenever it or `stamp` changes. Only one
 * request is under way at a time, so that quick steps do not pile up work for the debugger.
 */
export function useAsk<P extends keyof Paths>(
  path: P,
  question: Paths[P][0] | undefined,
  stamp: unknown = session.state.epoch,
): Reply<Paths[P][1]> {
  const key = JSON.stringify([question, stamp, session.link]);
  const [reply, setReply] = useState<{ key?: string; data?: Paths[P][1]; error?: string }>({});
  const isAsking = useRef(false);
  useEffect(() => {
    if (!question || isAsking.current || reply.key === key || session.link !== "up") return;
    isAsking.current = true;
    void ask(path, question)
      .then(
        (data) => ({ key, data }),
        (error: Error) => ({ key, error: error.message }),
      )
      .then((newer) => {
        isAsking.current = false;
        setReply(newer);
      });
  }, [key, reply]);
  return question ? { ...reply, isStale: reply.key !== key } : { isStale: false };
}
