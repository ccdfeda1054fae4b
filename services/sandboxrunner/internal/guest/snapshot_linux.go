package guest

import (
	"errors"
	"io"
	"maps"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/ffai/ffai/libs/pieces"
	"github.com/ffai/ffai/services/sandboxrunner/internal/wire"
)

// snapshotShare keeps snapshots to one part in so many of a run's time, however large its folders.
const snapshotShare = 30

func (g *guest) output(kind wire.Kind) io.Writer {
	return pieces.Writer(func(data []byte) error {
		g.snapping.Lock()
		defer g.snapping.Unlock()
		_, err := g.out.Stream(kind).Write(data)
		return err
	})
}

func scanBoth() (both tree, homeBytes int64) {
	both = scan(wire.HomeDir)
	homeBytes = both.bytes()
	maps.Copy(both, scan(wire.WorkDir))
	return both, homeBytes
}

// takeSnapshots sends the working and home folders whenever they have changed, so that a crash loses little.
func (g *guest) takeSnapshots(ended <-chan struct{}) {
	var sent tree
	for wait := g.plan.SnapshotEvery; wait > 0; {
		select {
		case <-ended:
			return
		case <-time.After(wait):
		}
		began, limits := time.Now(), g.plan.Limits
		if now, homeBytes := scanBoth(); !maps.Equal(now, sent) && now.bytes() < limits.Disk && homeBytes <= limits.HomeRoom() && g.snapshot(now) {
			sent = now
		}
		wait = max(g.plan.SnapshotEvery, snapshotShare*time.Since(began))
	}
}

// snapshot succeeds only if the folders stood still, so that a database in them is as a power cut would have left it.
func (g *guest) snapshot(before tree) bool {
	g.snapping.Lock()
	defer g.snapping.Unlock()
	var unread error
	err := g.out.SendContent(wire.Snapshot, nil, func(to io.Writer) error {
		unread = before.packWith(wire.NewWriter(to), openLive)
		return nil
	})
	after, _ := scanBoth()
	return err == nil && unread == nil && maps.Equal(before, after) && g.exceeded.Load() == nil && g.out.Send(wire.Steady, nil) == nil
}

// openLive allows for a command that has meanwhile put a link or a pipe in the file's place.
func openLive(path string) (*os.File, error) {
	dir := wire.WorkDir
	if strings.HasPrefix(path, wire.HomeDir) {
		dir = wire.HomeDir
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(strings.TrimPrefix(path, dir+"/"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(os.ErrInvalid, file.Close())
	}
	return file, nil
}
