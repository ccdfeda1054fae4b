package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/markdown"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	"github.com/ffai/ffai/libs/sdkmessage"
)

// unsettledBlocks is how many Markdown blocks more text can still change: the
// last may yet turn out to continue the one before it.
const unsettledBlocks = 2

// live renders text as it arrives. Markdown blocks that can no longer change
// are printed for good, and the rest is redrawn below them.
type live struct {
	screen screen
	stderr io.Writer
	// answered is true once any stored text has been shown.
	answered bool
	// nextDraw spaces out the drawing of a long answer.
	nextDraw time.Time

	// The live block.
	blockID string
	text    []rune
	settled int
}

func newLive(stdout, stderr io.Writer, size func() (columns, rows int)) *live {
	return &live{screen: screen{out: stdout, size: size}, stderr: stderr}
}

func (v *live) Show(event api.Event) error {
	switch {
	case event.Type == sdkmessage.AssistantText && event.Delta:
		v.extend(event)
	case event.Type == sdkmessage.AssistantText:
		v.finish(event)
	case event.Type == sdkmessage.A2UI && event.Fallback != "":
		v.display(event.Fallback)
	case event.Type == sdkmessage.Thinking && event.Delta && len(v.text) == 0:
		v.screen.draw(nil, []string{markdown.Faint(i18n.T("Thinking…"))})
	case event.Type == sdkmessage.ToolProgress && len(v.text) == 0:
		lastLine := event.Content[strings.LastIndexAny(event.Content, "\r\n")+1:]
		v.screen.draw(nil, []string{markdown.Faint("… " + summary(lastLine))})
	case event.Type == sdkmessage.BlockDiscarded && event.BlockId == v.blockID, event.Type == sdkmessage.Result:
		v.withdraw()
	}
	noteActivity(v, event)
	return v.screen.err
}

func (v *live) Note(text string) {
	v.Suspend()
	if text = terminal.Line(text); terminal.Is(v.stderr) {
		v.screen.draw([]string{markdown.Faint(text)}, nil)
	} else {
		fmt.Fprintln(v.stderr, text)
	}
	if len(v.text) > 0 {
		v.draw(unsettledBlocks)
	} else {
		v.screen.keep()
	}
}

func (v *live) Suspend() { v.screen.draw(nil, nil) }

// extend adds live text, which starts again from its beginning after a reconnection.
func (v *live) extend(event api.Event) {
	if event.BlockId != v.blockID || event.Offset == 0 && !agree(event.Content, string(v.text)) {
		v.withdraw()
		v.blockID = event.BlockId
	}
	known, more := int64(len(v.text))-event.Offset, []rune(event.Content)
	if event.Offset < 0 || known < 0 || known >= int64(len(more)) {
		return
	}
	v.text = append(v.text, more[known:]...)
	if start := time.Now(); !start.Before(v.nextDraw) {
		v.draw(unsettledBlocks)
		v.nextDraw = time.Now().Add(4 * time.Since(start))
	}
}

func agree(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

func (v *live) finish(event api.Event) {
	if !strings.HasPrefix(event.Content, string(v.text)) {
		v.withdraw()
	}
	v.text = []rune(event.Content)
	v.draw(0)
	v.screen.keep()
	v.answered = v.answered || v.settled > 0
	v.blockID, v.text, v.settled = "", nil, 0
}

// display prints text that is already laid out, and is not Markdown.
func (v *live) display(fallback string) {
	lines := strings.Split(terminal.Clean(fallback), "\n")
	if v.answered {
		lines = slices.Insert(lines, 0, "")
	}
	v.screen.draw(lines, nil)
	v.screen.keep()
	v.answered = true
}

func (v *live) withdraw() {
	v.blockID, v.text, v.settled = "", nil, 0
	if !v.screen.undo() {
		v.screen.draw([]string{markdown.Faint(i18n.T("[The unfinished text above was withdrawn.]"))}, nil)
		v.screen.keep()
	}
}

func (v *live) draw(unsettled int) {
	columns, _ := v.screen.size()
	blocks := markdown.Render(string(v.text), columns)
	for i := range blocks {
		if i > 0 || v.answered {
			blocks[i] = slices.Insert(blocks[i], 0, "")
		}
	}
	from := min(v.settled, len(blocks))
	v.settled = max(from, len(blocks)-unsettled)
	v.screen.draw(slices.Concat(blocks[from:v.settled]...), slices.Concat(blocks[v.settled:]...))
}
