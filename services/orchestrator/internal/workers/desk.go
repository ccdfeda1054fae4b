package workers

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/compatible"
	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/text"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const (
	maxRequestBytes = 32 << 20
	maxActionBytes  = 2 << 20
	// maxRefusals in a row end a run, since engines retry for many minutes.
	maxRefusals = 3
	demoModel   = "demo/demo"
)

// modelError means that FFAI or a provider would not answer the engine.
type modelError struct{ error }

// desk is all of FFAI that one run can reach: the compatible API, the permission gate and its phone. Its
// token is known only here, and the desk only through that run's stream, so both end with the run.
type desk struct {
	core  *work.Core
	owner work.Owner
	token string
	// model, session and project are those of every call, whatever the engine says.
	model, session, project string
	// toolless takes the tools out of its requests.
	toolless bool
	permit   func(context.Context, engines.Action) (refusal string)
	// phone is nil unless the task has one.
	phone *phone
	// halt ends the run.
	halt func(error)

	mu       sync.Mutex
	answered bool
	refusals int
	refusal  error
}

func newToken() string { return "ffai-task-" + rand.Text() }

func (d *desk) handler() http.Handler {
	models := compatible.New(d.core.Services["modelrouter"], http.NotFoundHandler(), refuse)
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+engines.PermissionPath, d.permission)
	routes.HandleFunc(engines.MCPPath, func(w http.ResponseWriter, r *http.Request) {
		if !d.holdsToken(r) {
			http.Error(w, "This is not the task's token.", http.StatusUnauthorized)
		} else if d.phone == nil {
			http.Error(w, "This task has no tools of FFAI's.", http.StatusNotFound)
		} else {
			r.Body = http.MaxBytesReader(w, r.Body, maxActionBytes)
			d.phone.ServeHTTP(w, r)
		}
	})
	routes.HandleFunc(compatible.Prefix, func(w http.ResponseWriter, r *http.Request) {
		seen := &watched{ResponseWriter: w}
		compatible.Before(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r, err := d.admit(seen, r); err != nil {
				refuse(w, err)
			} else {
				models.ServeHTTP(w, r)
			}
		})).ServeHTTP(seen, r)
	})
	return routes
}

func refuse(w http.ResponseWriter, err error) {
	known := status.Convert(err)
	w.(interface{ WriteRefusal(int, string) }).WriteRefusal(runtime.HTTPStatusFromCode(known.Code()), known.Message())
}

func (d *desk) holdsToken(r *http.Request) bool {
	return subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+d.token)) == 1
}

// admit makes the request the owner's, with the rights that they have now.
func (d *desk) admit(w *watched, r *http.Request) (*http.Request, error) {
	if !d.holdsToken(r) {
		return nil, status.Error(codes.Unauthenticated, "this is not the task's token")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "the request could not be read, or has more than %d MB", maxRequestBytes>>20)
	}
	if fields := map[string]json.RawMessage{}; json.Unmarshal(body, &fields) == nil && fields != nil {
		// Engines name other models for side jobs, such as titles, whose failure is not the task's.
		// Those have no tools, unlike the calls of a session that goes on under an earlier name.
		var named string
		if _ = json.Unmarshal(fields["model"], &named); (named == d.model || len(fields["tools"]) > len("null")) && !strings.HasSuffix(r.URL.Path, "/count_tokens") {
			w.tell = d.note
		}
		if fields["model"], _ = json.Marshal(d.model); d.toolless {
			maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return strings.Contains(name, "tool") })
		}
		body, _ = json.Marshal(fields)
	}
	// The router would refuse a paused user, which would end the task.
	for user := (&identity.Principal{OrgID: d.owner.OrgID, Email: d.owner.Email}); !d.toolless && d.core.Pauses.Known().Of(user) != nil && r.Context().Err() == nil; {
		beat.Wait(r.Context(), pauses.Poll)
	}
	ctx, err := d.core.ActAs(r.Context(), d.owner)
	if err != nil {
		return nil, err
	}
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.Header.Del("Connection")
	r.Header.Set("X-Ffai-Session", d.session)
	r.Header.Set("X-Ffai-Project", d.project)
	return r, nil
}

func (d *desk) permission(w http.ResponseWriter, r *http.Request) {
	var action engines.Action
	if !d.holdsToken(r) {
		http.Error(w, "This is not the task's token.", http.StatusUnauthorized)
	} else if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxActionBytes)).Decode(&action); err != nil {
		http.Error(w, "The request could not be read: "+err.Error(), http.StatusBadRequest)
	} else if refusal := d.permit(r.Context(), action.Completed()); refusal != "" {
		http.Error(w, refusal, http.StatusForbidden)
	}
}

// note hears of a model call as its answer begins, and so before the engine does.
func (d *desk) note(httpStatus int, header http.Header, body []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if header.Get("X-Ffai-Model") == demoModel {
		d.refusal = modelError{errors.New("your organisation has no model provider, and the demo model cannot do a task")}
		d.halt(d.refusal)
		return
	} else if httpStatus == http.StatusOK {
		d.answered, d.refusals, d.refusal = true, 0, nil
		return
	}
	var said struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &said)
	d.refusal = modelError{fmt.Errorf("the model call was refused: %s", text.Head(text.Storable(cmp.Or(said.Error.Message, http.StatusText(httpStatus))), 1000))}
	// An engine answers a prompt that is too long by compacting, which may take several tries.
	if httpStatus != http.StatusBadRequest {
		d.refusals++
	}
	if d.refusals >= maxRefusals || header.Get("X-Should-Retry") == "false" || httpStatus == http.StatusForbidden {
		d.halt(d.refusal)
	}
}

// outcome says whether any call was answered, and why the last was not. Engines report a refusal as if it were an answer.
func (d *desk) outcome() (answered bool, refusal error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.answered, d.refusal
}

// watched tells of an answer's status and first piece.
type watched struct {
	http.ResponseWriter
	status int
	tell   func(int, http.Header, []byte)
}

func (w *watched) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *watched) WriteHeader(code int) {
	w.status = code
	w.ResponseWriter.WriteHeader(code)
}

func (w *watched) Write(data []byte) (int, error) {
	if w.tell != nil {
		w.tell(cmp.Or(w.status, http.StatusOK), w.Header(), data)
		w.tell = nil
	}
	return w.ResponseWriter.Write(data)
}
