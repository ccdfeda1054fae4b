import { createContext, useContext } from "react";
import { inDesktop } from "./desktop";
import { createStore, storedString } from "./store";

/** The answer of GET /api/me. */
export interface Me {
  userId: string;
  email: string;
  organization: string;
  role: string;
  permissions?: string[];
}

/** The signed-in user's API key. While it is empty, every private page leads to /signin. The desktop app replaces it with the real one. */
export const apiKey = inDesktop ? createStore("desktop") : storedString("ffai.key");

const keyKind = storedString("ffai.keyKind");

/** A session ends when its user signs out. An API key that they pasted lives on. */
export type KeyKind = "session" | "pasted";

export function signIn(key: string, kind: KeyKind = "session") {
  if (key !== apiKey.get()) keyKind.set(kind);
  apiKey.set(key);
}

export const hasSession = () => !inDesktop && keyKind.get() !== "pasted";

export const signOut = () => (inDesktop ? location.assign("/desktop/signout") : apiKey.set(""));

/** Where to go once signed in: the page that was asked for, if it is one of ours. */
export function afterSignIn(): string {
  const next = new URLSearchParams(location.search).get("next") ?? "";
  return /^\/(?![/\\])\S*$/.test(next) ? next : "/";
}

export const MeContext = createContext<Me | undefined>(undefined);

/** The signed-in user. Public pages have none. */
export function useMe(): Me {
  const me = useContext(MeContext);
  if (!me) throw new Error("useMe is for pages that need a signed-in user");
  return me;
}

/** Whether this is the organisation that `ffai demo` loads. */
export const inSample = (me: Me): boolean => me.organization === "ffai-sample";

export const can = (me: Me, permission: string): boolean => me.permissions?.includes(permission) ?? false;
