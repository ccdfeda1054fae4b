import { elements, indent, members } from "@ffai/protocol";
import { Diff } from "../Diff";
import { Revealed } from "../Revealed";
import { useInputWords } from "./inputWords";

type Member = [key: string, value: string];

const isString = (json: string) => json.startsWith('"');
const isRecord = (json: string) => json.startsWith("{");

const maxItems = 30;

/** The elements of a list that reads better one by one than as JSON. */
function itemsOf(key: string, value: string): string[] {
  const items = value.startsWith("[") ? elements(value) : [];
  const plain = items.every(isString) || items.every(isRecord);
  return plain && (key === "edits" || items.length <= maxItems) ? items : [];
}

/** The key that holds the new text, if this key can hold the old: before, oldText, old_string. */
function counterpart(key: string): string | undefined {
  if (key === "before") return "after";
  return /^old([_A-Z]|$)/.test(key) ? key.replace("old", "new") : undefined;
}

/** A tool's input field by field, with nothing left out, rounded or hidden. That of one of FFAI's `own` tools is put in the reader's words. */
export function ToolInput({ json, own = false, depth = 0 }: { json: string; own?: boolean; depth?: number }) {
  const words = useInputWords(own);
  const fields = isRecord(json) ? members(json) : [];
  if (fields.length === 0) return <Value json={json} />;
  const pairs = new Map<Member, Member>();
  for (const field of fields) {
    const other = fields.find(([key]) => key === counterpart(field[0]));
    if (other && isString(field[1]) && isString(other[1])) pairs.set(field, other);
  }
  const paired = new Set(pairs.values());
  return (
    <dl className="ff-input">
      {fields.map((field, i) => {
        if (paired.has(field)) return null;
        const [key, value] = field;
        const other = pairs.get(field);
        const items = depth > 0 ? [] : own && key === "timing" ? [value] : itemsOf(key, value);
        const named = (own && value.startsWith("[") ? elements(value) : [value]).map((each) => words.ofValue(key, each));
        return (
          <div key={i} data-wide={Boolean(other) || items.some(isRecord) || value.length > 120}>
            <dt>
              <Revealed text={other ? `${key} → ${other[0]}` : (words.ofKey(key) ?? key)} />
            </dt>
            <dd>
              {other ? (
                <Diff before={JSON.parse(value) as string} after={JSON.parse(other[1]) as string} />
              ) : named.length > 0 && named.every(Boolean) ? (
                <span className="ff-input-word">{named.join("、")}</span>
              ) : items.length > 0 ? (
                items.map((item, j) => <ToolInput key={j} json={item} own={own} depth={1} />)
              ) : (
                <Value json={value} />
              )}
            </dd>
          </div>
        );
      })}
    </dl>
  );
}

function Value({ json }: { json: string }) {
  const text = isString(json) ? (JSON.parse(json) as string) : "";
  // A string keeps its quotes where it would read as something else without them.
  const bare = text !== "" && !/^[ \t]|[ \t]$|^(-?[\d.]+|true|false|null)$/.test(text);
  return (
    <pre className="ff-pre" tabIndex={json.length > 120 ? 0 : undefined}>
      <Revealed text={bare || text.includes("\n") ? text : indent(json)} />
    </pre>
  );
}
