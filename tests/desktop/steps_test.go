//go:build desktop

package desktop_test

import (
	"fmt"
	"image"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakemodel"
	"github.com/ffai/ffai/tests/samplefiles"
)

func (w *world) signIn() {
	w.launch()
	w.find("the first page", w.main, blue)
	w.shoot("01-server")
	w.enter(w.user.URL)
	w.await("the browser", func() bool { return strings.Contains(w.read("browsed"), "#") })
	page, code, _ := strings.Cut(strings.TrimSpace(w.read("browsed")), "#")
	assert.True(w, strings.HasSuffix(page, "/device"), page)
	w.find("the code", image.Rect(0, 170, 1180, 230).Add(w.main.Min), grey)
	w.shoot("02-code")
	w.user.Must("POST", "/api/device/answer", object{"userCode": code, "approve": true})
	w.attached(true)
	w.awaitApp()
	w.shoot("03-signed-in")
	require.NotEmpty(w, w.key())
	assert.Empty(w, w.run("grep", "-rlF", "--", w.key(), w.home), "the key must be in no file")
}

func (w *world) notified(text string) {
	w.Helper()
	w.await("the notification "+text, func() bool { return strings.Contains(w.read("stdbuf.log"), text) })
}

func (w *world) workOnASpreadsheet() {
	rows := samplefiles.Row(1, "Region", "Amount") + samplefiles.Row(2, "华东", "120") + samplefiles.Row(3, "North", "75") + samplefiles.Row(4, "华东", "30")
	w.put("FFAI Workspace/sales.xlsx", string(samplefiles.Excel("Sales", rows, nil)))
	w.enter("Total sales.xlsx by region, save the result beside it, and tell me when it is done.")

	w.next(calls("LocalFile_read", object{"path": "sales.xlsx"}))
	w.consent(always, "04-consent-to-read")
	assert.Contains(w, w.next(calls("Shell_exec", object{"command": script})), "华东")

	w.notified("Your approval is needed")
	w.clickBlue("the approval's button", "05-approval")
	w.consent(once, "06-consent-to-run")

	w.next(func(result string, reply *fakemodel.Reply) {
		totals := strings.Join(totalLine.FindAllString(result, -1), "")
		calls("LocalFile_write", object{"path": "totals.csv", "text": totals})(result, reply)
	})
	w.consent(once, "")
	w.next(calls("Notify_push", object{"title": "Totals are ready", "body": "totals.csv <b>&</b> 2 regions"}))
	assert.Equal(w, "华东,150\nNorth,75\n", w.read("FFAI Workspace/totals.csv"))
	w.consent(always, "")
	w.notified("totals.csv &lt;b&gt;&amp;&lt;/b&gt; 2 regions")

	// The start of the answer shows while the model still holds back its end.
	goOn := make(chan struct{})
	w.next(func(_ string, reply *fakemodel.Reply) {
		reply.Text("I saved the totals as **totals.csv**:\n\n| Region | Total |\n|---|---|\n| 华东 | 150 |\n| North | 75 |\n\n[How the handbook counts our markets](" + handbook + ")\n\n")
		select {
		case <-goOn:
		case <-reply.Context().Done():
		}
		reply.Text("That is all.")
	})
	w.clickBlue("the answer's link", "07-streaming")
	w.consent(once, "07-link")
	w.await("the link in the browser", func() bool { return strings.HasSuffix(w.read("browsed"), handbook+"\n") })
	w.run("dunstctl", "close-all")
	w.send("Now use the clipboard and the screen.")
	close(goOn)
}

func (w *world) useTheClipboard() {
	w.next(calls("Clipboard_write", object{"text": "合计 225"}))
	w.consent(once, "")
	w.next(calls("Clipboard_read", object{}))
	w.consent(refuse, "")
	assert.Contains(w, w.next(calls("Clipboard_read", object{})), "did not consent")
	w.consent(once, "")
	assert.Contains(w, w.next(calls("Computer_screenshot", object{})), "合计 225")
}

func (w *world) useTheScreen() {
	w.start("", "xterm", "-T", "Notes", "-geometry", "40x8+20+400", "-e", "cat >typed")
	notes := w.window("Notes").Min.Add(image.Pt(10, 50))
	w.consent(always, "")
	assert.Contains(w, w.next(calls("Computer_click", object{"x": w.main.Min.X + 800, "y": w.main.Min.Y + 300})), "1280 by 860")
	requests := w.model.Requests()
	assert.Contains(w, string(requests[len(requests)-1].Body), "data:image/png")
	w.consent(always, "")
	bar := w.window(barTitle)
	require.Contains(w, w.next(calls("Computer_click", object{"x": bar.Max.X - 40, "y": bar.Min.Y + 26})), "FFAI's own")
	assert.Contains(w, w.next(calls("Computer_click", object{"x": notes.X, "y": notes.Y})), "FFAI's own")
	w.next(calls("Computer_type", object{"text": "--help $(date) 你好\nnext", "key": "enter"}))
	require.Contains(w, w.next(calls("Computer_type", object{"text": strings.Repeat("more\n", 400)})), "Typed")
	w.await("the typing", func() bool { return strings.Contains(w.read("typed"), "more") })
	assert.Regexp(w, `^--help \$\(date\) 你好\nnext\nmore`, w.read("typed"))
	w.shoot("08-in-control")

	w.click(bar, -40, bar.Dy()/2)
	assert.Contains(w, w.next(calls("Computer_screenshot", object{})), "the user stopped it")
	assert.Less(w, len(w.read("typed")), 2000)
	assert.Empty(w, w.windows(barTitle))
	w.consent(refuse, "")
	assert.Contains(w, w.next(says("Stopped.")), "did not consent")
	w.run("xdotool", "search", "--name", "^Notes$", "windowminimize")
}

func (w *world) hearOfATask() {
	w.user.Must("POST", "/api/tasks", object{"prompt": "Check the quarter's figures"})
	w.next(says("They add up."))
	w.notified("A task is done")
	assert.Equal(w, 1, strings.Count(w.read("stdbuf.log"), "summary: 'Your approval is needed'"))
}

// restart needs no sign-in, and a second instance leaves the first to it.
func (w *world) restart() {
	w.quit()
	w.attached(false)
	w.launch()
	w.attached(true)
	w.awaitApp()
	w.run(os.Getenv("FFAI_DESKTOP"))
	assert.Len(w, w.windows("FFAI"), 1)
	w.attached(true)
}

func (w *world) stored(kind string) int {
	files, _ := filepath.Glob(w.home + "/.config/ffai-desktop/devices/*/" + kind + "-*")
	return len(files)
}

// press uses the keyboard on a page that has just loaded.
func (w *world) press(tabs int) {
	w.run("xdotool", "sleep", "1", "key", "--repeat", fmt.Sprint(tabs), "Tab", "key", "Return")
}

func (w *world) reviewConsents() {
	w.run("dunstctl", "close-all")
	w.click(w.main, 200, -68)
	w.find("the page of consents", image.Rect(700, 0, 1100, 80).Add(w.main.Min), blue)
	w.shoot("09-consents")
	require.Equal(w, 2, w.stored("consent"))
	w.press(3)
	w.await("the revocation", func() bool { return w.stored("consent") == 1 })

	w.put("Reports/q1.txt", "Up 4%")
	w.press(4)
	picker := w.window("Pick a folder for FFAI")
	w.run("xdotool", "sleep", "1", "key", "ctrl+l")
	w.run("xdotool", "type", w.home+"/Reports/")
	w.run("xdotool", "sleep", "1")
	w.shoot("10-picker")
	w.await("the folder", func() bool {
		if len(w.windows("Pick a folder for FFAI")) > 0 {
			w.click(picker, -50, -24)
		}
		return w.stored("folder") == 1
	})

	// Reading asks again.
	turn := w.user.Send("Read the report.")
	w.next(calls("LocalFile_read", object{"path": w.home + "/Reports/q1.txt"}))
	w.consent(once, "")
	assert.Contains(w, w.next(calls("LocalFile_read", object{"path": "totals.csv"})), "Up 4%")
	w.consent(refuse, "")
	assert.Contains(w, w.next(says("Done.")), "did not consent")
	turn.Finish("success")
	w.shoot("11-folders")
}

func (w *world) signOut() {
	session := deployment.User{T: w, URL: w.user.URL, Key: w.key()}
	session.Must("GET", "/api/me", nil)
	back := w.find("the way back", image.Rect(0, 0, 1100, 80).Add(w.main.Min), blue)
	w.click(w.main, back.X, back.Y)
	w.awaitApp()
	w.await("the sign-out", func() bool {
		w.click(w.main, 246, -26)
		w.run("xdotool", "sleep", "1")
		return w.key() == ""
	})
	w.attached(false)
	w.await("the key to end", func() bool {
		status, _ := session.Do("GET", "/api/me", nil)
		return status == 401 && w.key() == ""
	})
	w.find("the first page", w.main, blue)
}
