// Package browser drives Chromium in the sandbox. Each user has one browser, whose
// steps take turns, and each of their sessions a tab in it. The only network is
// the sandbox's proxy, and the only thing kept is the profile, after every step.
package browser

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/links"
	pb "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/sandboxrunner/internal/proxy"
	"github.com/ffai/ffai/services/sandboxrunner/internal/sandbox"
)

const (
	// DefaultBrowsers is how many run at once on a replica.
	DefaultBrowsers = 4
	// IdleTime is how long a browser lasts without a step.
	IdleTime = 10 * time.Minute

	// After a tenth of its idle time, a browser gives way to another user's if there is no room for both.
	yieldFraction = 10
	watchInterval = time.Second
	saveInterval  = 30 * time.Second
	turnWait      = 30 * time.Second
	startTime     = 30 * time.Second
	stepTime      = 45 * time.Second
)

// Config is what a Server depends on.
type Config struct {
	Adapter sandbox.Adapter
	// Problem is a clause that says why no browser can run, and is empty if one can.
	Problem func() string
	Guard   *egress.Guard
	// WebApp serves the built web app, which has the page that draws displays.
	WebApp http.Handler
	// Profiles is a folder that all replicas share.
	Profiles string
	Browsers int
	Idle     time.Duration
	Log      *slog.Logger
}

// Server implements BrowserService.
type Server struct {
	pb.UnimplementedBrowserServiceServer
	config   Config
	life     context.Context
	end      context.CancelFunc
	drawings chan struct{}

	mu       sync.Mutex
	browsers map[profile]*browser
}

// NewServer starts no browser until one is needed.
func NewServer(config Config) *Server {
	s := &Server{config: config, drawings: make(chan struct{}, maxDrawings), browsers: map[profile]*browser{}}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Close returns when every browser has ended.
func (s *Server) Close() {
	s.end()
	s.mu.Lock()
	var ending []*browser
	for _, b := range s.browsers {
		ending = append(ending, b)
	}
	s.mu.Unlock()
	for _, b := range ending {
		<-b.gone
	}
}

// profileOf is empty, which is no folder, if none are kept.
func (s *Server) profileOf(user *identity.Principal) profile {
	if s.config.Profiles == "" {
		return ""
	}
	return profile(filepath.Join(s.config.Profiles, user.OrgID+"_"+user.UserID))
}

func (s *Server) find(folder profile) *browser {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.browsers[folder]
}

// Browse takes one step.
func (s *Server) Browse(ctx context.Context, req *pb.BrowseRequest) (*pb.BrowseResponse, error) {
	if _, opening := req.GetStep().(*pb.BrowseRequest_Open); opening {
		if _, err := links.Parse(req.GetOpen()); err != nil {
			return nil, fault.Invalid("open", "%v", err)
		}
	}
	if problem := s.config.Problem(); problem != "" {
		return nil, status.Error(codes.FailedPrecondition, problem)
	}
	b, err := s.await(ctx, req)
	var resp *pb.BrowseResponse
	if err == nil {
		defer b.release()
		resp, err = b.bounded(ctx, req)
	}
	if reason, ok := errors.AsType[refusal](err); ok {
		return &pb.BrowseResponse{Failed: true, Text: string(reason)}, nil
	}
	return resp, err
}

// bounded closes a tab that a failure has left in an unknown state.
func (b *browser) bounded(ctx context.Context, req *pb.BrowseRequest) (*pb.BrowseResponse, error) {
	limited, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	resp, err := b.step(limited, req)
	if _, refused := errors.AsType[refusal](err); err == nil || refused {
		return resp, err
	}
	b.closeTab(ctx, strings.ToLower(req.GetSessionId()))
	if limited.Err() != nil {
		return nil, status.Error(codes.Aborted, "the page did not answer in time, and was closed")
	}
	cause, _, _ := strings.Cut(b.chromium.explain(err).Error(), "\n")
	return nil, status.Error(codes.Aborted, cause)
}

// CloseTab waits for any step of the user's that is under way.
func (s *Server) CloseTab(ctx context.Context, req *pb.CloseTabRequest) (*pb.CloseTabResponse, error) {
	b := s.find(s.profileOf(identity.From(ctx)))
	if b == nil {
		return &pb.CloseTabResponse{}, nil
	}
	held, err := b.hold(ctx)
	if held {
		defer b.release()
		if b.closeTab(ctx, strings.ToLower(req.GetSessionId())); len(b.tabs) == 0 {
			b.stop()
		}
	}
	return &pb.CloseTabResponse{}, err
}

// hold waits for the turn. It is false, with no error, if the browser ends first.
func (b *browser) hold(ctx context.Context) (bool, error) {
	select {
	case b.turn <- struct{}{}:
		return true, nil
	case <-b.gone:
		return false, nil
	case <-time.After(turnWait):
		return false, status.Error(codes.ResourceExhausted, "the user's browser is busy with other steps")
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (b *browser) release() {
	b.used = time.Now()
	<-b.turn
}

// await returns the caller's browser with its turn held. It starts one only to open a page.
func (s *Server) await(ctx context.Context, req *pb.BrowseRequest) (*browser, error) {
	folder, terms := s.profileOf(identity.From(ctx)), fmt.Sprintf("%q %q %x", req.GetAllowedDomains(), req.GetDeniedDomains(), req.GetProfileKey())
	for ctx.Err() == nil {
		b := s.find(folder)
		if b == nil && req.GetOpen() == "" {
			return nil, noPage
		} else if b == nil {
			if b, err := s.admit(folder, terms); err != nil {
				return nil, err
			} else if b != nil {
				return b, s.start(ctx, b, folder, req)
			}
			continue
		}
		if held, err := b.hold(ctx); err != nil {
			return nil, err
		} else if held && b.terms == terms && b.sound() {
			return b, nil
		} else if held {
			b.stop()
			b.release()
			<-b.gone
		}
	}
	return nil, ctx.Err()
}

// sound needs the turn.
func (b *browser) sound() bool {
	return b.life.Err() == nil && !closed(b.chromium.connection.ended) && b.claim.holds()
}

// admit makes a place, with its turn held. With none and no error, the caller should look again.
func (s *Server) admit(folder profile, terms string) (*browser, error) {
	s.mu.Lock()
	switch {
	case s.life.Err() != nil:
		s.mu.Unlock()
		return nil, status.Error(codes.FailedPrecondition, "the sandbox runner is shutting down")
	case s.browsers[folder] != nil:
		s.mu.Unlock()
		return nil, nil
	case len(s.browsers) >= s.config.Browsers:
		yielding := s.stopIdle()
		if s.mu.Unlock(); yielding == nil {
			return nil, status.Errorf(codes.ResourceExhausted, "all %d of the server's browsers are in use; try again in a minute", s.config.Browsers)
		}
		<-yielding.gone
		return nil, nil
	}
	defer s.mu.Unlock()
	b := &browser{turn: make(chan struct{}, 1), gone: make(chan struct{}), terms: terms, tabs: map[string]*tab{}}
	b.life, b.stop = context.WithCancel(s.life)
	b.turn <- struct{}{}
	s.browsers[folder] = b
	go s.watch(b, folder)
	return b, nil
}

// stopIdle needs the lock. It is nil if every browser is in use.
func (s *Server) stopIdle() *browser {
	for _, b := range s.browsers {
		if b.stopUnless(func() bool { return time.Since(b.used) < s.config.Idle/yieldFraction }); b.life.Err() != nil {
			return b
		}
	}
	return nil
}

func (b *browser) stopUnless(wanted func() bool) {
	b.betweenSteps(func() {
		if !wanted() {
			b.stop()
		}
	})
}

// betweenSteps does nothing while a step is being taken.
func (b *browser) betweenSteps(act func()) {
	select {
	case b.turn <- struct{}{}:
		act()
		<-b.turn
	default:
	}
}

// watch ends a browser that is idle, dead or no longer the profile's, and then frees its place.
func (s *Server) watch(b *browser, folder profile) {
	for tick, due := time.Tick(watchInterval), time.Tick(saveInterval); b.life.Err() == nil; {
		select {
		case <-due:
			b.betweenSteps(b.keepAll)
		case <-tick:
			b.stopUnless(func() bool { return b.sound() && time.Since(b.used) < s.config.Idle })
		case <-b.life.Done():
		}
	}
	b.turn <- struct{}{}
	if b.chromium != nil {
		b.chromium.close()
	}
	if b.claim != nil {
		b.claim.release()
	}
	s.mu.Lock()
	delete(s.browsers, folder)
	s.mu.Unlock()
	close(b.gone)
}

// start gives up the turn if it fails.
func (s *Server) start(ctx context.Context, b *browser, folder profile, req *pb.BrowseRequest) (err error) {
	defer func() {
		if err != nil {
			b.stop()
			b.release()
			s.config.Log.WarnContext(ctx, "a browser did not start", "error", err)
			err = status.Error(codes.FailedPrecondition, "the browser did not start, and the server's log says why")
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	allowed, denied := req.GetAllowedDomains(), req.GetDeniedDomains()
	b.proxy = &proxy.Proxy{Guard: s.config.Guard, OrgID: identity.From(ctx).OrgID, Admit: func(host string) (admitted, mayBePrivate bool) {
		return links.Allows(allowed, denied, host), links.Covers(allowed, host)
	}}
	if b.claim, err = folder.claim(req.GetProfileKey()); err != nil {
		return err
	}
	if b.state, err = b.claim.load(); err != nil {
		return err
	}
	if b.chromium, err = launch(ctx, b.life, s.config.Adapter, b.proxy); err != nil {
		return err
	}
	return b.state.restore(ctx, b.chromium)
}
