import { watchWork } from "@ffai/protocol";
import { useEffect, useRef } from "react";
import { useRefresh } from "../../platform/query";
import { apiKey } from "../../platform/session";
import { whileShown } from "../../platform/shown";
import { createStore, useStore } from "../../platform/store";
import { standing } from "../notifications/standing";

/** Makes up for a word that was lost. */
const fallbackMs = 15_000;

/** Counts changes, over one connection for all who follow it. */
function changes(employees: boolean) {
  const count = createStore(0);
  let followers = 0;
  let stop: (() => void) | undefined;
  function follow() {
    if (followers++ === 0) {
      // A refusal shows at the page's next call.
      stop = whileShown((signal) => void watchWork({ token: apiKey.get }, employees, signal, () => count.set(count.get() + 1)).catch(() => undefined));
    }
    return () => {
      if (--followers === 0) stop?.();
    };
  }
  return { count, follow };
}

const sources = { own: changes(false), employees: changes(true) };

/** Reloads a query when the user's own work or notifications change, or the employees. False stops it. */
export function useLive(query: { reload: () => void; loading: boolean }, of: keyof typeof sources | false = "own") {
  const { reload, loading } = query;
  const version = `${useStore(sources[of || "own"].count)} ${useStore(standing).version}`;
  const seen = useRef(version);
  useEffect(() => (of ? sources[of].follow() : undefined), [of]);
  useEffect(() => {
    if (!of || loading || seen.current === version) return;
    seen.current = version;
    reload();
  }, [of, loading, version, reload]);
  useRefresh(query, of ? fallbackMs : 0);
}
