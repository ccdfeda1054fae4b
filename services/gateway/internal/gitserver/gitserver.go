// Package gitserver speaks Git's HTTP protocol for shared workspaces, at /git/NAME.git.
package gitserver

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/pieces"
	"github.com/ffai/ffai/libs/pktline"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/gateway/internal/rest"
)

// Prefix starts every route.
const Prefix = "/git/"

const (
	fetching = "git-upload-pack"
	pushing  = "git-receive-pack"
	// maxListBytes bounds the commits that a fetch names, and the refs that a push does.
	maxListBytes = 2 << 20
	// stall is how long a client may take over one piece. Git packs for a while before it sends.
	stall = 5 * time.Minute
)

// Before stands before the guard. It takes the key as Git sends it, and has refusals worded so that Git shows them.
func Before(guard http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, key, ok := r.BasicAuth(); ok {
			r.Header.Set("Authorization", "Bearer "+key)
		}
		guard.ServeHTTP(reply{w}, r)
	})
}

type reply struct{ http.ResponseWriter }

func (w reply) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// WriteRefusal implements rest.Refuser.
func (w reply) WriteRefusal(httpStatus int, message string) {
	if httpStatus == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="FFAI"`)
		message = "give any user name, and a valid FFAI key as the password"
	}
	http.Error(w, message, httpStatus)
}

type handler struct {
	git pb.GitServiceClient
}

// New stands behind the guard, and reads bodies itself.
func New(orchestrator grpc.ClientConnInterface) http.Handler {
	return &handler{git: pb.NewGitServiceClient(orchestrator)}
}

// exchange is one request.
type exchange struct {
	git       pb.GitServiceClient
	w         http.ResponseWriter
	r         *http.Request
	workspace string
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	// The connection outlives the request.
	defer func() { _ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) }()
	name, route, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Prefix), "/")
	x := exchange{git: h.git, w: w, r: r, workspace: strings.TrimSuffix(name, ".git")}
	var err error
	switch service := r.URL.Query().Get("service"); {
	case r.Method == http.MethodGet && route == "info/refs" && service == fetching:
		err = x.fetch(ctx, nil)
	case r.Method == http.MethodGet && route == "info/refs" && service == pushing:
		err = x.advertise(ctx)
	case r.Method == http.MethodPost && (route == fetching || route == pushing):
		err = x.post(ctx, route)
	default:
		err = status.Error(codes.NotFound, "this address is for Git: give it to `git clone`")
	}
	if err != nil {
		rest.WriteError(w, err)
	}
}

func (x exchange) post(ctx context.Context, service string) (err error) {
	// No page can make a browser send this type elsewhere, with a password that it remembers.
	if kind := "application/x-" + service + "-request"; x.r.Header.Get("Content-Type") != kind {
		return status.Errorf(codes.InvalidArgument, "the Content-Type must be %s", kind)
	}
	var body io.Reader = x
	if x.r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return unreadable(err)
		}
	}
	if service == pushing {
		return x.push(ctx, body)
	}
	request, err := io.ReadAll(io.LimitReader(body, maxListBytes+1))
	if err != nil {
		return unreadable(err)
	} else if len(request) == 0 || len(request) > maxListBytes {
		return status.Errorf(codes.InvalidArgument, "a fetch's request must have from 1 byte to %d MB", maxListBytes>>20)
	}
	return x.fetch(ctx, request)
}

func unreadable(err error) error {
	return status.Errorf(codes.InvalidArgument, "the request body could not be read: %v", err)
}

// Read reads the body, unless the client stalls.
func (x exchange) Read(into []byte) (int, error) {
	conn := http.NewResponseController(x.w)
	_ = conn.SetReadDeadline(time.Now().Add(stall))
	defer func() { _ = conn.SetReadDeadline(time.Time{}) }()
	return x.r.Body.Read(into)
}

// Write sends at once, since Git shows progress, and keeps a quiet connection alive, with small pieces.
func (x exchange) Write(data []byte) (int, error) {
	conn := http.NewResponseController(x.w)
	_ = conn.SetWriteDeadline(time.Now().Add(stall))
	n, err := x.w.Write(data)
	if err == nil {
		err = conn.Flush()
	}
	return n, err
}

func (x exchange) answerAs(service, kind string) {
	x.w.Header().Set("Content-Type", fmt.Sprintf("application/x-%s-%s", service, kind))
}

func banner(service string) string { return pktline.Line("# service="+service) + pktline.Flush }

// fetch asks what there is if the request is empty.
func (x exchange) fetch(ctx context.Context, request []byte) error {
	version2 := strings.Contains(x.r.Header.Get("Git-Protocol"), "version=2")
	stream, err := x.git.FetchGit(ctx, &pb.FetchGitRequest{Workspace: x.workspace, Version2: version2, Body: request})
	if err != nil {
		return err
	}
	_, answer, err := pieces.Open(stream.Recv)
	if x.answerAs(fetching, "result"); err == io.ErrUnexpectedEOF { //nolint:errorlint // It stands for an answer of no bytes.
		return nil
	} else if err != nil {
		return err
	}
	if request == nil {
		if x.answerAs(fetching, "advertisement"); !version2 {
			answer = io.MultiReader(bytes.NewBufferString(banner(fetching)), answer)
		}
	}
	// Git can tell an answer that breaks off, and shows the reason if it was sent.
	_, _ = io.Copy(x, answer)
	return nil
}
