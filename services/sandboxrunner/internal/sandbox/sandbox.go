// Package sandbox runs a command cut off from the host: with no network, none of
// its files or variables, and limits on all that it uses. An Adapter makes the
// empty box; what happens inside is the guest's work, and the same on every one.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	_ "github.com/ffai/ffai/services/sandboxrunner/internal/guest" // Lets this program be a sandbox's first process.
	"github.com/ffai/ffai/services/sandboxrunner/internal/wire"
)

// nobody is the account that a command has, where it could otherwise be root.
const nobody = 65534

// transferGrace is for starting and for moving files, beyond the command's own time.
const transferGrace = time.Minute

// Adapter is one way to make a sandbox.
type Adapter interface {
	// command starts this program, with wire.GuestArgument, as the first process of new
	// namespaces. It has the mounts, read-only, and may write only to memory.
	command(mounts map[string]string, limits wire.Limits) (*exec.Cmd, error)
	// forkCeiling is the kernel's limit that leaves a command this many processes.
	forkCeiling(processes int) int
}

// File is one that a command is given.
type File struct {
	Path  string
	Write func(io.Writer) error
}

// Spec is one run. Only Argv and Limits are required.
type Spec struct {
	Argv []string
	Env  map[string]string
	// Limits must all be set.
	Limits wire.Limits
	// Mounts are host paths, by where the command finds them.
	Mounts map[string]string
	Files  []File

	// Proxy is all of the network that the command has.
	Proxy http.Handler
	// Hosts answer plain TCP through the proxy: the Nth under its name and at 127.0.1.N.
	Hosts []string
	// Direct is a further loopback address at which the proxy's handler answers.
	Direct string

	// Stdin and the outputs are streamed, so a caller can converse with the command.
	// Run does not wait for a read of Stdin to return.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Started        func() error

	// Home is what an earlier SaveHome was given.
	Home io.Reader
	// Made gets each new or changed file of the working folder, and SaveHome a changed
	// home folder. Set both or neither. They are not called if a limit stopped the command.
	Made     func(path string, content io.Reader) error
	SaveHome func(content io.Reader) error
	// Whole is as in wire.Plan, and needs only SaveHome.
	Whole bool
	// Snapshot gets what SaveHome would, at most once in SnapshotEvery while the command runs.
	// The latest counts once Steady is called. Set all three or none.
	SnapshotEvery time.Duration
	Snapshot      func(content io.Reader)
	Steady        func()
}

// Run returns once nothing of the sandbox is left. It fails if ctx ends, or if
// the sandbox could not be made or broke; a command's own failure is a result.
func Run(ctx context.Context, adapter Adapter, spec Spec) (wire.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, spec.Limits.Time+transferGrace, errors.New("the sandbox stopped answering"))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	staged, err := newStage(ctx, spec)
	if err != nil {
		return wire.Result{}, err
	}
	defer staged.remove()
	cmd, err := adapter.command(staged.mounts, spec.Limits)
	if err != nil {
		return wire.Result{}, err
	}
	box, err := launch(cmd)
	if err != nil {
		return wire.Result{}, err
	}
	defer context.AfterFunc(ctx, box.hangUp)()

	plan := wire.Plan{
		Argv: spec.Argv, Env: staged.environment(spec.Env), Limits: spec.Limits,
		ForkCeiling: adapter.forkCeiling(spec.Limits.Processes), Forward: staged.forward, Collect: spec.Made != nil || spec.Whole, Whole: spec.Whole,
		SnapshotEvery: spec.SnapshotEvery,
	}
	go func() {
		// A closed pipe means that the guest has ended, and it says why.
		if err := send(wire.NewWriter(box.input), spec, plan); err != nil && !broken(err) {
			abort(err)
		}
	}()
	result, err := receive(wire.NewReader(box.output), spec, staged)
	complaint := box.end()
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return result, fmt.Errorf("the sandbox ended early: %s", complaint)
	}
	return result, err
}

func send(to *wire.Writer, spec Spec, plan wire.Plan) error {
	for _, file := range spec.Files {
		if err := to.SendContent(wire.File, wire.Entry{Path: file.Path, Mode: 0o600}, file.Write); err != nil {
			return err
		}
	}
	if spec.Home != nil {
		if err := to.SendContent(wire.Home, nil, func(to io.Writer) error { _, err := io.Copy(to, spec.Home); return err }); err != nil {
			return err
		}
	}
	if err := to.SendValue(wire.Start, plan); err != nil {
		return err
	}
	if spec.Stdin != nil {
		if _, err := io.Copy(to.Stream(wire.Stdin), spec.Stdin); err != nil {
			return err
		}
	}
	return to.Send(wire.Stdin, nil)
}

func receive(from *wire.Reader, spec Spec, staged *stage) (result wire.Result, err error) {
	outputs, room := map[wire.Kind]io.Writer{wire.Stdout: spec.Stdout, wire.Stderr: spec.Stderr}, spec.Limits.Output
	for err == nil {
		var kind wire.Kind
		var payload []byte
		switch kind, payload, err = from.Next(); {
		case kind == wire.Started:
			// The mounts hold on to the files, and now no crash can leave them behind.
			if staged.remove(); spec.Started != nil {
				err = spec.Started()
			}
		case kind == wire.Stdout || kind == wire.Stderr:
			if to := outputs[kind]; to != nil {
				_, err = to.Write(payload[:min(int64(len(payload)), room)])
			}
			if room -= int64(len(payload)); room < 0 {
				return wire.Result{Code: killed, Limit: wire.Output}, err
			}
		case kind == wire.File && spec.Made != nil:
			var entry wire.Entry
			if err = json.Unmarshal(payload, &entry); err == nil {
				err = spec.Made(strings.TrimPrefix(entry.Path, wire.WorkDir+"/"), from)
			}
		case kind == wire.Home && spec.SaveHome != nil:
			err = spec.SaveHome(http.MaxBytesReader(nil, io.NopCloser(from), 2*spec.Limits.Disk))
		case kind == wire.Snapshot && spec.Snapshot != nil:
			spec.Snapshot(http.MaxBytesReader(nil, io.NopCloser(from), 2*spec.Limits.Disk))
		case kind == wire.Steady && spec.Steady != nil:
			spec.Steady()
		case kind == wire.Exit:
			err = json.Unmarshal(payload, &result)
			return result, err
		}
	}
	return result, err
}

// killed is the code of a command that SIGKILL ended.
const killed = 128 + 9

func isRoot() bool { return os.Geteuid() == 0 }
