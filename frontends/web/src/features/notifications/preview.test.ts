import { expect, test } from "vitest";
import { previewOfInput, previewOfText } from "./preview";

test("an answer loses its marks and keeps its words", () => {
  expect(previewOfText("# Due\n\n**Two** in [Apollo](/project/Apollo):\n\n| Item | Day |\n|---|--:|\n| `a` | 2 |\n| b | 3 |")).toBe("Due Two in Apollo: Item Day · a 2 · b 3");
});

test("an input gives its values, or else its text", () => {
  expect(previewOfInput('{"spec":{"title":"周报","days":[1,2]}}')).toBe("周报 · 1 · 2");
  expect(previewOfInput('{"cut":"sho')).toBe('{"cut":"sho');
});
