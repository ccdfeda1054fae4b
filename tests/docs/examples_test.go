package docs_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakemcp"
	"github.com/ffai/ffai/tests/fakemodel"
	"github.com/ffai/ffai/tests/samplefiles"
)

// A command that starts any other program needs a cluster, a phone or an installer, and is only parsed.
var runnable = []string{"ffai", "cat", "curl", "echo", "git", "uuidgen"}

// placeholder is a word in capitals, which stands for the shell variable of that name.
var placeholder = regexp.MustCompile(`^[A-Z][A-Z_-]+(/|$)`)

func useBinary(t *testing.T) string {
	binary := os.Getenv("FFAI_TEST_DOCS")
	if binary == "" {
		t.Skip("`make test-docs` runs this, with no outside network")
	}
	deployment.Use(binary)
	return binary
}

// Each page gets a new server, and one shell for all its examples in order. What
// they take for granted is in testdata: see steps.sh.
func TestEveryExampleWorks(t *testing.T) {
	binary := useBinary(t)
	for _, p := range pages(t) {
		if !slices.ContainsFunc(p.blocks, func(b block) bool { return b.language == "sh" || b.language == "yaml" }) {
			continue
		}
		t.Run(p.name(), func(t *testing.T) {
			steps := stepsOf(t, p)
			if len(steps) == 0 {
				t.Skip("every example needs another program")
			}
			home := t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(home, "sample.pdf"), samplefiles.PDF("Ticket"), 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(home, "sample.xlsx"), samplefiles.Excel("Costs", "<sheetData>"+samplefiles.Row(1, "Sales", "12")+"</sheetData>", nil), 0o600))
			model := fakemodel.Start(t, answer)
			stock := func(context.Context, string) fakemcp.Result { return fakemcp.Result{Text: `{"count":50}`} }
			shop := fakemcp.Start(t, fakemcp.Tool{Name: "stock", Handle: stock}, fakemcp.Tool{Name: "order"}, fakemcp.Tool{Name: "refund"})
			d := deployment.Up(t, deployment.Options{Args: []string{"--files", t.TempDir()}, Env: []string{"OPENAI_API_KEY=key", "MAIN_KEY=key"}})
			testdata, err := filepath.Abs("testdata")
			require.NoError(t, err)

			script := fmt.Sprintf(". \"$TESTDATA/steps.sh\" %s\n%s\nfinish", p.name(), strings.Join(steps, "\n"))
			script = strings.NewReplacer("https://ffai.example.com", d.URL, "http://127.0.0.1:7420", d.URL,
				"http://127.0.0.1:9000/v1", model.URL, "http://127.0.0.1:9001/mcp", shop.URL).Replace(script)
			ctx, cancel := context.WithTimeout(t.Context(), 2*deployment.Patience)
			defer cancel()
			shell := exec.CommandContext(ctx, "bash", "-c", script)
			shell.Dir, shell.WaitDelay, shell.SysProcAttr = home, time.Second, &syscall.SysProcAttr{Setpgid: true}
			shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGTERM) }
			shell.Env = append(d.Operator(t).Env(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "HOME="+home, "LANG=C.UTF-8",
				"TESTDATA="+testdata, "DIR="+d.Dir, "MODEL_URL="+model.URL, "SHOP_URL="+shop.URL)
			output, err := shell.CombinedOutput()
			t.Logf("%s", output)
			require.NoError(t, err)
		})
	}
}

func answer(request fakemodel.Request, reply *fakemodel.Reply) {
	if strings.Contains(request.LastUserText(), "Look up the stock") && len(request.Results()) == 0 {
		reply.Call(request.Tool("stock"), "{}")
		return
	}
	reply.Text("An answer.")
}

func stepsOf(t *testing.T, p page) (steps []string) {
	for _, b := range p.blocks {
		var commands []string
		switch {
		case b.language == "sh":
			commands = commandsOf(t, b.code)
		// One that starts with a comment is a fragment, or another program's file.
		case b.language == "yaml" && !strings.HasPrefix(b.code, "# "):
			commands = []string{"tee example.yaml <<'END' | ffai apply -f -\n" + b.code + "END"}
		}
		for _, command := range commands {
			steps = append(steps, "step '"+strings.ReplaceAll(command, "'", `'\''`)+"'")
		}
	}
	return steps
}

func commandsOf(t *testing.T, code string) (commands []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(strings.ReplaceAll(code, "bin/ffai ", "ffai ")), "")
	require.NoError(t, err, code)
	for _, statement := range file.Stmts {
		runs := true
		syntax.Walk(statement, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				runs = runs && slices.Contains(runnable, call.Args[0].Lit())
				for _, word := range call.Args {
					if name := strings.TrimSuffix(placeholder.FindString(word.Lit()), "/"); name != "" {
						word.Parts = []syntax.WordPart{&syntax.Lit{Value: "$" + strings.ReplaceAll(name, "-", "_") + word.Lit()[len(name):]}}
					}
				}
			}
			return true
		})
		var command strings.Builder
		require.NoError(t, syntax.NewPrinter().Print(&command, statement))
		if runs {
			commands = append(commands, command.String())
		} else {
			t.Logf("only parsed: %s", &command)
		}
	}
	return commands
}
