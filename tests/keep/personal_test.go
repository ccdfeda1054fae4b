package keep_test

import (
	"archive/zip"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
)

// leaveTraces has a user store a word wherever they can, and returns their approval request.
func leaveTraces(t *testing.T, w *world, user, other *deployment.User, word string) (approval string) {
	file := user.Must("POST", "/api/attachments", object{"name": "a.txt", "data": []byte(word + "attached")})["id"]
	user.Send(object{"text": word + "said", "attachmentIds": []any{file}}).Finish("success")
	stream := user.Send(fmt.Sprintf(`do refund {"note":"%sinput"}`, word))
	user.Answer(stream.Until("permission_request"), "allow")
	stream.Finish("success")
	waiting := user.Send(fmt.Sprintf(`do refund {"note":"%swaiting"}`, word))
	waiting.Until("permission_request")
	waiting.Close()
	user.WatchTask(user.Must("POST", "/api/tasks", object{"prompt": word + "assigned"})["id"].(string)).Finish("success")
	user.Must("PUT", "/api/files/content?path=plan.txt", word+"stored")
	document := filepath.Join(t.TempDir(), "notes.md")
	require.NoError(t, os.WriteFile(document, []byte(word+"known"), 0o600))
	for _, args := range [][]string{
		{"memory", "add", "habit", word + "remembered"},
		{"knowledge", "create", "Notes" + word}, {"knowledge", "add", "Notes" + word, document, "--wait"},
		{"items", "add", "Apollo", "Order bolts", "--assignee", user.Email},
		{"budget", "request", "--usd", "20", "--reason", word + "wanted"},
	} {
		must(t, user.CLI("", args...))
	}
	request := object{"title": word + "asked", "approvers": []string{other.Email}, "files": []any{file}}
	return user.Must("POST", "/api/approvals", request)["approval"].(object)["id"].(string)
}

// tablesWith finds text in any column of any table, as text or as bytes.
func tablesWith(t *testing.T, d *deployment.Deployment, text string) (found []string) {
	conn := d.Superuser(t)
	rows, _ := conn.Query(t.Context(), `SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information_schema)' ORDER BY 1`)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	for _, table := range tables {
		var has bool
		require.NoError(t, conn.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM `+table+` r WHERE strpos(r::text, $1) > 0 OR strpos(r::text, $2) > 0)`,
			text, hex.EncodeToString([]byte(text))).Scan(&has))
		if has {
			found = append(found, table)
		}
	}
	return found
}

func contentOf(t *testing.T, files fs.FS) (all string) {
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		all += "== " + name + "\n" + string(content) + "\n"
		return err
	}))
	return all
}

func export(t *testing.T, user *deployment.User, args ...string) string {
	path := filepath.Join(t.TempDir(), "data.zip")
	must(t, user.CLI("", append([]string{"data", "export", path}, args...)...))
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer func() { _ = archive.Close() }()
	return contentOf(t, archive)
}

func TestOnePersonIsExportedAndErased(t *testing.T) {
	t.Parallel()
	for name, kind := range deployment.Kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options, volume := withVolume(t)
			workspaces := t.TempDir()
			options.Env = append(options.Env, "FFAI_SANDBOX_WORKSPACES="+workspaces)
			d := kind(t, options)
			w := newWorld(t, d)
			leaver := w.Member
			w.Admin.Apply(fmt.Sprintf("projects: [{name: Apollo, open: true, owner: %s}]", leaver.Email))
			asked, toDecide := leaveTraces(t, w, leaver, w.Admin, "zebra"), leaveTraces(t, w, w.Admin, leaver, "okapi")
			must(t, leaver.CLI("", "approvals", "comment", toDecide, "zebracommented"))
			userID := leaver.Must("GET", "/api/me", nil)["userId"].(string)
			var orgID string
			require.NoError(t, d.Superuser(t).QueryRow(t.Context(), `SELECT org_id::text FROM directory.organizations WHERE name = $1`, w.Name).Scan(&orgID))
			workspace := filepath.Join(workspaces, orgID+"_"+userID)
			require.NoError(t, os.Mkdir(workspace, 0o700))

			own := export(t, leaver)
			for _, trace := range strings.Fields("attached said input stored remembered known wanted asked commented") {
				assert.Contains(t, own, "zebra"+trace)
			}
			assert.Regexp(t, `"prompt": ?"zebraassigned"`, own)
			assert.NotContains(t, own, "okapi")
			assert.NotContains(t, own, providerKey)
			refused(t, w.Admin.CLI("", "data", "export", "--user", leaver.Email, "--reason", "curious"), "auditor")
			refused(t, w.Auditor.CLI("", "data", "export", "--user", leaver.Email), "reason")
			assert.Contains(t, export(t, w.Auditor, "--user", leaver.Email, "--reason", "a court asked"), "zebrasaid")
			assert.Len(t, w.Admin.Audit("type=personal_data.exported"), 2)

			erase := func(user *deployment.User, email string, more ...string) deployment.Output {
				return user.CLI("", append([]string{"data", "erase", email, "--reason", "they asked"}, more...)...)
			}
			refused(t, erase(leaver, w.Admin.Email), "config.manage")
			refused(t, erase(w.Admin, w.Admin.Email), "yourself")
			refused(t, erase(w.Admin, w.Auditor.Email), "operator")
			refused(t, erase(w.Admin, "nobody@example.com"), "not a present or removed member")
			deployment.Eventually(t, "the notices to be taken", func() bool { return !slices.Contains(tablesWith(t, d, "okapi"), "outbox.notices") })
			others := tablesWith(t, d, "okapi")

			// A lock holds the erasure up halfway, and every process is killed there.
			obstacle, err := d.Superuser(t).Begin(t.Context())
			require.NoError(t, err)
			_, err = obstacle.Exec(t.Context(), `LOCK storage.results`)
			require.NoError(t, err)
			must(t, erase(w.Admin, leaver.Email, "--no-wait"))
			refused(t, w.Admin.CLI("", "invite", leaver.Email), "being erased")
			deployment.Eventually(t, "half an erasure", func() bool {
				_, listed := w.Admin.Do("GET", "/api/erasures", nil)
				return strings.Contains(listed, "sandboxrunner")
			})
			d.Kill(t)
			_ = obstacle.Rollback(t.Context())
			d.Start(t)
			deployment.Eventually(t, "the erasure's end", func() bool { return len(w.Admin.Audit("type=erasure.finished")) == 1 })

			verify(t, d)
			assert.Empty(t, tablesWith(t, d, "zebra"))
			assert.Equal(t, []string{"trajectory.records"}, tablesWith(t, d, leaver.Email))
			// Jobs hold only ids, and go once they have run.
			assert.Subset(t, []string{"directory.revocations", "directory.tenures", "trajectory.records", "workspace_jobs.river_job"}, tablesWith(t, d, userID))
			assert.Equal(t, others, tablesWith(t, d, "okapi"))
			assert.NoDirExists(t, workspace)
			stored := contentOf(t, os.DirFS(volume))
			assert.NotContains(t, stored, "zebra")
			assert.Contains(t, stored, "okapi")
			assert.Regexp(t, `(?s)withdrawn.*@erased.invalid|@erased.invalid.*withdrawn`, must(t, w.Admin.CLI("", "approvals", "show", asked)))
			assert.Contains(t, must(t, w.Admin.CLI("", "approvals", "show", toDecide)), "@erased.invalid")
			assert.Equal(t, 2, strings.Count(must(t, w.Admin.CLI("", "items", "list", "Apollo")), "Order bolts"))
			w.Admin.Send("still here").Finish("success")

			assert.Contains(t, must(t, erase(w.Admin, leaver.Email)), "Erased.", "a removed member, again")
			if name == "mesh" {
				return
			}
			nextHolder := func() *deployment.User {
				must(t, w.Admin.CLI("", "invite", leaver.Email))
				next := *leaver
				next.Key = w.Admin.Must("POST", "/api/keys", object{"user": leaver.Email})["key"].(string)
				return &next
			}
			second := nextHolder()
			w.Admin.Apply(fmt.Sprintf("projects: [{name: Diary, owner: %s}]", leaver.Email))
			second.Send("tapirsaid").Finish("success")
			must(t, second.CLI("", "memory", "add", "plan", "sharedwords", "--scope", "project", "--target", "Diary"))
			request := second.Must("POST", "/api/approvals", object{"title": "Leave", "approvers": []string{w.Admin.Email}})["approval"].(object)["id"].(string)
			must(t, second.CLI("", "approvals", "comment", request, "tapircommented"))
			assert.Contains(t, export(t, second), "sharedwords")
			must(t, w.Admin.CLI("", "delete", "member", leaver.Email))

			third := nextHolder()
			third.Send("quaggasaid").Finish("success")
			assert.NotRegexp(t, "tapir|sharedwords|Diary", export(t, third))
			must(t, erase(w.Admin, leaver.Email+".removed-1.invalid"))
			assert.Empty(t, tablesWith(t, d, "tapir"))
			assert.NotContains(t, tablesWith(t, d, leaver.Email), "workspace.memories")
			assert.Contains(t, export(t, third), "quaggasaid")
			verify(t, d)
		})
	}
}
