import { locale } from "@ffai/i18n";
import { saveFile } from "@ffai/renderer";
import { ApiError, request, withQuery } from "../../platform/api";
import { apiKey } from "../../platform/session";

/** A path in the user's storage, or in a project's. */
export type Located = { path: string; projectId?: string };

export const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export const contentOf = async (file: Located, signal?: AbortSignal) => (await request("GET", withQuery("/api/files/content", file), undefined, { signal })).blob();

export const download = async (file: Located) => saveFile(nameOf(file.path), await contentOf(file));

/** Uses XMLHttpRequest, as fetch reports no progress. */
export function upload(to: Located & { overwrite: boolean }, content: Blob, signal: AbortSignal, onProgress: (share: number) => void) {
  return new Promise<void>((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("PUT", withQuery("/api/files/content", to));
    call.setRequestHeader("Authorization", `Bearer ${apiKey.get()}`);
    call.setRequestHeader("Accept-Language", locale());
    call.responseType = "json";
    call.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 0);
    call.onloadend = () => (call.status === 200 ? resolve() : reject(new ApiError(call.status, (call.response as object | null) ?? undefined)));
    signal.addEventListener("abort", () => call.abort());
    call.send(content);
  });
}
