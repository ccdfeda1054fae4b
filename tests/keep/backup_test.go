package keep_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
)

func keep(t *testing.T, env []string, args ...string) deployment.Output {
	return deployment.Run(t, append(env, "FFAI_BACKUP_PASSPHRASE=a passphrase for tests"), "", args...)
}

// One installation goes from a directory to a mesh, and from there to a new directory.
func TestABackupMovesEverythingAndStartsPaused(t *testing.T) {
	t.Parallel()
	options, volume := withVolume(t)
	first := deployment.Up(t, options)
	w := newWorld(t, first)
	// A volume that the directory once had is not the one in use.
	require.NoError(t, os.Mkdir(filepath.Join(first.Dir, "files"), 0o700))
	refused(t, keep(t, nil, "backup", filepath.Join(t.TempDir(), "backup"), "--data", first.Dir), "--files")
	talk := w.Member.Send("remember 报销").Finish("success").Last().SessionID
	w.Member.Must("PUT", "/api/files/content?path=plan.txt", "the plan")
	var asked []deployment.Event
	for range 2 {
		stream := w.Member.Send(`do refund {"amount":30}`)
		asked = append(asked, stream.Until("permission_request"))
		stream.Close()
	}
	w.Member.Send(`do ScheduleWakeup {"seconds":3000,"note":"later"}`).Finish("success")
	history := w.Member.History(talk).Transcript()
	w.Admin.Apply("employees: [{name: clerk, disabled: true}]")
	task := w.Member.Must("POST", "/api/tasks", object{"employee": "clerk", "prompt": "queued before"})["id"].(string)

	// Turns go on throughout.
	busy, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	load.Go(func() {
		for busy.Err() == nil {
			w.Admin.Send("busy").Finish("success")
		}
	})
	file := filepath.Join(t.TempDir(), "first.backup")
	refused(t, keep(t, nil, "backup", file, "--data", first.Dir), "--files")
	assert.NoFileExists(t, file)
	must(t, keep(t, options.Env, "backup", file, "--data", first.Dir))
	stop()
	load.Wait()
	refused(t, keep(t, options.Env, "backup", file, "--data", first.Dir), "already exists")
	assert.NotContains(t, read(t, file), read(t, first.Dir, "master-key"))
	refused(t, keep(t, nil, "restore", file, "--data", first.Dir, "--files", t.TempDir()), "not empty")
	refused(t, keep(t, nil, "restore", file, "--data", t.TempDir(), "--files", volume), "not empty")
	verify(t, first)
	first.Processes[0].Stop(t)

	survives := func(d *deployment.Deployment, request deployment.Event) {
		w, calls := w.at(d), len(w.shop.Calls())
		verify(t, d)
		assert.Equal(t, history, w.Member.History(talk).Transcript())
		_, content := w.Member.Do("GET", "/api/files/content?path=plan.txt", nil)
		assert.Equal(t, "the plan", content)
		assert.NotEmpty(t, w.Admin.Audit("type=backup.restored"))
		assert.Equal(t, "echo: hello", w.Member.Send("hello").Finish("success").Answer(), "the provider's key")
		assert.Contains(t, must(t, w.Admin.CLI("", "pause", "list")), "restored from a backup")

		must(t, w.Admin.CLI("", "employees", "start", "clerk"))
		w.Member.Answer(request, "allow")
		w.Member.Send("meanwhile").Finish("success")
		assert.Len(t, w.shop.Calls(), calls, "paused")
		if request.SessionID == asked[0].SessionID {
			assert.Equal(t, "queued", w.Member.Must("GET", "/api/tasks/"+task, nil)["state"])
		}
		must(t, d.Operator(t).CLI("", "resume", "writes", "--everywhere"))
		assert.Equal(t, "echo: queued before", w.Member.WatchTask(task).Finish("success").Answer())
		assert.Equal(t, "success", w.Member.Watch(request.SessionID, 0).Until("result").Subtype)
		assert.Len(t, w.shop.Calls(), calls+1)
		verify(t, d)
	}

	options, _ = withVolume(t)
	options.Prepare = func(d *deployment.Deployment) {
		d.OperatorKey = first.OperatorKey
		report := must(t, keep(t, append(ownerEnv(d), options.Env...), "restore", file))
		t.Log(report)
		assert.Regexp(t, w.Member.Email+` +turn +`+asked[0].SessionID+` +waited for approval .*refund`, report)
		assert.Regexp(t, w.Member.Email+` +timer .* due 2`, report)
		assert.Regexp(t, w.Member.Email+` +task +`+task+` +was queued`, report)
		d.Migrate(t)
	}
	mesh := deployment.Mesh(t, options)
	survives(mesh, asked[0])
	refused(t, keep(t, append(ownerEnv(mesh), "FFAI_CHECKPOINT_DIR="+t.TempDir()), "restore", file, "--without-files"), "database is not empty")
	file = filepath.Join(t.TempDir(), "mesh.backup")
	must(t, keep(t, append(ownerEnv(mesh), options.Env...), "backup", file))

	options, _ = withVolume(t)
	options.Prepare = func(d *deployment.Deployment) {
		cut := filepath.Join(t.TempDir(), "cut.backup")
		whole := read(t, file)
		require.NoError(t, os.WriteFile(cut, []byte(whole[:len(whole)-1]), 0o600))
		refused(t, keep(t, options.Env, "restore", cut, "--data", d.Dir), "damaged")
		must(t, keep(t, options.Env, "restore", file, "--data", d.Dir))
	}
	last := deployment.Up(t, options)
	assert.Equal(t, first.OperatorKey, last.OperatorKey)
	survives(last, asked[1])
}

func TestTheMasterKeyOfADirectoryIsReplaced(t *testing.T) {
	t.Parallel()
	options, _ := withVolume(t)
	d := deployment.Up(t, options)
	w := newWorld(t, d)
	old := read(t, d.Dir, "master-key")
	must(t, deployment.Run(t, nil, "", "rotate-key", "--data", d.Dir))
	w.Member.Send("while it runs").Finish("success")

	// A rotation is cut off between writing the new key and dropping the old.
	_, err := d.Superuser(t).Exec(t.Context(), `
		CREATE FUNCTION public.cut() RETURNS trigger LANGUAGE plpgsql AS
			'BEGIN IF (SELECT count(*) FROM directory.keyring) = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF; RETURN NULL; END';
		CREATE TRIGGER cut AFTER INSERT ON directory.keyring FOR EACH ROW EXECUTE FUNCTION public.cut()`)
	require.NoError(t, err)
	refused(t, deployment.Run(t, nil, "", "rotate-key", "--data", d.Dir), "terminating connection")
	d.Kill(t)
	d.Start(t)
	_, err = d.Superuser(t).Exec(t.Context(), `DROP FUNCTION public.cut CASCADE`)
	require.NoError(t, err)
	d.Kill(t)
	must(t, deployment.Run(t, nil, "", "rotate-key", "--data", d.Dir))

	present, path := read(t, d.Dir, "master-key"), filepath.Join(d.Dir, "master-key")
	require.NoError(t, os.WriteFile(path, []byte(old), 0o600))
	refused(t, deployment.Run(t, nil, "", "up", "--data", d.Dir, "--listen", deployment.FreeAddress()), "master key")
	require.NoError(t, os.WriteFile(path, []byte(present), 0o600))
	d.Start(t)
	w.Member.Send("afterwards").Finish("success")
	assert.Len(t, w.Admin.Audit("type=master_key.rotated"), 2)
	verify(t, d)
}

func TestALeakedRootKeyIsReplaced(t *testing.T) {
	t.Parallel()
	d := deployment.Up(t, deployment.Options{Args: []string{"--starter"}})
	w := newWorld(t, d)
	refused(t, deployment.Run(t, nil, "", "rotate-key", "--root", "--data", d.Dir), "stop all of FFAI")
	for _, finish := range []string{"--finish=false", "--finish"} {
		w.Member.Send("before").Finish("success")
		leaked, masterKey := d.Operator(t), read(t, d.Dir, "master-key")
		d.Kill(t)
		must(t, deployment.Run(t, nil, "", "rotate-key", "--root", finish, "--data", d.Dir))
		assert.NotEqual(t, masterKey, read(t, d.Dir, "master-key"))
		d.OperatorKey = strings.TrimSpace(read(t, d.Dir, "admin-token"))
		d.Start(t)
		assert.NotZero(t, leaked.CLI("", "whoami").Code)
		verify(t, d)
	}
	w.Member.Send("the same key and credential").Finish("success")
	assert.Len(t, w.Admin.Audit("type=root_key.rotated"), 2)

	// The volume in the data directory, as `make run` has it, needs no flag.
	file := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, os.WriteFile(filepath.Join(d.Dir, "files", "note"), []byte("kept"), 0o600))
	must(t, keep(t, nil, "backup", file, "--data", d.Dir))
	restored := deployment.Up(t, deployment.Options{Prepare: func(d *deployment.Deployment) { must(t, keep(t, nil, "restore", file, "--data", d.Dir)) }})
	assert.Equal(t, "kept", read(t, restored.Dir, "files", "note"))
	w.at(restored).Member.Send("restored").Finish("success")
	verify(t, restored)
}

func TestTheMasterKeyOfARunningMeshIsReplaced(t *testing.T) {
	t.Parallel()
	options, _ := withVolume(t)
	d := deployment.Mesh(t, options)
	w := newWorld(t, d)
	const next = "a new master key of more than 32 characters"
	rotate := func(env []string, args ...string) deployment.Output {
		return deployment.Run(t, append(ownerEnv(d), env...), "", append([]string{"rotate-key"}, args...)...)
	}
	restart := func(env ...string) {
		for _, name := range []string{"directory", "trajectory"} {
			d.Hosts(name)[0].Kill(t)
		}
		d.Hosts("directory")[0].AddEnv(env...)
		d.Start(t)
		w.Member.Send("hello").Finish("success")
	}
	refused(t, rotate(nil), "FFAI_NEW_MASTER_KEY")
	refused(t, rotate([]string{"FFAI_MASTER_KEY=" + next}, "--finish"), "not the one")
	must(t, rotate([]string{"FFAI_NEW_MASTER_KEY=" + next}))
	refused(t, rotate([]string{"FFAI_NEW_MASTER_KEY=" + next}, "--finish"), "differs")
	restart()
	restart("FFAI_MASTER_KEY=" + next)
	must(t, rotate([]string{"FFAI_MASTER_KEY=" + next}, "--finish"))
	restart()
	refused(t, deployment.Run(t, append(d.Env("directory"), "FFAI_PUBLIC_URL="+d.URL), "", "serve", "directory", "--listen", deployment.FreeAddress(), "--admin-listen", deployment.FreeAddress()), "master key")
	verify(t, d)

	refused(t, rotate([]string{"FFAI_MASTER_KEY=" + next}, "--root"), "--finish")
	refused(t, rotate([]string{"FFAI_MASTER_KEY=" + next}, "--finish", "--root"), "ffai_directory")
	d.Kill(t)
	must(t, rotate([]string{"FFAI_MASTER_KEY=" + next}, "--finish", "--root"))
	d.Start(t)
	w.Member.Send("under a new root").Finish("success")
	verify(t, d)

	refused(t, deployment.Run(t, []string{"FFAI_DATABASE_RETENTION_URL=" + d.AppURL()}, "", "retain"), "permission denied")
	refused(t, deployment.Run(t, []string{"FFAI_AUDIT_RETENTION_DAYS=6m"}, "", "retain"), "number of days")
	assert.Contains(t, must(t, deployment.Run(t, []string{"FFAI_DATABASE_RETENTION_URL=" + d.RetentionURL()}, "", "retain")), "deleted: 0")
}
