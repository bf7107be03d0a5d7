import { useEffect, useRef, useState } from "preact/hooks";
import type { Endpoints } from "./messages";
import { LinkError, request, RETRY_MS, session } from "./session";

export interface Reply<T> {
  data?: T;
  error?: string;
  /** A newer one is on its way. */
  isStale: boolean;
}

/**
 * Sends `body` to `path`, unless that is undefined, and again whenever it or `stamp` changes. Only
 * one request is under way at a time, so that quick steps do not pile up work for the debugger. A
 * request that is lost on the way is sent again, and meanwhile the last reply stays, as stale.
 */
export function useRequest<P extends keyof Endpoints>(
  path: P,
  body: Endpoints[P][0] | undefined,
  stamp: unknown = session.state.epoch,
): Reply<Endpoints[P][1]> {
  const key = JSON.stringify([body, stamp, session.link]);
  const [reply, setReply] = useState<{ key?: string; data?: Endpoints[P][1]; error?: string }>({});
  const isPending = useRef(false);
  useEffect(() => {
    if (!body || isPending.current || reply.key === key || session.link !== "up") return;
    isPending.current = true;
    void request(path, body)
      .then(
        (data) => ({ key, data }),
        async (error: Error) => {
          if (!(error instanceof LinkError)) return { key, error: error.message };
          await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
          return { ...reply, key: undefined };
        },
      )
      .then((newer) => {
        isPending.current = false;
        setReply(newer);
      });
  }, [key, reply]);
  return body ? { ...reply, isStale: reply.key !== key } : { isStale: false };
}
