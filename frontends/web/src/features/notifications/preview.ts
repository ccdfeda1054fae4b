/** An answer's start on one line, without the marks of its Markdown. */
export const previewOfText = (markdown: string): string =>
  markdown
    .replace(/^[\s|:-]*-{3}[\s|:-]*$|^\s*(```.*|#+ |> )/gm, "")
    .replace(/\[([^[\]]*)\]\([^()]*\)/g, "$1")
    .replace(/\*\*|`/g, "")
    .replace(/^\|(.*)\|$/gm, (_, cells: string) => `${cells.split("|").map((cell) => cell.trim()).join(" ")} ·`)
    .replace(/\s+/g, " ")
    .replace(/ ·\s*$/, "");

const leaves = (value: unknown): string[] => (typeof value === "object" && value ? Object.values(value).flatMap(leaves) : [String(value)]);

/** The values of a tool's input. The card that the notification leads to shows it exactly. */
export function previewOfInput(json: string): string {
  try {
    // A number keeps its digits.
    const input: unknown = JSON.parse(json, (_, value: unknown, context?: { source?: string }) => (typeof value === "number" ? (context?.source ?? value) : value));
    return leaves(input).join(" · ");
  } catch {
    // A long input is cut short.
    return json;
  }
}
