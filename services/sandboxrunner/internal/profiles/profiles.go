// Package profiles keeps what workers leave between tasks, packed, in a folder for each user.
// So one user's work never reaches another's sandbox, even with the same employee.
//
// A profile is an engine's home folder for one employee. A line is a run of tasks that continue
// one another: it has a kept working folder, and a draft of changes that are not yet settled.
package profiles

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// retention is how long a file is kept after its last use.
const retention = 30 * 24 * time.Hour

// The files of a line, by their endings.
const (
	Kept  = ".kept"
	Draft = ".draft"
	// Snapshot has the home and working folders of a run that has not ended, or never did.
	Snapshot = ".snapshot"
	// fork is its own home, where another task changed the profile while it ran.
	fork = ".fork"
	// mark, and the profile's name, says that the profile holds something of the line.
	mark    = ".in-"
	profile = ".profile"
	// Unfinished starts the name of a file that is being written.
	Unfinished = "new-"
)

// Store holds every user's Shelf.
type Store string

// In is the store on the volume of the sandbox's workspaces.
func In(workspaces string) Store {
	if workspaces == "" {
		return ""
	}
	return Store(filepath.Join(workspaces, "workers"))
}

// Shelf is one user's folder. It is empty if nothing can be kept.
type Shelf string

// Of does no I/O.
func (s Store) Of(orgID, userID string) Shelf {
	if s == "" {
		return ""
	}
	return Shelf(filepath.Join(string(s), orgID+"_"+userID))
}

// Expire removes what has long been unused.
func (s Store) Expire() (failed error) {
	shelves, _ := os.ReadDir(string(s))
	for _, entry := range shelves {
		shelf := Shelf(filepath.Join(string(s), entry.Name()))
		for _, name := range shelf.Names() {
			// A mark lasts as long as its profile, so that erasing an old task still reaches it.
			dated := name
			if _, marked, isMark := strings.Cut(name, mark); isMark {
				dated = marked + profile
			}
			if !shelf.fresh(dated) && !shelf.fresh(name) {
				failed = errors.Join(failed, shelf.Remove(name))
			}
		}
	}
	return failed
}

func (s Shelf) fresh(name string) bool {
	info, err := os.Stat(s.path(name))
	if strings.HasSuffix(name, leader) || strings.HasPrefix(name, Unfinished) {
		return err == nil && time.Since(info.ModTime()) < cacheRetention
	}
	return err == nil && time.Since(info.ModTime()) < retention
}

func (s Shelf) path(name string) string { return filepath.Join(string(s), name) }

// Names lists its files.
func (s Shelf) Names() (names []string) {
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Open counts as a use, and is nil for a file that is not there.
func (s Shelf) Open(name string) *os.File {
	file, err := os.Open(s.path(name))
	if err != nil {
		return nil
	}
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now())
	return file
}

// New makes a file to fill, and then to Move or Remove. It is forgotten with its line.
func (s Shelf) New(line string) (*os.File, error) {
	return os.CreateTemp(string(s), Unfinished+line+"-")
}

// Move replaces one file with another.
func (s Shelf) Move(from, to string) error { return os.Rename(s.path(filepath.Base(from)), s.path(to)) }

// Remove minds no missing file.
func (s Shelf) Remove(name string) error { return os.RemoveAll(s.path(filepath.Base(name))) }

// Home is one run's hold on a profile.
type Home struct {
	shelf      Shelf
	name, line string
	// File is what the run starts with, and is nil for a new profile.
	File *os.File
}

// Enter opens a profile for a line.
func (s Shelf) Enter(name, line string) (*Home, error) {
	if err := errors.Join(os.MkdirAll(string(s), 0o700), os.WriteFile(s.path(line+mark+name), nil, 0o600)); err != nil {
		return nil, err
	}
	h := &Home{shelf: s, name: name, line: line}
	if h.File = s.Open(line + fork); h.File == nil {
		h.File = s.Open(name + profile)
	}
	return h, nil
}

// Save makes a new file the profile, unless another run has replaced that meanwhile. Then it is the line's alone, so both can be resumed.
// It saves nothing if the line has been forgotten.
func (h *Home) Save(next string) error {
	return h.put(next, func() string {
		current, missing := os.Stat(h.shelf.path(h.name + profile))
		started, _ := h.File.Stat()
		if os.SameFile(current, started) || missing != nil && h.File == nil {
			return h.name + profile
		}
		return h.line + fork
	})
}

// SaveSnapshot makes a new file the line's Snapshot, unless the line has been forgotten.
func (h *Home) SaveSnapshot(next string) error {
	return h.put(next, func() string { return h.line + Snapshot })
}

// Replace makes a new file the line's own home, which the run then starts with.
func (h *Home) Replace(next string) error {
	err := h.put(next, func() string { return h.line + fork })
	h.File = h.shelf.Open(h.line + fork)
	return err
}

func (h *Home) put(next string, name func() string) error {
	s := h.shelf
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Stat(s.path(h.line + mark + h.name)); err != nil {
		return s.Remove(next)
	}
	return s.Move(next, name())
}

// Reset removes a profile that has grown too large.
func (h *Home) Reset() error {
	return errors.Join(h.shelf.Remove(h.name+profile), h.shelf.Remove(h.line+fork))
}

func (s Shelf) lock() (unlock func(), err error) {
	lock, err := os.OpenFile(s.path("lock"), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() { _ = lock.Close() }, nil
}

// Forget removes a conversation's home; or a line's files, and every profile and fork that may hold something of it.
func (s Shelf) Forget(line string) error {
	if s == "" {
		return nil
	}
	unlock, err := s.lock()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	doomed, names := []string{line + Kept, line + Draft, line + Snapshot, line + leader}, s.Names()
	for _, name := range names {
		if strings.HasPrefix(name, Unfinished+line+"-") {
			doomed = append(doomed, name)
		}
		touched, ours := strings.CutPrefix(name, line+mark)
		if !ours {
			continue
		}
		doomed = append(doomed, touched+profile)
		for _, other := range names {
			if sibling, shares := strings.CutSuffix(other, mark+touched); shares {
				doomed = append(doomed, sibling+fork, sibling+Snapshot, other)
			}
		}
	}
	for _, name := range doomed {
		err = errors.Join(err, s.Remove(name))
	}
	return err
}
