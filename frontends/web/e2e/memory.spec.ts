import { expect, expectAccessible, screenshot, test } from "./support";

const propose = (input: object) => ({ calls: [{ tool: "Memory_propose", input }] });

test("a proposal is accepted in the chat, then edited, restored, found and forgotten", async ({ page, stage, org }) => {
  await stage.script("Remember my day", propose({ name: "expenses", description: "Files claims on <b>Fridays</b>", body: "差旅报销找财务部。" }), { text: "I have proposed it." });
  await page.goto(`/c/${await org.member.ask("Remember my day")}`);
  const card = page.getByRole("region", { name: "Memory proposal expenses" });
  await expect(card).toContainText("<b>Fridays</b>");
  await expectAccessible(page);
  await screenshot(page, "memory-card");
  await card.getByRole("button", { name: "Accept" }).click();
  await expect(card.getByRole("status")).toHaveText("Accepted");
  await card.getByRole("link", { name: "Open memory" }).click();

  await page.getByRole("button", { name: "Edit" }).click();
  await page.getByRole("textbox", { name: "Summary" }).fill("Files claims on Mondays");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("dialog")).toBeHidden();
  await page.getByRole("button", { name: "Details" }).click();
  await page.getByRole("region", { name: "Version 1" }).getByRole("button", { name: "Restore" }).click();
  await expect(page.getByRole("region", { name: "Version 3" })).toContainText("Fridays");
  await screenshot(page, "memory-versions");
  await page.getByRole("button", { name: "Close", exact: true }).click();

  await page.getByRole("button", { name: "Add a memory" }).click();
  await page.getByRole("textbox", { name: "Name" }).fill("Diet ");
  await page.getByRole("textbox", { name: "Summary" }).fill("Eats no peanuts");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(page.getByRole("cell", { name: "peanuts" })).toBeVisible();
  await expectAccessible(page);
  await screenshot(page, "memory-mine");
  await page.getByRole("textbox", { name: "Search memories" }).fill("怎么报销");
  await expect(page.getByRole("row")).toHaveText([/Memory/, /Fridays/]);
  await page.getByRole("button", { name: "Forget", exact: true }).click();
  await page.getByRole("dialog").getByText("Forget", { exact: true }).click();
  await expect(page.getByText("Nothing matches")).toBeVisible();

  await page.goto("/settings/preferences");
  await page.getByRole("combobox", { name: "Language of answers" }).selectOption("zh");
  await expect.poll(() => org.member.call("GET", "/api/me/language")).toEqual({ language: "zh" });
});

test("an admin reviews what a member sends, and writes the profile", async ({ page, pageAs, stage, org }) => {
  await org.admin.call("POST", "/api/memories", { entry: { name: "holidays", scope: "organization", description: "The office shuts on 1 May" } });
  await stage.script("Holidays", propose({ name: "holidays", scope: "organization", description: "The office shuts from 1 to 5 May" }), { text: "Proposed." });
  await org.member.ask("Holidays");
  await page.goto("/memory/review");
  await page.getByRole("button", { name: "Send for review" }).click();
  await expect(page.getByText("Sent for review")).toBeVisible();

  const admin = await pageAs(org.admin);
  await admin.goto("/memory/review");
  await expect(admin.getByRole("region", { name: "Memory proposal holidays" })).toContainText(org.member.email);
  await expectAccessible(admin);
  await screenshot(admin, "memory-review");
  await admin.getByRole("button", { name: "Accept" }).click();
  await expect(admin.getByText("Nothing waits for review")).toBeVisible();
  await page.getByRole("link", { name: "Organisation" }).click();
  await expect(page.getByRole("cell", { name: "1 to 5 May" })).toBeVisible();
  await expect(page.getByRole("button", { name: "Edit" })).toBeHidden();

  await admin.goto("/admin/profile");
  await admin.getByRole("textbox", { name: "About the organisation" }).fill("We make bolts.");
  await admin.getByText("without review").click();
  await admin.getByRole("button", { name: "Save" }).click();
  await expect(admin.getByText("Saved.")).toBeVisible();
  await expectAccessible(admin);
  await screenshot(admin, "memory-profile");
  expect(await org.admin.call("GET", "/api/config/workspace")).toMatchObject({ organizationProfile: { about: "We make bolts." }, memorySettings: { acceptConversationProposals: true } });
});
