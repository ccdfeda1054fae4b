import { defineMessages, locale } from "@ffai/i18n";
import { apiKey, signOut } from "./session";

const messages = defineMessages({
  en: { unreachable: "The server cannot be reached.", answered: (status: number) => `The server answered with status ${status}.` },
  zh: { unreachable: "无法连接服务器。", answered: (status) => `服务器返回了状态码 ${status}。` },
});

interface Status {
  message?: string;
  details?: { fieldViolations?: { field?: string; description?: string }[] }[];
}

/** The server writes in lower case. Any other first word may be a name, which must keep its case. */
const sentence = (text: string) => text.replace(/^(?=(?:an?|it|no|only|that|the|there|this|you|your) )./, (first) => first.toUpperCase());

/** A refused or failed call. Its status is 0 when the server did not answer. */
export class ApiError extends Error {
  /** What is wrong with each field, by its path in the request. */
  readonly fields: Record<string, string> = {};

  constructor(readonly status: number, body: Status = {}) {
    super(sentence(body.message ?? (status ? messages.now().answered(status) : messages.now().unreachable)));
    for (const { field = "", description = "" } of body.details?.flatMap((detail) => detail.fieldViolations ?? []) ?? []) {
      this.fields[field] ??= sentence(description);
    }
  }
}

export interface CallOptions {
  signal?: AbortSignal;
  /** Lets the call outlast the page. */
  keepalive?: boolean;
  headers?: Record<string, string>;
  /** A key to use in place of the signed-in user's; "" sends none. */
  key?: string;
}

/** Makes a call, and returns its response only if it succeeded. A file is sent as it is, and any other body as JSON. */
export async function request(method: string, path: string, body?: unknown, options: CallOptions = {}): Promise<Response> {
  const key = options.key ?? apiKey.get();
  const headers = new Headers(options.headers);
  if (key) headers.set("Authorization", `Bearer ${key}`);
  headers.set("Accept-Language", locale());
  const raw = body instanceof Blob;
  if (body !== undefined && !raw) headers.set("Content-Type", "application/json");
  const response = await fetch(path, { method, headers, signal: options.signal, keepalive: options.keepalive, body: raw ? body : JSON.stringify(body) }).catch((cause: unknown) => {
    throw options.signal?.aborted ? cause : new ApiError(0);
  });
  if (response.ok) return response;
  if (response.status === 401 && key === apiKey.get()) signOut();
  throw new ApiError(response.status, (await response.json().catch(() => ({}))) as Status);
}

const json = async <T>(response: Promise<Response>) => (await (await response).json()) as T;

export const api = {
  get: <T>(path: string, options?: CallOptions) => json<T>(request("GET", path, undefined, options)),
  post: <T = unknown>(path: string, body: unknown = {}, options?: CallOptions) => json<T>(request("POST", path, body, options)),
  put: <T = unknown>(path: string, body: unknown, options?: CallOptions) => json<T>(request("PUT", path, body, options)),
  patch: <T = unknown>(path: string, body: unknown, options?: CallOptions) => json<T>(request("PATCH", path, body, options)),
  delete: <T = unknown>(path: string, options?: CallOptions) => json<T>(request("DELETE", path, undefined, options)),
};

/** A template whose values stay single path segments: path`/api/keys/${id}`. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw(parts, ...values.map(encodeURIComponent));

/** Adds a query string, leaving out empty values. */
export function withQuery(base: string, query: Record<string, string | number | boolean | undefined>): string {
  const present = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const search = new URLSearchParams(present.map(([name, value]) => [name, String(value)])).toString();
  return search ? `${base}?${search}` : base;
}

export const asError = (cause: unknown): Error => (cause instanceof Error ? cause : new Error(String(cause)));
