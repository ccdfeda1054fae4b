package browser

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"
)

const (
	maxProfileBytes = 8 << 20
	// Local storage is kept for the sites last used, where it is small enough.
	maxStores, maxStoreChars = 20, 200_000

	stateFile   = "profile.json"
	claimPrefix = "browser-"
)

// state is all that outlasts a browser.
type state struct {
	Cookies []*network.CookieParam `json:"cookies"`
	// Stores has the latest first.
	Stores []store `json:"localStorage"`
}

// store is one site's local storage.
type store struct {
	Site  string      `json:"site"`
	Items [][2]string `json:"items"`
}

func (s state) sites() (hosts []string) {
	for _, cookie := range s.Cookies {
		hosts = append(hosts, strings.TrimPrefix(cookie.Domain, "."))
	}
	for _, kept := range s.Stores {
		if u, err := url.Parse(kept.Site); err == nil {
			hosts = append(hosts, u.Hostname())
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// restore visits each site on a page that the browser makes up, so no request leaves it.
func (s state) restore(ctx context.Context, c *chromium) error {
	if len(s.Cookies) > 0 && do(ctx, c, storage.SetCookies, storage.SetCookiesParams{Cookies: s.Cookies}) != nil {
		// One that this Chromium refuses must not cost the others.
		for i := range s.Cookies {
			_ = do(ctx, c, storage.SetCookies, storage.SetCookiesParams{Cookies: s.Cookies[i : i+1]})
		}
	}
	if len(s.Stores) == 0 {
		return ctx.Err()
	}
	t, err := c.newTab(ctx)
	if err != nil {
		return err
	}
	defer t.close(ctx)
	if err := do(ctx, t, fetch.Enable, fetch.EnableParams{}); err != nil {
		return err
	}
	for _, kept := range s.Stores {
		if t.navigate(ctx, kept.Site) == nil {
			_ = t.run(ctx, nil, `({ site, items }) => origin === site && items.forEach((item) => localStorage.setItem(...item))`, value(kept))
		}
	}
	return ctx.Err()
}

// capture takes all of the browser's cookies, and the local storage of a tab's site.
func (s *state) capture(ctx context.Context, t *tab) error {
	jar, err := cdp.Call(ctx, t.browser, storage.GetCookies, storage.GetCookiesParams{})
	if err != nil {
		return err
	}
	s.Cookies = nil
	for _, c := range jar.Cookies {
		s.Cookies = append(s.Cookies, &network.CookieParam{
			Name: c.Name, Value: c.Value, Domain: c.Domain, Path: c.Path, Secure: c.Secure, HTTPOnly: c.HTTPOnly, SameSite: c.SameSite,
			Expires: cdp.TimeSinceEpoch(max(c.Expires, 0)), PartitionKey: c.PartitionKey,
		})
	}
	var now store
	const read = `(most) => { const items = Object.entries(localStorage).sort(); return { site: origin, items: JSON.stringify(items).length > most ? [] : items }; }`
	// An error page, for one, has no storage.
	if t.run(ctx, &now, read, value(maxStoreChars)) == nil && siteOf(now.Site) != "" {
		s.Stores = slices.DeleteFunc(slices.Insert(s.Stores, 0, store{}), func(kept store) bool { return kept.Site == now.Site })
		s.Stores[0] = now
		s.Stores = slices.DeleteFunc(s.Stores[:min(len(s.Stores), maxStores)], func(kept store) bool { return len(kept.Items) == 0 })
	}
	return nil
}

// profile is a user's folder on the volume that the replicas share.
type profile string

// stored is a profile's file. Its sites can be listed without the user's key, which only a step brings.
type stored struct {
	Sites  []string `json:"sites"`
	Sealed []byte   `json:"sealed,omitempty"`
}

func (p profile) read() (s stored, err error) {
	if p == "" {
		return s, nil
	}
	content, err := os.ReadFile(filepath.Join(string(p), stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err == nil && json.Unmarshal(content, &s) != nil {
		// A file that a power cut left short costs the sign-ins, and not the browser.
		return stored{}, nil
	}
	return s, err
}

// claim makes the profile one browser's, in place of any other on any replica.
func (p profile) claim(key []byte) (*claim, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	box, err := cipher.NewGCMWithRandomNonce(block)
	if err := errors.Join(err, os.MkdirAll(string(p), 0o700), p.oust()); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(string(p), claimPrefix)
	return &claim{dir: dir, box: box}, err
}

func (p profile) oust() (err error) {
	entries, _ := os.ReadDir(string(p))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), claimPrefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(string(p), entry.Name())))
		}
	}
	return err
}

// clear ends the claims first, so that no browser can write the profile back.
func (p profile) clear() error { return errors.Join(p.oust(), os.RemoveAll(string(p))) }

// claim is a folder within a profile's. A new state is written there and then moved into
// place, so a browser whose folder has been removed can save nothing, and no lock is needed.
type claim struct {
	dir   string
	box   cipher.AEAD
	saved []byte
}

func (c *claim) holds() bool {
	_, err := os.Stat(c.dir)
	return err == nil
}

func (c *claim) release() { _ = os.RemoveAll(c.dir) }

// load is empty for a profile under another key: the vault drops a user's when their access ends.
func (c *claim) load() (s state, err error) {
	file, err := profile(filepath.Dir(c.dir)).read()
	if content, locked := c.box.Open(nil, nil, file.Sealed, nil); locked == nil {
		err = json.Unmarshal(content, &s)
	}
	return s, err
}

func (c *claim) save(s state) error {
	content, err := json.Marshal(s)
	if err != nil || bytes.Equal(content, c.saved) {
		return err
	} else if len(content) > maxProfileBytes {
		return errors.New("it is over its size limit")
	}
	// It holds only texts and bytes.
	file, _ := json.Marshal(stored{s.sites(), c.box.Seal(nil, nil, content, nil)})
	next := filepath.Join(c.dir, stateFile)
	if err = os.WriteFile(next, file, 0o600); err == nil {
		err = os.Rename(next, filepath.Join(filepath.Dir(c.dir), stateFile))
	}
	if err == nil {
		c.saved = content
	}
	return err
}
