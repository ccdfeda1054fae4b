//go:build unix

package device

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ffai/ffai/tests/samplefiles"
)

type object = map[string]any

const secret = "the private diary"

// machine has a workspace, and beside it a folder that is not open.
type machine struct {
	*testing.T
	store        *Store
	top, private string
	tools        []Tool
	lacking      map[string]error
	opened       []string
}

func newMachine(t *testing.T, wanted ...string) *machine {
	t.Parallel()
	top, err := resolved(t.TempDir())
	require.NoError(t, err)
	m := &machine{T: t, top: top, private: filepath.Join(top, "private")}
	m.store, err = OpenStore(filepath.Join(top, "settings"), "https://ffai.test")
	require.NoError(t, err)
	m.store.Workspace = filepath.Join(top, "work")
	m.put("private/diary.txt", secret)
	m.put("work/notes.txt", "one\n  two\n\n\nthree\n")
	system := System{Open: func(_ context.Context, target string) error { m.opened = append(m.opened, target); return nil }}
	m.tools, m.lacking = Tools(t.Context(), m.store, system, append(wanted, ReadFiles, WriteFiles, ListFiles, OpenFiles, OpenLinks))
	return m
}

func (m *machine) put(name, content string) {
	path := filepath.Join(m.top, name)
	require.NoError(m, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(m, os.WriteFile(path, []byte(content), 0o600))
}

func (m *machine) get(name string) string {
	content, err := os.ReadFile(filepath.Join(m.top, name))
	require.NoError(m, err)
	return string(content)
}

func (m *machine) link(target, name string) {
	require.NoError(m, os.Symlink(target, filepath.Join(m.top, name)))
}

func (m *machine) try(name string, input object) (Result, error) {
	encoded, _ := json.Marshal(input)
	for _, tool := range m.tools {
		if tool.Name == name {
			action, err := tool.Plan(Call{Input: encoded})
			if err != nil {
				return Result{}, err
			}
			return action.Run(m.Context())
		}
	}
	panic("there is no tool " + name)
}

func (m *machine) must(name string, input object) string {
	m.Helper()
	result, err := m.try(name, input)
	require.NoError(m, err)
	require.False(m, result.Failed, result.Output)
	return result.Output
}

func (m *machine) refused(cause, name string, input object) {
	m.Helper()
	_, err := m.try(name, input)
	assert.ErrorContains(m, err, cause, "%s %v", name, input)
}

func (m *machine) privateIsUntouched() {
	entries, err := os.ReadDir(m.private)
	require.NoError(m, err)
	assert.Len(m, entries, 1)
	assert.Equal(m, secret, m.get("private/diary.txt"))
}

func (m *machine) linkOutward() {
	m.link(m.private, "work/absolute")
	m.link("../private", "work/relative")
	m.link("relative", "work/chain")
	m.link("..", "work/up")
	m.link("loop", "work/loop")
	m.link("../private/diary.txt", "work/file.txt")
	m.link("../private/new.txt", "work/dangling.txt")
}

func TestNoPathLeadsOutOfTheWorkspace(t *testing.T) {
	m := newMachine(t)
	m.linkOutward()
	m.put("work-other/diary.txt", secret)
	folders := []string{"../private", "sub/../../private", m.private, m.top + "/work/../private", m.top + "/work-other", "absolute", "relative", "chain", "up/private", "loop"}
	files := []string{"file.txt", "dangling.txt", "notes.txt\x00.txt", "a\nb.txt", "a\u202etxt.sh.txt"}
	for _, folder := range folders {
		m.refused("", "LocalFile.list", object{"path": folder})
		files = append(files, folder+"/diary.txt", folder+"/new/new.txt")
	}
	for _, path := range files {
		m.refused("", "LocalFile.read", object{"path": path})
		m.refused("", "LocalFile.read", object{"path": path, "attach": true})
		m.refused("", "LocalFile.write", object{"path": path, "text": "x", "overwrite": true})
		m.refused("", "LocalFile.diff", object{"path": path, "text": ""})
		m.refused("", "LocalFile.diff", object{"path": "notes.txt", "otherPath": path})
		m.refused("", "LocalApp.open", object{"path": path})
	}
	assert.Contains(t, m.must("LocalFile.list", object{"query": "diary"}), "[Nothing]")
	assert.Empty(t, m.opened)

	require.NoError(t, os.Link(filepath.Join(m.private, "diary.txt"), filepath.Join(m.top, "work/hard.txt")))
	m.must("LocalFile.write", object{"path": "hard.txt", "text": "x", "overwrite": true})
	require.NoError(t, syscall.Mkfifo(filepath.Join(m.top, "work/pipe"), 0o600))
	m.refused("not an ordinary file", "LocalFile.read", object{"path": "pipe"})
	m.refused("not a folder", "LocalFile.list", object{"path": "pipe"})
	m.privateIsUntouched()
}

func TestNoMixOfNamesReachesOutside(t *testing.T) {
	m := newMachine(t)
	m.linkOutward()
	names := rapid.SampledFrom([]string{"..", ".", "", "work", "private", "diary.txt", "absolute", "relative", "chain", "up", "file.txt"})
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.SampledFrom([]string{"./", m.top + "/"}).Draw(t, "start") + strings.Join(rapid.SliceOfN(names, 1, 5).Draw(t, "names"), "/")
		read, _ := m.try("LocalFile.read", object{"path": path})
		listed, _ := m.try("LocalFile.list", object{"path": path})
		assert.NotContains(t, read.Output, secret)
		assert.NotContains(t, listed.Output, "diary.txt")
	})
}

func TestAPickedFolderIsOpenUntilItIsClosedOrBecomesALink(t *testing.T) {
	m := newMachine(t)
	m.put("papers/inner/a.txt", "a")
	papers, inner := filepath.Join(m.top, "papers"), filepath.Join(m.top, "papers/inner")
	m.refused("outside", "LocalFile.read", object{"path": inner + "/a.txt"})
	home, _ := os.UserHomeDir()
	for _, tooWide := range []string{"/", home, m.top, m.store.Workspace, filepath.Join(m.top, "settings/devices"), inner + "/a.txt"} {
		_, err := m.store.AddFolder(tooWide)
		assert.Error(t, err, tooWide)
	}
	for _, folder := range []string{papers, inner} {
		_, err := m.store.AddFolder(folder)
		require.NoError(t, err)
	}
	assert.Equal(t, "a", m.must("LocalFile.read", object{"path": inner + "/a.txt"}))
	assert.Contains(t, m.must("LocalFile.list", nil), papers)

	require.NoError(t, os.RemoveAll(inner))
	m.link(m.private, "papers/inner")
	m.refused("escapes", "LocalFile.read", object{"path": inner + "/diary.txt"})
	require.NoError(t, m.store.Grant(Consent{Capability: ReadFiles, Scope: papers}))
	require.NoError(t, m.store.RemoveFolder(papers))
	assert.False(t, m.store.Covers(Consent{Capability: ReadFiles, Scope: papers}))
	m.refused("has become a link", "LocalFile.read", object{"path": inner + "/diary.txt"})
}

func TestFilesAreReadComparedAndListed(t *testing.T) {
	m := newMachine(t)
	m.put("work/q1/Sales.xlsx", string(samplefiles.Excel("Q1", samplefiles.Row(1, "region", "sum")+samplefiles.Row(2, "north", "12"), nil)))
	assert.Regexp(t, `(?s)sheet "Q1".*north \| 12`, m.must("LocalFile.read", object{"path": "q1/Sales.xlsx"}))
	assert.Equal(t, m.get("work/notes.txt"), m.must("LocalFile.read", object{"path": m.top + "/work/notes.txt"}))
	assert.Contains(t, m.must("LocalFile.diff", object{"path": "notes.txt", "text": "one\n  2\n\n\nthree\n"}), "-  two\n+  2\n")
	m.put("work/a.csv", "a,b\n1,2\n")
	assert.Equal(t, "[No differences]", m.must("LocalFile.diff", object{"path": "a.csv", "text": "a,b\n1,2\n"}))
	m.put("work/long.txt", strings.Repeat("line\n", 6000)+"end")
	assert.Regexp(t, `(?s)^\[Part 2 of 2\].*end$`, m.must("LocalFile.read", object{"path": "long.txt", "part": 2}))
	m.refused("at most 2", "LocalFile.read", object{"path": "long.txt", "part": 3})
	assert.Contains(t, m.must("LocalFile.list", object{"query": "SALES"}), "q1/Sales.xlsx\t")
	for i := range pageEntries + 1 {
		m.put(fmt.Sprintf("work/many/%03d", i), "")
	}
	assert.Regexp(t, `(?s)\n199\t[^\n]*\n.*pageToken "200"`, m.must("LocalFile.list", object{"path": "many"}))
	assert.Regexp(t, `^In [^\n]*\n200\t[^\n]*$`, m.must("LocalFile.list", object{"path": "many", "pageToken": "200"}))
}

func TestAWriteIsWholeAndReplacesOnlyWhenAsked(t *testing.T) {
	m := newMachine(t)
	m.refused("already exists", "LocalFile.write", object{"path": "notes.txt", "text": "x"})
	m.refused("would not open", "LocalFile.write", object{"path": "a.xlsx", "text": "x"})
	m.must("LocalFile.write", object{"path": "new/big.txt", "text": strings.Repeat("a", 1<<18)})
	require.NoError(t, os.Chmod(filepath.Join(m.top, "work/new/big.txt"), 0o700))
	m.put("work/new/"+draftPrefix+"killed", "half")
	require.NoError(t, os.Chtimes(filepath.Join(m.top, "work/new", draftPrefix+"killed"), time.Time{}, time.Now().Add(-2*draftLife)))
	var writers sync.WaitGroup
	for _, letter := range "bcd" {
		writers.Go(func() {
			_, err := m.try("LocalFile.write", object{"path": "new/big.txt", "text": strings.Repeat(string(letter), 1<<18), "overwrite": true})
			assert.NoError(t, err)
		})
	}
	for range 50 {
		seen := m.get("work/new/big.txt")
		require.Equal(t, 1<<18, strings.Count(seen, seen[:1]))
	}
	writers.Wait()
	entries, _ := os.ReadDir(filepath.Join(m.top, "work/new"))
	require.Len(t, entries, 1)
	info, _ := entries[0].Info()
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestOnlyDocumentsAndWebPagesAreOpened(t *testing.T) {
	m := newMachine(t)
	for name, content := range map[string]string{
		"run.sh": "true", "run.exe": "x", "a.txt.bat": "x", "app.desktop": "x", "page.html": "x", "macro.xlsm": "x", "bare": "x",
		"script.txt": "#!/bin/sh", "elf.png": "\x7fELF", "entry.txt": "# note\n[Desktop Entry]", "page.txt": "<html><script>",
		"drawing.txt": "<svg></svg>", "late.txt": strings.Repeat("a ", 400) + "<SCRIPT>", "rich.txt": `{\rtf1`, "list.mp3": "#EXTM3U", "rich.docx": `{\rtf1`,
		"archive.txt": zipped("a"), "archive.png": zipped("a"), "java.docx": zipped("[Content_Types].xml", "META-INF/MANIFEST.MF"),
		"macro.xlsx": zipped("[Content_Types].xml", "xl/vbaProject.bin"),
	} {
		m.put("work/"+name, content)
		m.refused("opened", "LocalApp.open", object{"path": name})
	}
	m.link("run.sh", "work/harmless.txt")
	m.refused("through a link", "LocalApp.open", object{"path": "harmless.txt"})
	for _, address := range []string{"file:///a.txt", "javascript:1", "ms-word:ofe", "https://ffai.test@other.test/", "--help", "https://ffai.test/\" x", "https:///a"} {
		m.refused("http or https", "LocalApp.openLink", object{"url": address})
	}
	m.must("LocalApp.open", object{"path": "notes.txt"})
	m.must("LocalApp.openLink", object{"url": "https://ffai.test/a?b=1"})
	assert.Equal(t, []string{m.top + "/work/notes.txt", "https://ffai.test/a?b=1"}, m.opened)
	m.put("work/a.xlsx", zipped("[Content_Types].xml", "xl/workbook.xml"))
	m.must("LocalApp.open", object{"path": "a.xlsx"})
	m.store.changing.RLock()
	m.refused("under way", "LocalApp.open", object{"path": "a.xlsx"})
}

func zipped(names ...string) string {
	var archive strings.Builder
	writer := zip.NewWriter(&archive)
	for _, name := range names {
		_, _ = writer.Create(name)
	}
	_ = writer.Close()
	return archive.String()
}

func TestACommandHasOnlyItsFolder(t *testing.T) {
	m := newMachine(t, RunCommands)
	if err := m.lacking[RunCommands]; err != nil {
		t.Skip(err)
	}
	m.linkOutward()
	shell := func(line string) Result {
		result, err := m.try("Shell.exec", object{"command": line})
		require.NoError(t, err)
		return result
	}
	assert.Equal(t, "one\n", shell("head -1 notes.txt | tee first.txt").Output)
	assert.Equal(t, "one\n", m.get("work/first.txt"))
	assert.Equal(t, Result{Output: "no\n\n[Exit code 3]", Failed: true}, shell("echo no >&2; exit 3"))
	for _, line := range []string{"cat ../private/diary.txt", "cat file.txt", "cat absolute/diary.txt", "echo x > dangling.txt", "ln ../private/diary.txt hard", "ls ../settings"} {
		assert.True(t, shell(line).Failed, line)
	}
	outside, _ := m.try("Shell.exec", object{"command": "cat diary.txt", "folder": "absolute"})
	assert.NotContains(t, outside.Output, secret)
	m.refused("outside", "Shell.exec", object{"command": "true", "folder": "../private"})
	m.privateIsUntouched()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	assert.Contains(t, shell(fmt.Sprintf("bash -c 'echo > /dev/tcp/127.0.0.1/%d'", listener.Addr().(*net.TCPAddr).Port)).Output, "connect")
	assert.Regexp(t, `^((HOME|LANG|PATH|PWD|SHLVL|TMPDIR|_)=.*\n)+$`, shell("env").Output)
	if runtime.GOOS == "linux" {
		assert.Equal(t, "Seccomp:\t2\n", shell("grep Seccomp: /proc/self/status").Output)
		assert.Regexp(t, `(?s)data size +4294967296 .*processes +4096 `, shell("cat /proc/self/limits").Output)
		assert.False(t, shell("touch /tmp/a /dev/shm/b && echo > /dev/null").Failed)
		assert.True(t, shell("touch /dev/a").Failed)
	}
	assert.Contains(t, shell("yes | head -c 1000000").Output, "bytes left out")
	slow, err := m.try("Shell.exec", object{"command": "sleep 600 & sleep 600", "timeoutSeconds": 1})
	require.NoError(t, err)
	assert.Contains(t, slow.Output, "Stopped after 1 seconds")
}

func TestThereIsNoShellWithoutASandbox(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the sandbox is part of this system")
	}
	t.Setenv("PATH", t.TempDir())
	tools, lacking := Tools(t.Context(), &Store{}, System{}, Defaults["cli"])
	assert.Empty(t, tools)
	assert.ErrorContains(t, lacking[RunCommands], "install bubblewrap")
}
