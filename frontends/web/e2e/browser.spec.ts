import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, expectAccessible, screenshot, test, type Org } from "./support";
import { dialog, press } from "./support/admin";
import { say } from "./support/chat";
import { chart, draw, sales, table } from "./support/displays";

test.beforeEach(async ({ org }) => {
  await org.admin.call("POST", "/api/config/tools", { capabilities: [{ name: "browser", enabled: true }], webFetch: { enabled: false, allowedDomains: ["127.0.0.1"] } });
  const { available } = await org.member.call<{ available?: boolean }>("GET", "/api/browser-profile");
  test.skip(!available, "the server has no sandbox with Chromium");
});

async function startShop(org: Org) {
  const server = createServer((_, response) => {
    response.writeHead(200, { "Content-Type": "text/html", "Set-Cookie": "cart=tea" }).end(`<button onclick="this.textContent = 'Ordered'">Order</button>`);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  await org.operator.call("POST", "/api/config/directory", { organizations: [{ name: org.name, allowedHosts: ["127.0.0.1"] }] });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}

test("a click asks first, and the user clears what the site has stored", async ({ page, stage, org }) => {
  const url = await startShop(org);
  const calls = [{ tool: "Browser_open", input: { url } }, { tool: "Browser_click", input: { url, ref: "e1", name: "Order" } }];
  await stage.script(`Order at ${url}`, ...calls.map((call) => ({ calls: [call] })), { text: "It is ordered." });
  await page.goto("/");
  await say(page, `Order at ${url}`);
  await expect(page.getByText("The agent acts with your sign-in on this site.")).toBeVisible({ timeout: 60_000 });
  await expect(page.getByText("Open a page in the browser")).toBeVisible();
  await screenshot(page, "browser-approval");
  await press(page, "Allow once");
  await expect(page.getByText("It is ordered.")).toBeVisible({ timeout: 60_000 });
  expect((await stage.seen()).prompts.at(-1)?.results.at(-1)).toContain("Ordered");

  await page.goto("/settings/account");
  await expect(page.locator(".settings-sites")).toHaveText("127.0.0.1");
  await expectAccessible(page);
  await page.locator(".settings-sites").scrollIntoViewIfNeeded();
  await screenshot(page, "browser-profile");
  await press(page, "Clear profile");
  await press(dialog(page), "Clear profile");
  await expect(page.getByText("No site has stored anything.")).toBeVisible();
});

test("the server pictures a display when no client is attached", async ({ stage, org }) => {
  test.slow();
  const sessionId = await draw(stage, org.member, sales(chart, table));
  await stage.script("Look", { calls: [{ tool: "Display_snapshot", input: { surfaceId: "sales" } }] }, { text: "It reads well." });
  await org.member.ask("Look", { sessionId });
  const last = (await stage.seen()).prompts.at(-1);
  expect(last?.results.at(-1)).toContain("as the web app draws it");
  expect(last?.images).toBe(1);
});

test("a native app gets a picture of one chart", async ({ page, stage, org }) => {
  test.slow();
  const display = { sessionId: await draw(stage, org.member, sales(table, chart)), surfaceId: "sales" };
  const { image } = await org.member.call<{ image: string }>("POST", "/api/chart-pictures", { ...display, path: ["1"] });
  await page.setContent(`<img alt="chart" src="data:image/png;base64,${image}">`);
  await expect(page.getByRole("img")).toHaveJSProperty("naturalWidth", 1080);
  expect(await org.member.call("POST", "/api/chart-pictures", { ...display, path: ["1"] })).toEqual({ image });
});
