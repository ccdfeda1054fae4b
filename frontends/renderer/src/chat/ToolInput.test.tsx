import { setLanguage } from "@ffai/i18n";
import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { ToolInput } from "./ToolInput";

const html = (json: string) => renderToStaticMarkup(<ToolInput json={json} />);

test.each(["202E", "200B", "2066", "00A0", "FE0F", "000D", "3164", "E0041"])("U+%s cannot hide in a key, a value or a diff", (code) => {
  const hidden = String.fromCodePoint(parseInt(code, 16));
  const drawn = html(JSON.stringify({ [`a${hidden}`]: `b${hidden}`, before: "", after: `c${hidden}` }));
  expect(drawn).not.toContain(hidden);
  expect(drawn.split(`U+${code}<`)).toHaveLength(4);
});

test.each([{ before: "a\n", after: "b\n" }, { new_string: "b", old_string: "a" }, { edits: [{ oldText: "a", newText: "b" }] }])(
  "%j is a diff",
  (input) => expect(html(JSON.stringify(input))).toContain("<del>a</del><ins>b</ins>"),
);

test("a short list is shown item by item, and any other as JSON", () => {
  const drawn = html('{"to":["a@x.example","7"],"fields":[{"name":"Total"}],"none":[],"mixed":["a",1]}');
  for (const part of [">a@x.example<", ">&quot;7&quot;<", ">Total<", ">[]<", "&quot;a&quot;,\n  1"]) expect(drawn).toContain(part);
});

test("in Chinese, only the keys and codes of FFAI's own tools are put in words", () => {
  const json = '{"decision":"reject","title":"reject","constructor":"x","weekdays":["mon","other"]}';
  setLanguage("zh");
  const [own, other] = [renderToStaticMarkup(<ToolInput json={json} own />), html(json)];
  setLanguage("en");
  for (const part of [">决定<", ">拒绝<", ">reject<", ">constructor<", ">other<"]) expect(own).toContain(part);
  expect(other).not.toMatch(/\p{Script=Han}/u);
});

test("every field is shown, with its digits and its type", () => {
  const drawn = html('{"id":8123456789012345677,"id":"7","edits":[{"old":"a","new":"b","all":true}]}');
  for (const part of [">8123456789012345677<", ">&quot;7&quot;<", ">all<", ">true<"]) expect(drawn).toContain(part);
});
