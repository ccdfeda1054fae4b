package shell

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"

	"github.com/ffai/ffai/frontends/desktop/internal/pages"
)

const (
	maxPageBytes = 1 << 20
	// confinement is added to the server's own policy, which could allow more.
	confinement = "default-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; frame-src 'none'; form-action 'self'; frame-ancestors 'none'"
)

// routes are all that a server's page can ask of the app.
func (s *session) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /desktop/open", func(w http.ResponseWriter, r *http.Request) {
		link, _ := io.ReadAll(io.LimitReader(r.Body, maxLinkBytes+1))
		if err := s.app.Follow(string(link)); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	routes.Handle("GET /desktop/computer", http.RedirectHandler(s.app.home.url+computerPath, http.StatusSeeOther))
	routes.HandleFunc("GET /desktop/signout", func(w http.ResponseWriter, r *http.Request) {
		s.app.signOut(s)
		http.Redirect(w, r, s.app.home.url+"/", http.StatusSeeOther)
	})
	routes.Handle("/desktop/", http.NotFoundHandler())
	routes.Handle("/", s.proxy())
	return routes
}

func (s *session) proxy() http.Handler {
	server, _ := url.Parse(s.Server)
	proxy := &httputil.ReverseProxy{
		FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0), ModifyResponse: s.adapt,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(server)
			// A page is changed on its way, so the web view's copy and encodings are not the server's.
			for _, name := range []string{"Cookie", "Origin", "Referer", "Accept-Encoding"} {
				r.Out.Header.Del(name)
			}
			if wantsPage(r.In) {
				r.Out.Header.Del("If-None-Match")
			}
			if r.In.Header.Get("Authorization") != "" {
				r.Out.Header.Set("Authorization", "Bearer "+s.client.key)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if !wantsPage(r) {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			w.Header().Set("Refresh", "3")
			pages.Write(w, http.StatusBadGateway, pages.Render("away", s.Server+": "+err.Error()))
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A service worker would outlast the session, and could answer in the app's place.
		if r.Header.Get("Service-Worker") != "" || s.life.Err() != nil {
			http.NotFound(w, r)
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
		proxy.ServeHTTP(w, r.WithContext(ctx))
	})
}

func wantsPage(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html")
}

// adapt tells the web app that it is in the desktop app.
func (s *session) adapt(response *http.Response) error {
	response.Header.Del("Set-Cookie")
	response.Header.Add("Content-Security-Policy", confinement)
	if !wantsPage(response.Request) {
		return nil
	}
	page, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes))
	_ = response.Body.Close()
	before, after, found := bytes.Cut(page, []byte("<head>"))
	if err != nil {
		return err
	} else if response.StatusCode != http.StatusOK || !found {
		return fmt.Errorf("it sent no web app (%s)", response.Status)
	}
	page = fmt.Appendf(nil, `%s<head><meta name="ffai-desktop" data-server="%s" data-device="%s">%s`, before, html.EscapeString(s.Server), html.EscapeString(s.deviceID), after)
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(page)), int64(len(page))
	response.Header.Set("Content-Length", strconv.Itoa(len(page)))
	response.Header.Set("Cache-Control", "no-store")
	return nil
}
