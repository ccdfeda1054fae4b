import { expect, expectAccessible, screenshot, test } from "./support";

test("language and appearance are chosen once and kept", async ({ page }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto("/settings/preferences");
  await expect(page.locator("body")).toHaveAttribute("theme-mode", "dark");
  await expect(page.getByRole("heading", { name: "Preferences" })).toBeVisible();
  await expectAccessible(page);
  await screenshot(page, "preferences");

  await page.getByText("Light", { exact: true }).click();
  await page.getByText("简体中文").click();
  await page.reload();
  await expect(page.getByRole("heading", { name: "偏好设置" })).toBeVisible();
  await expect(page.locator("html")).toHaveAttribute("lang", "zh-CN");
  await expect(page.locator("body")).toHaveAttribute("theme-mode", "light");
  await expectAccessible(page);
});

test("a key that stops working leads to sign-in, which remembers the page", async ({ page, problems }) => {
  problems.allow(/status of 401/);
  await page.goto("/settings/preferences");
  await page.evaluate(() => localStorage.setItem("ffai.key", "ffai_wrong"));
  await page.reload();
  await expect(page).toHaveURL("/signin?next=%2Fsettings%2Fpreferences");
});

test("a member is offered no administration, and a wrong address says so", async ({ page }) => {
  await page.goto("/no/such/page");
  await expect(page.getByText("There is no such page")).toBeVisible();
  await expect(page.getByRole("link", { name: "Administration" })).toHaveCount(0);
  await page.goto("/admin");
  await expect(page.getByText("Your role does not include this page")).toBeVisible();
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true });

  test("entering an area shows its menu, and choosing a page closes it", async ({ page }) => {
    await page.goto("/");
    await page.getByRole("button", { name: "Open the sidebar" }).tap();
    await page.getByRole("link", { name: "Work", exact: true }).tap();
    await page.getByRole("link", { name: "Schedules" }).tap();
    await expect(page.getByRole("navigation", { name: "Sidebar" })).toBeHidden();
    await expect(page.getByRole("heading", { name: "Schedules", exact: true })).toBeVisible();
  });
});
