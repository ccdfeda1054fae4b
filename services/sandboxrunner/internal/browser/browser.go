package browser

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"github.com/ffai/ffai/libs/text"
	pb "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/sandboxrunner/internal/proxy"
)

const (
	maxTabs = 6
	// glanceBytes is how much of the page comes with any step but a read.
	glanceBytes = 8 << 10

	noPage = refusal("No page is open in this conversation, or it has been closed. Open one first.")
)

// browser is one user's. All but turn, life and stop belong to whoever holds the turn.
type browser struct {
	turn chan struct{}
	life context.Context
	stop context.CancelFunc
	// terms are the domains and the key that it runs under, as text.
	terms string
	used  time.Time
	// gone closes when it has given up its place.
	gone chan struct{}

	chromium *chromium
	proxy    *proxy.Proxy
	claim    *claim
	state    state
	// tabs are by session.
	tabs map[string]*tab
}

// step leaves the response's text as the page, under notes on what happened.
func (b *browser) step(ctx context.Context, req *pb.BrowseRequest) (*pb.BrowseResponse, error) {
	session := strings.ToLower(req.GetSessionId())
	t, err := b.tabOf(ctx, session, req.GetOpen() != "")
	if err != nil {
		return nil, err
	}
	// These are of other tabs, or from between steps.
	b.proxy.TakeRefusals()
	t.begin(req.GetClick().GetConfirm())
	switch {
	case req.GetOpen() != "":
		err = t.navigate(ctx, req.GetOpen())
	case req.GetClick() != nil:
		err = t.click(ctx, req.GetClick().GetElement())
	case req.GetType() != nil:
		err = t.fill(ctx, req.GetType())
	case req.GetScreenshot() > 0:
		err = t.scroll(ctx, req.GetScreenshot())
	}
	if err == nil {
		err = t.settle(ctx)
	}
	notes := t.takeNotes()
	if reason, ok := errors.AsType[refusal](err); ok {
		return &pb.BrowseResponse{Failed: true, Text: strings.Join(append([]string{string(reason)}, b.proxy.TakeRefusals()...), "\n")}, nil
	} else if err != nil {
		return nil, err
	}
	if shown, err := b.follow(ctx, session); err != nil {
		return nil, err
	} else if shown == nil {
		return &pb.BrowseResponse{Text: strings.Join(append(notes, "The page has closed itself, or crashed."), "\n")}, nil
	} else if shown != t {
		t, notes = shown, slices.Concat(notes, []string{"This is another window."}, shown.takeNotes())
	}
	if err := b.keep(ctx, t); err != nil {
		notes = append(notes, "The user's browser profile could not be saved, so a sign-in may not last.")
	}
	return t.report(ctx, req, append(notes, b.proxy.TakeRefusals()...))
}

func (b *browser) keep(ctx context.Context, t *tab) error {
	if err := b.state.capture(ctx, t); err != nil {
		return err
	}
	return b.claim.save(b.state)
}

// keepAll saves what pages change by themselves, such as a renewed sign-in.
func (b *browser) keepAll() {
	ctx, cancel := context.WithTimeout(b.life, 5*time.Second)
	defer cancel()
	for _, session := range slices.Sorted(maps.Keys(b.tabs)) {
		_ = b.keep(ctx, b.tabs[session])
	}
}

func (t *tab) report(ctx context.Context, req *pb.BrowseRequest, notes []string) (*pb.BrowseResponse, error) {
	page, err := t.outline(ctx)
	// The page moved on while it was being read.
	if _, passing := errors.AsType[*protocolError](err); passing && t.settle(ctx) == nil {
		page, err = t.outline(ctx)
	}
	if err != nil {
		return nil, err
	}
	resp, content := &pb.BrowseResponse{Url: text.Valid(page.url)}, string(page.text)
	if _, pictured := req.GetStep().(*pb.BrowseRequest_Screenshot); pictured {
		var screens [2]int
		resp.Image, screens, err = t.photograph(ctx)
		content = fmt.Sprintf("The picture is screen %d of %d.", screens[0], screens[1])
	} else if !req.GetRead() && len(content) > glanceBytes {
		content = text.Head(content, glanceBytes) + "\n[This is the start of the page. Browser_read gives all of it.]"
	}
	resp.Text = text.Valid(fmt.Sprintf("%s\n\n%s", strings.Join(append([]string{"Address: " + page.url, "Title: " + page.title}, notes...), "\n"), content))
	return resp, err
}

// shown is a session's tab, or the one behind it if that has closed, or nil.
func (b *browser) shown(ctx context.Context, session string) *tab {
	for t := b.tabs[session]; t != nil; t = t.opener {
		if b.tabs[session] = t; !closed(t.gone) {
			return t
		}
	}
	b.closeTab(ctx, session)
	return nil
}

func (b *browser) closeTab(ctx context.Context, session string) {
	b.tabs[session].close(ctx)
	delete(b.tabs, session)
}

func (b *browser) tabOf(ctx context.Context, session string, opening bool) (t *tab, err error) {
	if t = b.shown(ctx, session); t == nil {
		if !opening {
			return nil, noPage
		}
		if len(b.tabs) >= maxTabs {
			b.closeTab(ctx, slices.MinFunc(slices.Collect(maps.Keys(b.tabs)), func(x, y string) int { return b.tabs[x].used.Compare(b.tabs[y].used) }))
		}
		if t, err = b.chromium.newTab(ctx); err != nil {
			// Unless the caller has gone, the browser itself is at fault.
			if !errors.Is(err, context.Canceled) {
				b.stop()
			}
			return nil, err
		}
		b.tabs[session] = t
	}
	t.used = time.Now()
	return t, nil
}

// follow moves a session to a window that its page has opened, and closes the windows that are no session's.
func (b *browser) follow(ctx context.Context, session string) (*tab, error) {
	listed, err := cdp.Call(ctx, b.chromium, target.GetTargets, target.GetTargetsParams{})
	if err != nil {
		return nil, err
	}
	known := map[target.ID]bool{}
	for _, t := range b.tabs {
		for ; t != nil; t = t.opener {
			known[t.target] = true
		}
	}
	from := b.tabs[session]
	for _, window := range listed.TargetInfos {
		switch {
		case window.Type != "page" || known[window.TargetID]:
		case window.OpenerID == from.target && b.tabs[session] == from:
			if popup := b.chromium.adopt(ctx, window.TargetID); popup != nil {
				from.opener.close(ctx)
				from.opener, popup.opener, popup.used, popup.refs.last, b.tabs[session] = nil, from, from.used, from.refs.last, popup
			}
		// Another session's page may have opened it, and that session's next step finds it.
		case !known[window.OpenerID] || window.OpenerID == from.target:
			_ = do(ctx, b.chromium, target.CloseTarget, target.CloseTargetParams{TargetID: window.TargetID})
		}
	}
	return b.shown(ctx, session), nil
}

// adopt is nil for a window that has gone again, as one for a download does.
func (c *chromium) adopt(ctx context.Context, id target.ID) *tab {
	t, err := c.attach(ctx, id)
	if err != nil {
		return nil
	}
	// Its loading began before its events were heard.
	loading, cancel := context.WithTimeout(ctx, loadTime/2)
	defer cancel()
	_ = t.run(loading, nil, `() => document.readyState === "complete" || new Promise((loaded) => addEventListener("load", () => loaded()))`)
	if t.settle(ctx) != nil || closed(t.gone) {
		return nil
	}
	return t
}
