import { expect, test, type Browser, type Page, type Request } from "@playwright/test";
import { readFileSync } from "node:fs";
import { atMost } from "./support/measure";

/** The large workload of `make bench` gives its small and its large organisation. */
const servers = JSON.parse(process.env.BENCH_SERVERS ?? "[]") as { url: string; tokens: Record<string, string>; pages: string[] }[];
const limitMs = 1000;

// The routes are read as text, since importing them would load the app.
const routes = [...readFileSync("src/app/routes.ts", "utf8").matchAll(/^ {2}\{ path: "([^"]+)",(.*)/gm)]
  .filter(([, , rest]) => !rest?.includes("frame:"))
  .map(([, path = "", rest = ""]) => ({ path: path.replace(/\/:\w+\?/, ""), who: /permission: "(?!agent\.use)/.test(rest) ? "admin" : "heavy" }))
  .filter(({ path }) => !path.includes(":"));

async function signIn(browser: Browser, url: string, token = ""): Promise<Page> {
  const page = await (await browser.newContext({ baseURL: url })).newPage();
  const made = await fetch(`${url}/api/signin/links`, { method: "POST", headers: { authorization: `Bearer ${token}` }, body: "{}" });
  await page.goto(((await made.json()) as { url: string }).url);
  await expect(page).not.toHaveURL(/signin/);
  // The first screen is not charged for the app's own start.
  await visit(page, "/");
  return page;
}

/** Times from following a link within the app until its last answer is drawn. */
async function visit(page: Page, path: string) {
  const open = new Set<Request>();
  const seen = { ms: 0, bytes: 0 };
  const began = Date.now();
  const counts = (request: Request) => !/\/(events|poll)\b/.test(request.url());
  const start = (request: Request) => counts(request) && open.add(request);
  const end = (request: Request) => {
    if (open.has(request)) void request.sizes().then(({ responseBodySize }) => (seen.bytes += responseBodySize), () => 0);
    open.delete(request);
  };
  page.on("request", start).on("requestfinished", end).on("requestfailed", end);
  await page.evaluate((to) => history.pushState(null, "", to), path);
  // An answer may lead to more requests, so the page has to stay quiet for some frames.
  for (let quiet = 0; quiet < 5; ) {
    const loading = await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => done(!!document.querySelector(".state-loading")))));
    quiet = loading || open.size > 0 ? 0 : quiet + 1;
    if (quiet === 1) seen.ms = Date.now() - began;
  }
  page.off("request", start).off("requestfinished", end).off("requestfailed", end);
  return seen;
}

test("every screen opens quickly in a large organisation", async ({ browser }) => {
  test.skip(servers.length === 0, "make bench runs this");
  const figures = [];
  for (const { url, tokens, pages } of servers) {
    const windows = { admin: await signIn(browser, url, tokens.admin), heavy: await signIn(browser, url, tokens.heavy) };
    const times = [];
    for (const { path, who } of [...routes, ...pages.map((path) => ({ path, who: "heavy" }))]) times.push({ path, ...(await visit(windows[who as "admin"], path)) });
    figures.push(times);
    await Promise.all(Object.values(windows).map((page) => page.context().close()));
  }
  const [small = [], large = []] = figures;
  const ranked = large.map((screen, index) => ({ ...screen, small: small[index]?.ms })).toSorted((a, b) => b.ms - a.ms);
  for (const { path, ms, bytes, small } of ranked) atMost(`${path} (small ${small} ms; ${Math.round(bytes / 1024)} KB)`, ms, limitMs, "ms");
});
