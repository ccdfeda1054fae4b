package shell

import (
	"errors"
	"net/url"
	"time"

	"github.com/ffai/ffai/frontends/device"
	"github.com/ffai/ffai/libs/beat"
)

const (
	maxLinkBytes = 8 << 10
	// pageLinks is not the agent's capability, so that following a link gives the agent nothing.
	pageLinks = "page.links"
	// followEvery keeps a page that navigates in a loop from flooding the browser.
	followEvery = time.Second
)

var errNotFollowed = errors.New("the link was not opened")

// checkLink lets through no file and no other app's scheme. Its site is what a consent is for.
func checkLink(link string) (checked, site string, err error) {
	parsed, err := url.Parse(link)
	switch {
	case err != nil || len(link) > maxLinkBytes:
	case isWeb(parsed):
		return parsed.String(), parsed.Scheme + "://" + parsed.Host, nil
	case parsed.Scheme == "mailto":
		return parsed.String(), "mailto:", nil
	}
	return "", "", errors.New("only http, https and mailto links can be opened")
}

// Follow opens a page's link in the user's browser or mail program. A script can pass for a click,
// so the user consents to each site. Links that come while one is under way are dropped.
func (a *App) Follow(link string) error {
	link, site, err := checkLink(link)
	if err != nil {
		return err
	}
	s := a.current()
	if s == nil || !s.following.TryLock() {
		return errNotFollowed
	}
	defer s.following.Unlock()
	if consent := (device.Consent{Capability: pageLinks, Scope: site}); !s.store.Covers(consent) {
		answer, err := s.ask(s.life, device.Question{Capability: pageLinks, Scopes: []string{site}, Detail: link, MayRemember: true})
		if answer == device.Always {
			err = s.store.Grant(consent)
		}
		if err != nil || answer == device.Refuse {
			return errors.Join(errNotFollowed, err)
		}
	}
	err = a.System.Browse(link)
	_ = beat.Sleep(s.life, followEvery)
	return err
}
