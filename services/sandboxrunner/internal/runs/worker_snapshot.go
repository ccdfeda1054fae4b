package runs

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/ffai/ffai/services/sandboxrunner/internal/profiles"
)

// snapshotEvery is about how much of a small task's work is lost with its sandbox.
const snapshotEvery = 5 * time.Second

// takeSnapshot fails no run: the one before it then stands.
func (f *workFolder) takeSnapshot(content io.Reader) {
	f.dropSnapshot()
	if f.snapshot, _ = f.shelf.New(f.worker.GetLine()); f.snapshot == nil {
		return
	}
	if _, err := io.Copy(f.snapshot, content); err != nil {
		f.dropSnapshot()
	}
}

func (f *workFolder) keepSnapshot() {
	if f.snapshot == nil {
		return
	}
	if err := f.snapshot.Sync(); err != nil || f.home.SaveSnapshot(f.snapshot.Name()) != nil {
		f.workers.server.Log.Warn("a snapshot of a worker's files was not kept", "task", f.worker.GetTaskId())
	}
	f.dropSnapshot()
}

func (f *workFolder) dropSnapshot() {
	if f.snapshot != nil {
		_, _ = f.snapshot.Close(), f.shelf.Remove(f.snapshot.Name())
		f.snapshot = nil
	}
}

// recoverSnapshot lets a line go on from a run that was lost. Its changes are a draft, and so are still to be decided.
func (f *workFolder) recoverSnapshot() error {
	line := f.worker.GetLine()
	snapshot := f.hold(f.shelf.Open(line + profiles.Snapshot))
	if snapshot == nil {
		return nil
	}
	return f.shelve(snapshot, func(home, work *os.File) error {
		err := f.home.Replace(home.Name())
		f.hold(f.home.File)
		return errors.Join(err, f.shelf.Move(work.Name(), line+profiles.Draft))
	})
}
