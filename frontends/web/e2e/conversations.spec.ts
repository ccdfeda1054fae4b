import { readFileSync } from "node:fs";
import { expect, expectAccessible, screenshot, test } from "./support";
import { button, choose, say, transcript } from "./support/chat";

test("conversations are renamed, pinned, moved, exported and deleted", async ({ page, org, problems }) => {
  await org.admin.call("POST", "/api/config/directory", { projects: [{ name: "Launch 发布", open: true }] });
  const sessionId = await org.member.ask("Budget question");
  await page.goto(`/c/${sessionId}`);
  const sidebar = page.getByRole("navigation");
  const group = (name: string) => sidebar.getByRole("group", { name, exact: true });

  // By keyboard alone.
  await sidebar.getByRole("button", { name: "Actions for Budget question" }).press("Enter");
  await expect(page.getByRole("menuitem", { name: "Rename" })).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("textbox", { name: "Title" })).toBeFocused();
  await page.keyboard.type("Q3 <budget>");
  await expectAccessible(page);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "Q3 <budget>" })).toBeVisible();

  await choose(page, /^Actions for/, "Pin");
  await expect(group("Pinned").getByRole("link")).toHaveText("Q3 <budget>");
  await expect(group("Today")).toHaveCount(0);

  await choose(page, /^Actions for/, "Move to a project");
  await page.getByRole("dialog").getByText("Launch 发布").click();
  await screenshot(page, "chat-move");
  await button(page, "Save").click();
  await button(page, "Launch 发布").click();
  await expect(group("Launch 发布").getByRole("listitem")).toHaveText("Q3 <budget>");

  const download = page.waitForEvent("download");
  await choose(page, /^Actions for/, "Export as Markdown");
  expect((await download).suggestedFilename()).toMatch(/\.md$/);
  expect(readFileSync(await (await download).path(), "utf8")).toContain("You said: Budget question");

  await page.getByRole("link", { name: "New chat in Launch 发布" }).click();
  await say(page, "Inside the project");
  await expect(group("Launch 发布").getByRole("listitem")).toHaveCount(2);
  await expectAccessible(page);
  await screenshot(page, "chat-projects");

  await group("Pinned").getByRole("link").click();
  await expect(transcript(page)).toContainText("Budget question");
  await choose(page, /^Actions for Q3/, "Delete");
  await screenshot(page, "chat-delete");
  await button(page, "Delete").click();
  await expect(page).toHaveURL("/");
  await expect(sidebar).not.toContainText("Q3");

  problems.allow(/status of 404/);
  await page.goto(`/c/${sessionId}`);
  await expect(page.getByText("does not exist, or was deleted")).toBeVisible();
  await screenshot(page, "chat-gone");
});

test("the list has pages, and search finds Chinese inside a conversation", async ({ page, org }) => {
  await org.member.ask("请问差旅报销流程是什么", { sessionId: await org.member.ask("Oldest") });
  for (let i = 0; i < 42; i += 6) await Promise.all(Array.from({ length: 6 }, (_, j) => org.member.ask(`Chat ${i + j}`)));
  await page.goto("/");
  const rows = page.getByRole("navigation").getByRole("listitem");
  await expect(rows).toHaveCount(40);
  await button(page, "Show more").click();
  await expect(rows).toHaveCount(43);
  await expect(button(page, "Show more")).toHaveCount(0);

  await page.keyboard.press("Control+K");
  await page.keyboard.insertText("报销");
  await expect(rows).toHaveText(["Oldest"]);
  await page.getByRole("searchbox").fill("100% & more");
  await expect(page.getByText("No chat has those words.")).toBeVisible();
});
