import { expect, expectAccessible, screenshot, test } from "./support";
import { button, chart, draw, openDrawer, sales, save, table } from "./support/displays";

test("a saved display opens in the library, and outlives its conversation", async ({ page, stage, org }) => {
  await page.goto("/library");
  await expect(page.getByText("Nothing saved yet")).toBeVisible();
  await screenshot(page, "library-empty");

  const sessionId = await draw(stage, org.member, sales(chart, table, button));
  const drawer = await openDrawer(page, sessionId);
  await drawer.getByRole("button", { name: "Save to library" }).click();
  await drawer.getByRole("link", { name: "open in library" }).click();
  await expect(page.getByRole("link", { name: "Open its conversation" })).toHaveAttribute("href", `/c/${sessionId}`);
  await org.member.call("DELETE", `/api/agent/sessions/${sessionId}`);
  await page.reload();
  await expect(page.getByRole("cell", { name: "华南" })).toBeVisible();
  await expect(page.getByRole("button", { name: "Check stock" })).toBeDisabled();
  await expectAccessible(page);
  await screenshot(page, "artifact");
});

test("artifacts are renamed, tagged, searched, pinned and deleted", async ({ page, stage, org }) => {
  const sessionId = await draw(stage, org.member, sales(table));
  for (const title of ["January", "February", "March"]) await save(org.member, sessionId, title);
  await page.goto("/library");
  const titles = page.getByRole("article").getByRole("heading");
  const card = (name: string) => page.getByRole("article", { name });
  await expect(titles).toHaveText(["March", "February", "January"]);

  await card("January").getByRole("button", { name: "Pin" }).click();
  await expect(titles).toHaveText(["January", "March", "February"]);
  await card("February").getByRole("button", { name: "Rename and tag" }).click();
  await page.getByRole("textbox", { name: "Title" }).fill("二月销售报表");
  await page.getByRole("textbox", { name: "Tags" }).fill("finance，Q1, finance");
  await screenshot(page, "library-edit");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(titles).toHaveText(["January", "March", "二月销售报表"]);
  await expectAccessible(page);
  await screenshot(page, "library");

  await card("二月").getByRole("button", { name: "finance" }).click();
  await expect(titles).toHaveText(["二月销售报表"]);
  await page.getByRole("button", { name: "Stop filtering by finance" }).click();
  await expect(titles).toHaveCount(3);
  const search = page.getByRole("textbox", { name: "Search the library" });
  await search.fill("销售");
  await expect(titles).toHaveText(["二月销售报表"]);

  await card("二月").getByRole("button", { name: "Delete" }).click();
  await page.getByRole("dialog").getByText("Delete", { exact: true }).click();
  await expect(page.getByText("Nothing matches")).toBeVisible();
  await search.fill("");
  await card("March").click();
  await expect(page.getByRole("cell", { name: "North" })).toBeVisible();
});
