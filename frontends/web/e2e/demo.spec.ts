import { expect, expectAccessible, screenshot, switchLanguage, test } from "./support";
import { button, transcript } from "./support/chat";
import { ffai } from "./support/cli";

test.use({ role: "nobody", configured: false });

test("`ffai demo` signs in to a sample on which every starter works, in both languages", async ({ page, stage }, info) => {
  const { stdout } = await ffai(stage, info.outputDir, ["demo"], { FFAI_URL: stage.url, FFAI_TOKEN: stage.operatorKey });
  await page.goto(/http\S+#\S+/.exec(stdout)?.[0] ?? "");
  await expect(page.getByText("This is a sample organisation")).toBeVisible();
  await expectAccessible(page);
  await screenshot(page, "demo");
  for (const prompt of await page.locator(".starter span").allTextContents()) expect(stdout).toContain(prompt);

  const scenes = [
    { en: "Write the agenda", zh: "拟定议程" },
    { en: "I read 10 of", zh: "示例项目的 10 个工作项" },
    { en: "was sent", zh: "已提交，正在等待", asks: true },
    { en: "runs on weekdays", zh: "将在每个工作日", asks: true },
    { en: "150 USD a night", zh: "每晚不超过 150 美元" },
  ];
  for (const language of ["en", "zh"] as const) {
    await switchLanguage(page, language);
    for (const [at, scene] of scenes.entries()) {
      await page.goto("/");
      await page.locator(".starter").nth(at).click();
      if (scene.asks) await button(page, /^(Allow once|允许一次)$/).click();
      await expect(page.getByRole("article")).toContainText(scene[language]);
    }
  }
  await switchLanguage(page, "en");
  await expect(transcript(page).locator(".bill")).toContainText("demo/demo");
});

test.describe("a reader of Chinese", () => {
  test.use({ role: "member" });

  test("gets the server's refusals in the interface's language, whatever the browser's", async ({ page, problems }) => {
    problems.allow(/status of 400/);
    await page.goto("/");
    await switchLanguage(page, "zh");
    await page.locator("input[type=file]").setInputFiles({ name: "费用.csv", mimeType: "text/csv", buffer: Buffer.from("b2bfc3c5", "hex") });
    await expect(page.getByText("它不是 UTF-8 编码")).toBeVisible();
  });
});
