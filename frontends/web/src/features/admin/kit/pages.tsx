import { Button } from "@douyinfe/semi-ui";
import { SearchX } from "lucide-react";
import { useState } from "react";
import { api, withQuery } from "../../../platform/api";
import { useAction, useQuery } from "../../../platform/query";
import { Empty, FormError } from "../../../ui";
import { useKit } from "./messages";
import { SearchBox } from "./Table";

/** The pages of a list so far, and a button that adds the next. */
export function usePages<P extends { nextPageToken?: string }>(url: string, filter: Parameters<typeof withQuery>[1]) {
  const t = useKit();
  const address = (pageToken?: string) => withQuery(url, { ...filter, pageToken });
  const query = useQuery<P>(address());
  const [added, setAdded] = useState<{ after?: P; pages: P[] }>();
  const later = added?.after === query.data ? (added?.pages ?? []) : [];
  const pages = query.data ? [query.data, ...later] : [];
  const token = pages.at(-1)?.nextPageToken;
  const load = useAction(async () => setAdded({ after: query.data, pages: [...later, await api.get<P>(address(token))] }));
  const more = token && (
    <>
      <FormError error={load.error} />
      <Button className="kit-more" loading={load.pending} onClick={() => load.run()}>
        {t.more}
      </Button>
    </>
  );
  return { query, pages, more };
}

/** The same, for a list that the server searches. A short one has no box, and `noMatch` is set during a search. */
export function useSearchedPages<P extends { nextPageToken?: string }, Row>(url: string, filter: Parameters<typeof withQuery>[1], rowsOf: (page: P) => Row[] | undefined) {
  const t = useKit();
  const [text, setText] = useState<string>();
  const { query, pages, more } = usePages<P>(url, { ...filter, query: text?.trim() });
  const rows = pages.flatMap((page) => rowsOf(page) ?? []);
  const box = (rows.length > 8 || text !== undefined) && <SearchBox value={text ?? ""} onChange={setText} />;
  return { query, rows, more, box, noMatch: text?.trim() ? <Empty icon={SearchX} title={t.noMatch} /> : undefined };
}
