import { expect, screenshot, test } from "./support";
import { dialog, fill, look, press, row, submit } from "./support/admin";

test.use({ role: "admin" });

test.describe("from nothing", () => {
  test.use({ configured: false });

  test("a provider is added, tested, edited without loss and deleted", async ({ page, org, stage, problems }) => {
    problems.allow(/status of 400/);
    await page.goto("/admin/providers");
    await expect(page.getByText("No provider yet")).toBeVisible();
    await screenshot(page, "providers-empty");
    await press(page, "Add a provider");
    await submit(page, { Name: "main", "Base URL": stage.modelUrl, "API key": "test-key", Model: "big", "Input price": "0.25" });
    await press(row(page, "main"), "Test");
    await expect(dialog(page)).toContainText("big answered in");
    await look(page, "provider-test");
    await press(dialog(page), "Close");

    const hidden = { name: "big", maxOutputTokens: 777, price: { input: 0.25, cacheRead: 0.1 } };
    await org.admin.call("POST", "/api/config/models", { providers: [{ name: "main", protocol: "openai-chat", baseUrl: stage.modelUrl, models: [hidden] }] });
    await page.reload();
    await press(row(page, "main"), "Edit");
    await expect(page.getByLabel("API key", { exact: true })).toHaveValue("");
    await fill(page, { "Base URL": `${stage.modelUrl}/elsewhere` });
    await press(dialog(page), "Save");
    await expect(dialog(page).getByRole("alert")).toBeVisible();
    await look(page, "provider-form");
    await submit(page, { "Base URL": stage.modelUrl, "Context window": "64000" });
    expect(await org.admin.call("GET", "/api/config/models")).toMatchObject({ providers: [{ models: [{ ...hidden, contextWindow: 64000 }] }] });

    await press(page, "Add a provider");
    await fill(page, { Name: "main", Model: "other" });
    await press(dialog(page), "Save");
    await expect(dialog(page)).toContainText("That name is already in use.");
    await press(dialog(page), "Cancel");
    await look(page, "providers");
    await press(row(page, "main"), "Delete");
    await submit(page, {}, "Delete");
    await expect(page.getByText("No provider yet")).toBeVisible();
  });

  test("a secret is written, used by a server, and never read", async ({ page, stage }) => {
    const answers: Promise<string>[] = [];
    page.on("response", (response) => {
      const endless = response.headers()["content-type"] === "text/event-stream";
      if (response.url().includes("/api/") && !endless) answers.push(response.text().catch(() => ""));
    });
    await page.goto("/admin/secrets");
    await press(page, "Add a secret");
    await submit(page, { Name: "shop-token", Value: "canary-73", "May be sent to": stage.mcpUrl });
    await look(page, "secrets");
    await press(row(page, "shop-token"), "Edit");
    await expect(page.getByLabel("Value")).toHaveValue("");
    await submit(page);

    await page.getByRole("link", { name: "MCP servers" }).click();
    await press(page, "Add a server");
    await fill(page, { Name: "shop", URL: stage.mcpUrl });
    await press(page, "Add one");
    await fill(page.getByRole("group", { name: "Headers" }), { Name: "X-Token", "Source of Value": "shop-token" });
    await submit(page);
    await expect(row(page, "shop")).toContainText("3 tools");
    await press(row(page, "shop"), "Edit");
    await dialog(page).getByRole("group", { name: "Tools that only read" }).getByText("stock", { exact: true }).click();
    await look(page, "server-form");
    await submit(page);
    await press(row(page, "shop"), "Test");
    await expect(dialog(page)).toContainText("edit_file, order, stock");
    await press(dialog(page), "Close");
    await page.getByRole("link", { name: "Tools", exact: true }).click();
    await expect(row(page, "shop__stock")).toContainText("Runs without asking");
    const seen = (await Promise.all(answers)).join();
    expect(seen).toContain("shop-token");
    expect(seen).not.toContain("canary-73");
  });
});

test("each tool and server says why it is unavailable", async ({ page, org, stage }) => {
  await org.admin.call("POST", "/api/config/tools", { mcpServers: [{ name: "wrong", url: new URL("/nowhere", stage.modelUrl).href }] });
  await page.goto("/admin/mcp-servers");
  await expect(row(page, "wrong")).toContainText("Not working");
  await look(page, "servers");
  await press(row(page, "wrong"), "Test");
  await expect(dialog(page).getByRole("alert")).toContainText("The server cannot be used.");
  await press(dialog(page), "Close");

  await page.getByRole("link", { name: "Tool rules" }).click();
  await press(page, "Add a rule");
  await submit(page, { Name: "no-orders", Tools: "shop/order", Effect: "deny" });
  await press(page, "Add a rule");
  await submit(page, { Name: "typo", Tools: "shoe/*", Effect: "ask" });
  await expect(page.getByText("matches no tool")).toBeVisible();
  await look(page, "rules");

  await page.getByRole("link", { name: "Tools", exact: true }).click();
  await expect(row(page, "shop__order")).toContainText(/“no-orders”.*Blocked by a rule/);
  await expect(row(page, "shop__edit_file")).toContainText("Asks first");
  await expect(page.getByText("The server “wrong” is not working.")).toBeVisible();
  await look(page, "tools");
});

test("a list shows that it is loading, says why it failed, and tries again", async ({ page, problems }) => {
  problems.allow(/ERR_FAILED/);
  let fail = () => {};
  const failing = new Promise<void>((resolve) => (fail = resolve));
  await page.route("**/api/config/tools", (route) => failing.then(() => route.abort()), { times: 1 });
  await page.goto("/admin/mcp-servers");
  await expect(page.getByRole("heading", { name: "MCP servers" })).toBeVisible();
  await expect(page.getByRole("status", { name: "Loading…" })).toBeVisible();
  await screenshot(page, "list-loading");
  fail();
  await expect(page.getByText("The server cannot be reached.")).toBeVisible();
  await screenshot(page, "list-error");
  await press(page, "Try again");
  await expect(row(page, "shop")).toBeVisible();
});
