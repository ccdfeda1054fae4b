import { Button, Input } from "@douyinfe/semi-ui";
import { Search, SearchX } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Empty } from "../../../ui";
import { useKit } from "./messages";

export interface Column<T> {
  title: string;
  cell: (row: T) => ReactNode;
  /** Aligns figures by their last digit. */
  numeric?: boolean;
}

interface Props<T> {
  label: string;
  rows: T[];
  columns: Column<T>[];
  rowKey: (row: T) => string | undefined;
  actions?: (row: T) => ReactNode;
  /** Gives a long list a search box, which looks in this text, and shows it a page at a time. */
  searchIn?: (row: T) => string;
  /** Shows it a page at a time without that box. */
  paged?: boolean;
  empty: ReactNode;
}

const pageRows = 100;

export function SearchBox(input: { value: string; onChange: (value: string) => void }) {
  const t = useKit();
  return <Input className="kit-search" aria-label={t.search} placeholder={t.search} prefix={<Search size={15} aria-hidden />} maxLength={254} {...input} />;
}

/** A table that becomes a stack of cards on a phone. */
export function Table<T>({ label, rows, columns, rowKey, actions, searchIn, paged = !!searchIn, empty }: Props<T>) {
  const t = useKit();
  const [search, setSearch] = useState("");
  const [limit, setLimit] = useState(paged ? pageRows : Infinity);
  if (rows.length === 0) return <div className="kit-frame">{empty}</div>;
  const wanted = search.trim().toLowerCase();
  const found = searchIn && wanted ? rows.filter((row) => searchIn(row).toLowerCase().includes(wanted)) : rows;
  return (
    <>
      {searchIn && (rows.length > 8 || search) && <SearchBox value={search} onChange={setSearch} />}
      <div className="kit-frame">
        <table className="kit-table" aria-label={label}>
          <thead>
            <tr>
              {columns.map(({ title, numeric }) => (
                <th key={title} data-numeric={numeric}>
                  {title}
                </th>
              ))}
              {actions && (
                <th>
                  <span className="visually-hidden">{t.actions}</span>
                </th>
              )}
            </tr>
          </thead>
          <tbody>
            {found.slice(0, limit).map((row) => (
              <tr key={rowKey(row)}>
                {columns.map(({ title, cell, numeric }) => (
                  <td key={title} data-label={title} data-numeric={numeric}>
                    {cell(row)}
                  </td>
                ))}
                {actions && <td className="kit-actions">{actions(row)}</td>}
              </tr>
            ))}
          </tbody>
        </table>
        {found.length === 0 && <Empty icon={SearchX} title={t.noMatch} />}
      </div>
      {found.length > limit && (
        <Button className="kit-more" onClick={() => setLimit(limit + pageRows)}>
          {t.more}
        </Button>
      )}
    </>
  );
}
