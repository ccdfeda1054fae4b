//go:build desktop

// Package desktop_test uses the real desktop app with a mouse and keyboard. `make test-desktop` builds it, and gives it a display.
package desktop_test

import (
	"encoding/json"
	"fmt"
	"image"
	"os"
	"regexp"
	"testing"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakemodel"
)

type object = deployment.Object

const (
	// consentTitle also matches the Chinese one.
	consentTitle, barTitle = "FFAI (asks for your consent|[^a-z].*)", "FFAI is using this computer"
	handbook               = "https://handbook.invalid/regions?a=1&b=2"

	// The places of a question's buttons, from its window's edges.
	refuse, always, once = 50, -190, -70

	script = `python3 - <<'END'
import collections, re, zipfile
sheet = zipfile.ZipFile("sales.xlsx").read("xl/worksheet.xml").decode()
cells = re.findall("<v>(.*?)</v>", sheet)[2:]
totals = collections.Counter()
for region, amount in zip(cells[::2], cells[1::2]):
    totals[region] += int(amount)
for region, total in totals.items():
    print(f"{region},{total}")
END`
)

var totalLine = regexp.MustCompile(`(?m)^\pL+,\d+\n`)

func encode(input object) string {
	encoded, _ := json.Marshal(input)
	return string(encoded)
}

// step is what the model does next, given the last result.
type step func(result string, w *fakemodel.Reply)

type world struct {
	*screen
	user  *deployment.User
	model *fakemodel.Model
	steps chan step
	main  image.Rectangle
	quit  func()
}

func TestTheDesktopApp(t *testing.T) {
	deployment.Use(os.Getenv("FFAI_BINARY"))
	d := deployment.Up(t, deployment.Options{Env: []string{"FFAI_WEB_DIR=" + os.Getenv("FFAI_WEB_DIR")}})
	org := d.NewOrg(t, "127.0.0.1")
	w := &world{screen: newScreen(t), user: org.Member, steps: make(chan step)}
	w.model = fakemodel.Start(t, w.obey)
	org.Admin.Apply(fmt.Sprintf(`
providers: [{name: main, protocol: openai-chat, baseUrl: %q, apiKey: sk-provider, models: [{name: big}]}]
routingRules: [{name: default, model: main/big}]
capabilities: [{name: localShell, enabled: true}, {name: computer, enabled: true}]
toolRules:
  - {name: write, tool: client/LocalFile.write, effect: allow}
  - {name: control, tool: client/Computer.*, effect: allow}
  - {name: copy, tool: client/Clipboard.write, effect: allow}`, w.model.URL))

	defer w.explain()
	w.signIn()
	w.workOnASpreadsheet()
	w.useTheClipboard()
	w.useTheScreen()
	w.hearOfATask()
	w.restart()
	w.reviewConsents()
	w.signOut()
}

func (w *world) obey(req fakemodel.Request, reply *fakemodel.Reply) {
	if reply.UniqueIDs(); len(req.Tools) == 0 {
		reply.Text("Sales by region")
		return
	}
	last := ""
	for _, message := range req.Messages {
		for _, result := range message.Results {
			last = result.Output
		}
	}
	select {
	case next := <-w.steps:
		next(last, reply)
	case <-reply.Context().Done():
	}
}

// next waits until the model is asked, has it act, and returns the result of its call before.
func (w *world) next(act step) string {
	w.Helper()
	heard := make(chan string, 1)
	w.await("a request to the model", func() bool {
		select {
		case w.steps <- func(result string, reply *fakemodel.Reply) { heard <- result; act(result, reply) }:
			return true
		default:
			return false
		}
	})
	return <-heard
}

func calls(tool string, input object) step {
	return func(_ string, reply *fakemodel.Reply) { reply.Call(tool, encode(input)) }
}

func says(text string) step { return func(_ string, reply *fakemodel.Reply) { reply.Text(text) } }

// consent clicks until the question has gone, since it ignores the first moment's clicks.
func (w *world) consent(button int, shot string) {
	w.Helper()
	question := w.window(consentTitle)
	id := w.windows(consentTitle)[0]
	if w.find("the question's buttons", question, blue); shot != "" {
		w.shoot(shot)
	}
	w.await("the question to go", func() bool {
		if now := w.windows(consentTitle); len(now) == 0 || now[0] != id {
			return true
		}
		w.click(question, button, -38)
		w.run("xdotool", "sleep", "1")
		return false
	})
}

func (w *world) launch() {
	w.quit = w.start("", os.Getenv("FFAI_DESKTOP"))
	w.main = w.window("FFAI")
}

func (w *world) attached(online bool) {
	w.Helper()
	w.await(fmt.Sprint("the device's being online to be ", online), func() bool {
		devices, _ := w.user.Must("GET", "/api/devices", nil)["devices"].([]any)
		return len(devices) == 1 && (devices[0].(object)["online"] == true) == online
	})
}

func (w *world) key() string {
	return w.run("secret-tool", "lookup", "service", "FFAI", "username", w.user.URL)
}

func (w *world) awaitApp() {
	w.Helper()
	w.find("the web app's sidebar", image.Rect(0, 0, 60, 400).Add(w.main.Min), grey)
	w.find("the web app's account", image.Rect(0, w.main.Dy()-60, 60, w.main.Dy()).Add(w.main.Min), grey)
}

func (w *world) send(text string) {
	w.click(w.main, 700, -75)
	w.enter(text)
}

// clickBlue clicks the conversation's last button or link.
func (w *world) clickBlue(what, shot string) {
	w.Helper()
	conversation := image.Rect(300, 0, w.main.Dx(), w.main.Dy()-130).Add(w.main.Min)
	w.find(what, conversation, blue)
	// It may still be scrolling into place.
	w.run("xdotool", "sleep", "1")
	at := w.find(what, conversation, blue)
	w.shoot(shot)
	w.click(conversation, at.X, at.Y)
}
