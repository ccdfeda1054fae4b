package backend_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/ffai/ffai/services/storage/internal/backend"
	"github.com/ffai/ffai/services/storage/internal/onedrive"
	"github.com/ffai/ffai/tests/fakegraph"
)

func ownDrive(t *testing.T) (*fakegraph.Server, store) {
	t.Parallel()
	fake := startGraph(t)
	return fake, onGraph(t, fake, "", "")
}

func TestGraphsThrottlingIsWaitedOut(t *testing.T) {
	fake, s := ownDrive(t)
	fake.Throttle(3)
	fake.ExpireAccess()
	s.put("a", "text")
	assert.Zero(t, fake.Counts().Early)

	fake.Throttle(100)
	refused(t, codes.ResourceExhausted, s.Delete(t.Context(), "a"))
	fake.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	assert.ErrorContains(t, s.Delete(t.Context(), "a"), "600 seconds")
}

func TestAnUploadResumesWhereverItBreaks(t *testing.T) {
	t.Parallel()
	for name, arrives := range map[string]bool{"a lost fragment": false, "a lost answer": true} {
		t.Run(name, func(t *testing.T) {
			fake, s := ownDrive(t)
			var puts atomic.Int32
			seen := make(chan string, 16)
			fake.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				// Each fragment breaks the first time.
				if r.Method != http.MethodPut || !arrives && puts.Add(1)%2 == 0 {
					next.ServeHTTP(w, r)
					return
				}
				if seen <- r.Header.Get("Content-Range"); arrives {
					next.ServeHTTP(httptest.NewRecorder(), r)
				}
				_, _ = io.Copy(io.Discard, r.Body)
				panic(http.ErrAbortHandler)
			})
			require.NoError(t, s.write("large", noise(large), false))
			s.holds("large", noise(large))
			assert.Len(t, seen, 3)
		})
	}
}

func TestAFailedUploadIsCancelledAndItsAddressKeptSecret(t *testing.T) {
	fake, s := ownDrive(t)
	fake.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPut {
			next.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		http.Error(w, `{"error":{"code":"invalidRequest","message":"Bad request to `+fake.URL+r.URL.String()+`"}}`, http.StatusBadRequest)
	})
	err := s.write("large", noise(large), false)
	require.ErrorContains(t, err, "invalidRequest")
	assert.NotContains(t, err.Error(), fakegraph.PreauthMark)
	assert.Zero(t, fake.Counts().OpenUploads)
}

func TestALinkIsNoWiderThanAsked(t *testing.T) {
	fake, s := ownDrive(t)
	s.put("a", "")
	_, err := s.Share(t.Context(), "a", backend.Link{Expiry: time.Now().Add(time.Hour)})
	require.NoError(t, err)
	assert.Equal(t, "organization", fake.Drive(user).Links("a")[0].Scope)
	fake.ForbidAnonymousLinks()
	_, err = s.Share(t.Context(), "a", backend.Link{Public: true, Expiry: time.Now().Add(time.Hour)})
	assert.ErrorContains(t, err, "sharing has been disabled")
}

func TestAFoldersLinkIsNotTheFilesToEnd(t *testing.T) {
	fake, s := ownDrive(t)
	s.put("team/a", "")
	fake.Drive(user).ShareFolder("team")
	_, err := s.Share(t.Context(), "team/a", backend.Link{Public: true})
	require.NoError(t, err)
	ended, err := s.Unshare(t.Context(), "team/a")
	require.NoError(t, err)
	assert.Equal(t, 1, ended)
}

func TestTokensNameNoOtherPlace(t *testing.T) {
	fake, _ := ownDrive(t)
	fake.Drive(user).Put("private/secret", nil)
	fake.Drive(user).Put("top/synced/a", nil)
	s := onGraph(t, fake, "", "top")
	entries, _, _ := s.List(t.Context(), "", base64.RawURLEncoding.EncodeToString([]byte(fake.URL+"/v1.0/me/drive/root:/private:/children")))
	assert.NotContains(t, pathsOf(entries), "secret")

	first, err := s.Changes(t.Context(), "synced", "")
	require.NoError(t, err)
	again, err := s.Changes(t.Context(), "synced", strings.Replace(first.Token, "/v1.0/", "/elsewhere/", 1))
	require.NoError(t, err)
	assert.True(t, again.Restart)

	_, err = onedrive.Open(t.Context(), graphOf(fake), fake.Library("board").URL(""), "")
	refused(t, codes.PermissionDenied, err)
	_, err = onedrive.Open(t.Context(), graphOf(fake), fake.Drive(user).URL("private/secret"), "")
	assert.ErrorContains(t, err, "no folder")
}

func TestADeltaStartsAgainOnlyWhenItMust(t *testing.T) {
	fake, s := ownDrive(t)
	fake.SetPageSize(2)
	drive, m := fake.Drive(user), &mirror{store: s}
	for _, path := range []string{"synced/a", "synced/old/b", "synced/moving/c", "outside/d"} {
		drive.Put(path, nil)
	}
	for _, step := range []struct {
		change   func()
		want     string
		restarts int
	}{
		{func() {}, "a= b= c=", 1},
		{func() { drive.Put("synced/e", nil); drive.Move("synced/a", "synced/old/z") }, "z= b= c= e=", 1},
		{func() { drive.Remove("synced/e") }, "z= b= c=", 1},
		{func() { drive.Remove("synced/old") }, "c=", 2},
		{func() { drive.Move("outside", "synced/in") }, "c= d=", 3},
		{func() { drive.Move("synced/moving", "away") }, "d=", 4},
		{fake.ExpireDeltas, "d=", 5},
		{func() { m.token = regexp.MustCompile(` \d+ `).ReplaceAllString(m.token, " 1 ") }, "d=", 6},
		{func() { drive.Put("synced/in/f", nil) }, "d= f=", 6},
	} {
		step.change()
		assert.ElementsMatch(t, strings.Fields(step.want), m.sync())
		assert.Equal(t, step.restarts, m.restarts, step.want)
	}
}
