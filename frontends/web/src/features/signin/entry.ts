/** What every way of signing in shares. */
import type { ListModelsResponseJson } from "@ffai/protocol/gen/modelrouter/v1/modelrouter";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { api } from "../../platform/api";
import { can, inSample, signIn, type KeyKind, type Me } from "../../platform/session";

/** Public routes get no key: a refusal must not end a session that this browser already has. */
export const postPublic = <T>(route: string, body: object) => api.post<T>(`/api/public/${route}`, body, { key: "" });

export interface SignedIn {
  session: { key: string };
}

/** Whether to walk this user through adding a provider. It is offered once in each browser. */
async function needsWelcome(me: Me, key: string): Promise<boolean> {
  const mark = `ffai.welcomed.${me.organization}`;
  if (!can(me, "config.manage") || inSample(me) || localStorage.getItem(mark)) return false;
  const models = await api.get<ListModelsResponseJson>("/api/models", { key }).catch(() => undefined);
  if (models?.demo) localStorage.setItem(mark, "yes");
  return !!models?.demo;
}

/** Checks a key, and goes in with it. */
export async function enter(key: string, next = "/", kind?: KeyKind) {
  const me = await api.get<Me>("/api/me", { key });
  const target = next === "/" && (await needsWelcome(me, key)) ? "/welcome" : next;
  signIn(key, kind);
  navigate(target, { replace: true });
}

/** The code after a link's #, which this takes out of the address bar. */
export function useLinkCode(): string {
  const [code, setCode] = useState(location.hash.slice(1));
  useEffect(() => {
    function take() {
      if (!location.hash) return;
      setCode(location.hash.slice(1));
      history.replaceState(null, "", location.pathname + location.search);
    }
    take();
    addEventListener("hashchange", take);
    return () => removeEventListener("hashchange", take);
  }, []);
  return code;
}

/** Spends a code that works only once, however often React runs effects. */
export function useSpend(code: string, spend: (code: string) => void) {
  const spent = useRef("");
  const run = useEffectEvent(spend);
  useEffect(() => {
    if (code && spent.current !== code) run((spent.current = code));
  }, [code]);
}

const flowKey = "ffai.signin";

export async function startProvider(org: string, provider: string, next: string) {
  const { url, flow } = await postPublic<{ url: string; flow: string }>("signin/oidc/start", { org, provider });
  sessionStorage.setItem(flowKey, JSON.stringify({ flow, next }));
  location.assign(url);
}

export function takeFlow(): { flow?: string; next?: string } {
  const saved = sessionStorage.getItem(flowKey);
  sessionStorage.removeItem(flowKey);
  return JSON.parse(saved ?? "{}") as { flow?: string; next?: string };
}
