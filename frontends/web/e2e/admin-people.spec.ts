import { expect, test, User } from "./support";
import { dialog, fill, look, press, row, shownOnce, submit } from "./support/admin";

test.use({ role: "admin", configured: false });

test("someone is invited, given a role, and removed with what they own handed on", async ({ page, org, pageAs, problems }) => {
  problems.allow(/status of 401/);
  await page.goto("/admin");
  await press(page, "Invite someone");
  await fill(page, { Email: "new@example.com" });
  await press(page, "Create link");
  await expect(dialog(page)).toContainText("It works once");
  await look(page, "invitation-link");
  const link = await shownOnce(page);
  await expect(row(page, "new@example.com")).toContainText("Invited");
  await look(page, "members");

  const guest = await pageAs();
  await guest.goto(link);
  await expect(guest.getByRole("heading", { name: `Join ${org.name}` })).toBeVisible();
  await expect(guest).toHaveURL(/\/invite$/);
  await fill(guest, { "New password": "a long password", "Repeat it": "another password" });
  await press(guest, "Continue");
  await expect(guest.getByText("The two passwords differ.")).toBeVisible();
  await look(guest, "invitation");
  await fill(guest, { "Repeat it": "a long password" });
  await press(guest, "Continue");
  await expect(guest.getByRole("group", { name: "Account" })).toContainText("new@example.com");

  await press(row(page, "new@example.com"), "Change role");
  await submit(page, { Role: "admin" });
  await expect(row(page, "new@example.com")).toContainText("Administrator");
  await org.admin.call("POST", "/api/config/directory", { projects: [{ name: "Launch", owner: "new@example.com" }] });
  await press(row(page, "new@example.com"), "Remove");
  await expect(dialog(page)).toContainText("Project · Launch");
  await look(page, "remove");
  await submit(page, { "New owner": "" }, "Remove");
  await expect(row(page, "new@example.com")).toHaveCount(0);
  await expect(async () => {
    await guest.reload();
    await expect(guest).toHaveURL(/\/signin/, { timeout: 5000 });
  }).toPass();

  await press(page, "Transfer");
  await submit(page, { "New owner": org.member.email }, "Transfer");
  await page.getByRole("link", { name: "Projects" }).click();
  await expect(row(page, "Launch")).toContainText(org.member.email);
});

test("an admin who leaves takes no key with them", async ({ page, org, stage }) => {
  await org.admin.call("POST", "/api/config/directory", { members: [{ email: "leaver@example.com", role: "admin" }] });
  const keyFrom = async (maker: User, user: string) => new User(stage.url, (await maker.call<{ key: string }>("POST", "/api/keys", { user, name: "spare" })).key);
  const kept = await keyFrom(await keyFrom(org.admin, "leaver@example.com"), org.member.email);
  await page.goto("/admin/members");
  await expect(row(page, org.auditor.email)).toContainText("ask the operator");
  await press(row(page, "leaver@example.com"), "Remove");
  await expect(dialog(page)).toContainText(`${org.member.email} · spare`);
  await dialog(page).getByText("Revoke these keys too").click();
  await look(page, "remove-keys");
  await submit(page, {}, "Remove");
  await expect(kept.call("GET", "/api/me")).rejects.toThrow("401");
  await org.member.call("GET", "/api/me");
});

test("roles, groups and projects are in force once saved", async ({ page, org }) => {
  await page.goto("/admin/roles");
  await press(page, "Add a role");
  await dialog(page).getByText("Read the audit trail").click();
  await look(page, "role-form");
  await submit(page, { Name: "lead", "Data scope": "project" });
  await expect(row(page, "lead")).toContainText("Their projects");
  await look(page, "roles");

  for (const [link, add, name] of [["Groups", "Add a group", "Finance"], ["Projects", "Add a project", "Launch"]] as const) {
    await page.getByRole("link", { name: link }).click();
    await press(page, add);
    await page.getByRole("group", { name: "Members" }).getByText(org.member.email).click();
    await submit(page, { Name: name });
    await expect(row(page, name)).toBeVisible();
    await look(page, link.toLowerCase());
  }
  await page.getByRole("link", { name: "Members" }).click();
  await press(row(page, org.member.email), "Change role");
  await submit(page, { Role: "lead" });

  expect(await org.member.call("GET", "/api/me")).toMatchObject({ role: "lead", scope: "project", groups: ["Finance"] });
  expect(await org.member.call("GET", "/api/projects")).toMatchObject({ projects: [{ name: "Launch" }] });
  const reached = async () => {
    const { records } = await org.member.call<{ records: { event: { userEmail: string } }[] }>("GET", "/api/audit/records");
    return [...new Set(records.map(({ event }) => event.userEmail))];
  };
  expect(await reached(), "not the owner, who is no member").toEqual([]);
  await org.admin.call("POST", "/api/config/directory", { projects: [{ name: "Launch", members: [org.member.email, org.admin.email] }] });
  await expect.poll(reached).toEqual([org.admin.email]);
});

test("a service account's key works until it is revoked", async ({ page, stage }) => {
  await page.goto("/admin/service-accounts");
  await press(page, "Add a service account");
  await submit(page, { Name: "billing", Description: "Posts invoices" });
  await look(page, "service-accounts");
  await press(row(page, "billing"), "New key");
  await fill(page, { "What it is for": "Nightly job" });
  await press(page, "Create");
  const billing = new User(stage.url, await shownOnce(page));
  expect(await billing.call("GET", "/api/me")).toMatchObject({ email: "billing@service.invalid" });

  await page.getByRole("link", { name: "Keys" }).click();
  await expect(row(page, "Nightly job")).toContainText("billing@service.invalid");
  await look(page, "keys");
  await press(row(page, "Nightly job"), "Revoke");
  await submit(page, {}, "Revoke");
  await expect(billing.call("GET", "/api/me")).rejects.toThrow("401");
});

test("the SCIM address and key provision a member", async ({ page, stage }) => {
  await page.goto("/admin/sign-on");
  await press(page, "Create a SCIM key");
  const key = await shownOnce(page);
  const address = await page.getByRole("region", { name: "SCIM provisioning" }).locator("code").innerText();
  expect(address).toBe(`${stage.url}/scim/v2`);
  await new User(address, key).call("POST", "/Users", { schemas: ["urn:ietf:params:scim:schemas:core:2.0:User"], userName: "hired@example.com" });
  await page.getByRole("link", { name: "Members" }).click();
  await expect(row(page, "hired@example.com")).toBeVisible();
});
