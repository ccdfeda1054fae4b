// Package engine installs digital employees' engines, at pinned versions, in a folder that replicas share.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/text"
	pb "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
)

const (
	installTimeout  = 30 * time.Minute
	maxFailureBytes = 1500
	lockTries       = 10
)

// ErrBusy means that another process is installing the engine.
var ErrBusy = errors.New("it is already being installed")

// Place is one engine's folder, which is whole or absent. Beside it are a lock, which an
// installer holds for as long as it lives, and the reason why the last attempt failed.
type Place struct {
	engine engines.Engine
	Dir    string
}

// In finds an engine's place in the folder of them all.
func In(folder, name string) (Place, error) {
	found, _ := engines.Find(name)
	if !found.Sandboxed() {
		return Place{}, fmt.Errorf("%q is not an engine that can be installed", name)
	}
	dir, err := filepath.Abs(filepath.Join(folder, name+"-"+found.Version))
	return Place{found, dir}, err
}

// Installed reports whether it can be run.
func (p Place) Installed() bool {
	_, err := os.Stat(filepath.Join(p.Dir, engines.Launcher))
	return err == nil
}

// Detect changes nothing.
func (p Place) Detect() *pb.Installation {
	found := &pb.Installation{Engine: p.engine.Name}
	if !p.Installed() {
		if lock, err := os.Open(p.Dir + ".lock"); err == nil {
			// While this is held, no attempt begins or ends.
			defer lock.Close()
			found.Installing = errors.Is(syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
		}
	}
	if found.Installed = p.Installed(); found.GetInstalled() {
		found.Installing = false
	} else if !found.GetInstalling() {
		failure, _ := os.ReadFile(p.Dir + ".failed")
		found.Failure, found.Missing = text.Valid(string(failure)), p.missing()
	}
	return found
}

// missing says what the server lacks to install it.
func (p Place) missing() string {
	for dir := filepath.Dir(p.Dir); ; dir = filepath.Dir(dir) {
		if err := unix.Access(dir, unix.W_OK); err == nil {
			return missing(p.engine)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return "installing it needs FFAI_SANDBOX_ENGINES to name a folder that the server can write, and that its replicas share"
		}
	}
}

// Claim takes the lock, and returns the installation to run, which must be called.
func (p Place) Claim(ctx context.Context) (install func(context.Context, io.Writer) error, err error) {
	if missing := p.missing(); missing != "" {
		return nil, errors.New(missing)
	}
	if err := os.MkdirAll(filepath.Dir(p.Dir), 0o755); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(p.Dir+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	// Detect holds the lock for a moment too.
	for tries := 1; err == nil && syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil; tries++ {
		if err = beat.Sleep(ctx, 20*time.Millisecond); tries == lockTries {
			err = ErrBusy
		}
	}
	if err == nil {
		err = p.fail("its installation was interrupted")
	}
	if err != nil {
		_ = lock.Close()
		return nil, err
	}
	return func(ctx context.Context, out io.Writer) error {
		defer lock.Close()
		ctx, cancel := context.WithTimeout(ctx, installTimeout)
		defer cancel()
		switch err := p.install(ctx, out); {
		case err == nil:
			return os.Remove(p.Dir + ".failed")
		case ctx.Err() != nil:
			return ctx.Err()
		default:
			return errors.Join(err, p.fail(text.Extract(err.Error(), maxFailureBytes)))
		}
	}, nil
}

func (p Place) fail(reason string) error { return os.WriteFile(p.Dir+".failed", []byte(reason), 0o600) }

func (p Place) install(ctx context.Context, out io.Writer) error {
	if p.Installed() {
		return nil
	}
	scratch := p.Dir + ".new"
	defer os.RemoveAll(scratch)
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	job := job{ctx: ctx, scratch: scratch, prefix: filepath.Join(scratch, "engine"), out: out}
	if err := job.install(p.engine); err != nil {
		return err
	}
	if err := openToAll(job.prefix); err != nil {
		return err
	}
	return os.Rename(job.prefix, p.Dir)
}

// openToAll lets a sandbox's account read a folder, whatever the server's umask.
func openToAll(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		owners := info.Mode().Perm() & 0o500
		return os.Chmod(path, info.Mode().Perm()|owners>>3|owners>>6) //nolint:gosec // Nothing else can reach the folder yet.
	})
}
