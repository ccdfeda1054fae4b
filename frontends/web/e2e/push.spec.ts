import type { Page } from "@playwright/test";
import { createECDH, generateKeyPairSync, randomBytes } from "node:crypto";
import { expect, expectAccessible, screenshot, test, type User } from "./support";
import { dialog, fill, look, press, row, submit } from "./support/admin";

test.use({ serviceWorkers: "allow" });

/** Chromium would subscribe at Google, so the page gets a stand-in for that one step. */
async function withoutPushService(page: Page, endpoint: string) {
  const keys = { p256dh: createECDH("prime256v1").generateKeys().toString("base64url"), auth: randomBytes(16).toString("base64url") };
  await page.addInitScript((json) => {
    const subscription = { toJSON: () => json, unsubscribe: () => Promise.resolve(localStorage.removeItem("pushKey")) };
    Object.assign(PushManager.prototype, {
      getSubscription: () => Promise.resolve(localStorage.getItem("pushKey") ? subscription : null),
      subscribe: ({ applicationServerKey }: { applicationServerKey: string }) => (localStorage.setItem("pushKey", applicationServerKey), Promise.resolve(subscription)),
    });
  }, { endpoint, keys });
}

const standing = (user: User) => user.call<{ webKey: string; subscriptions?: unknown[] }>("GET", "/api/push");
const browserKey = (page: Page) => page.evaluate(() => localStorage.getItem("pushKey"));

test("a user switches push on and off, and signing out switches it off", async ({ page, context, stage, org }) => {
  await withoutPushService(page, `${stage.modelUrl}/push`);
  await context.grantPermissions(["notifications"]);
  await page.goto("/settings/account");
  const [box, label] = [page.getByRole("checkbox", { name: "Notify me in this browser" }), page.getByText("Notify me in this browser")];
  await label.click();
  await expect(box).toBeChecked();
  const { webKey, subscriptions } = await standing(org.member);
  expect(subscriptions).toMatchObject([{ platform: "web", current: true }]);
  expect(await browserKey(page)).toBe(webKey);

  await page.reload();
  await expect(box).toBeChecked();
  await expectAccessible(page);
  await screenshot(page, "push");
  await label.click();
  await expect(box).not.toBeChecked();
  expect((await standing(org.member)).subscriptions ?? []).toEqual([]);

  await label.click();
  await expect(box).toBeChecked();
  await press(page, "Sign out");
  await expect.poll(() => browserKey(page)).toBeNull();
});

test.describe("in Chinese", () => {
  test.use({ locale: "zh-CN" });
  test("a browser that refuses notifications says so", async ({ page, context, stage, org }) => {
    await withoutPushService(page, `${stage.modelUrl}/push`);
    await context.grantPermissions([]);
    await page.goto("/settings/account");
    await page.getByText("在此浏览器中通知我").click();
    await expect(page.getByRole("alert")).toContainText("浏览器不允许 FFAI 显示通知");
    await screenshot(page, "push-blocked");
    expect((await standing(org.member)).subscriptions ?? []).toEqual([]);
  });
});

test.describe("an admin", () => {
  test.use({ role: "admin" });
  test("sets up APNs from its key file, switches it off and deletes it", async ({ page, org, stage, problems }) => {
    problems.allow(/400/);
    const platforms = async () => (await org.member.call<{ platforms: string[] }>("GET", "/api/push")).platforms;
    const choose = (text: string) => dialog(page).getByLabel("Key file").setInputFiles({ name: "AuthKey.p8", mimeType: "text/plain", buffer: Buffer.from(text) });
    await page.goto("/admin/push");
    await press(row(page, "APNs"), "Set up");
    await choose("no key");
    await fill(dialog(page), { "Key ID": "ABC123DEFG", "Team ID": "DEF123GHIJ", "Bundle ID": "com.example.ffai", "API address": stage.modelUrl });
    await press(dialog(page), "Save");
    await expect(dialog(page)).toContainText("must be the text of a .p8 file");
    await look(page, "push-platform");
    await choose(generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" }).toString());
    await submit(page);
    await expect.poll(platforms).toEqual(["web", "apns"]);

    await press(row(page, "APNs"), "Edit");
    await dialog(page).getByText("Switch it off").click();
    await submit(page);
    await expect(row(page, "APNs")).toContainText("Off");
    await expect.poll(platforms).toEqual(["web"]);
    await look(page, "push-platforms");
    await press(row(page, "APNs"), "Delete");
    await submit(page, {}, "Delete");
    await expect(row(page, "APNs")).toContainText("Not set up");
  });
});

test("the service worker shows a push, and a repeat only once", async ({ page, context, stage }) => {
  await context.grantPermissions(["notifications"]);
  await page.goto("/");
  await page.evaluate(async () => void (await navigator.serviceWorker.ready));
  const devtools = await context.newCDPSession(page);
  const registered = new Promise<string>((resolve) =>
    devtools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations: [first] }) => first && resolve(first.registrationId)),
  );
  await devtools.send("ServiceWorker.enable");
  const shown = () => page.evaluate(async () => (await (await navigator.serviceWorker.ready).getNotifications()).map(({ tag, body }) => `${tag}: ${body}`).sort());
  // Asking for the list while a notification is still being shown can drop it, so each try delivers anew.
  await expect(async () => {
    for (const id of ["a", "a", "b"]) {
      const data = JSON.stringify({ id, kind: "task_ended", alert: "A result is ready for you." });
      await devtools.send("ServiceWorker.deliverPushMessage", { origin: stage.url, registrationId: await registered, data });
    }
    await expect.poll(shown, { timeout: 2000, intervals: [500] }).toEqual(["a: A result is ready for you.", "b: A result is ready for you."]);
  }).toPass({ timeout: 30_000 });
});
