package shell

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/ffai/ffai/frontends/desktop/internal/words"
	"github.com/ffai/ffai/frontends/device"
)

// session is the app while somebody is signed in.
type session struct {
	account
	// Unsaved says that no keychain took the key.
	Unsaved bool

	app      *App
	client   client
	origin   *origin
	store    *device.Store
	deviceID string
	online   atomic.Bool
	// detached is why the device has given up.
	detached atomic.Pointer[string]
	// following is held for each link that the page opens.
	following sync.Mutex

	life    context.Context
	end     context.CancelFunc
	working sync.WaitGroup
}

// startSession needs a.changing.
func (a *App) startSession(who account, key string, unsaved bool) (err error) {
	s := &session{account: who, Unsaved: unsaved, app: a, client: client{who.Server, key}}
	// One account's consents are not another's.
	if s.store, err = device.OpenStore(a.Dir, who.Server+" "+who.Organization+" "+who.UserID); err != nil {
		return err
	}
	if s.deviceID, err = s.store.ID(); err != nil {
		return err
	}
	if s.origin, err = listen(a.settings.Ports[who.Server]); err != nil {
		return err
	}
	a.settings.Account, a.settings.Ports[who.Server] = who, s.origin.port
	if err := a.settings.save(a.Dir); err != nil {
		s.origin.close()
		return err
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.origin.serve(a.admitted(s.routes()))
	a.mu.Lock()
	a.session = s
	a.mu.Unlock()
	s.working.Go(func() { s.check(s.announce()) })
	s.working.Go(func() {
		err := s.attach()
		if s.online.Store(false); err != nil {
			s.detached.Store(new(err.Error()))
		}
		s.check(err)
	})
	return nil
}

// check signs out once the server no longer takes the key.
func (s *session) check(err error) {
	if !errors.Is(err, errUnauthorized) && !errors.Is(err, device.ErrSignedOut) {
		return
	}
	go func() {
		if s.app.signOut(s) {
			s.app.complain(words.T("Your session has ended. Sign in again.", "登录已失效，请重新登录。"))
			s.app.System.Navigate(s.app.home.url + "/")
		}
	}()
}

// endSession also drops a sign-in that is under way. It needs a.changing.
func (a *App) endSession() {
	a.mu.Lock()
	s, pending := a.session, a.pending
	a.session, a.pending = nil, nil
	a.mu.Unlock()
	if pending != nil {
		pending.cancel()
	}
	if s != nil {
		s.end()
		s.origin.close()
		s.working.Wait()
	}
}
