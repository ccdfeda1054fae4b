package device

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
)

// Consent is one that the user gave for good.
type Consent struct {
	Capability string `json:"capability"`
	// Scope is a folder or a site, or empty.
	Scope string    `json:"scope,omitempty"`
	Time  time.Time `json:"time"`
	// Unattended extends it from the user's conversations to their tasks, schedules and timers.
	Unattended bool `json:"unattended,omitempty"`
}

// Store is what a surface remembers about one server: its id there, and the user's folders and consents.
// Each is a file of its own and nothing is cached, so a change by another process holds at once.
type Store struct {
	// Workspace is the folder that relative paths are in. It is made when first used.
	Workspace string
	// private holds every server's store, and is out of every tool's reach.
	private, dir string
	// changing is shared by the calls that change files, so that none swaps a file that has been checked for opening.
	changing sync.RWMutex
}

// OpenStore takes a folder that is the surface's own. Its Workspace is "FFAI Workspace" in the user's home.
func OpenStore(dir, serverURL string) (*Store, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	dir, err = filepath.Abs(dir)
	return &Store{Workspace: filepath.Join(home, "FFAI Workspace"), private: dir, dir: filepath.Join(dir, "devices", digest(serverURL))}, err
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// ID is the device's, and is made when first asked for.
func (s *Store) ID() (string, error) {
	ids, err := load[string](s, "id")
	if err != nil || len(ids) > 0 {
		return append(ids, "")[0], err
	}
	id := uuid.NewString()
	return id, s.put("id", "", id)
}

// Consents are in order of time.
func (s *Store) Consents() ([]Consent, error) {
	consents, err := load[Consent](s, "consent")
	slices.SortFunc(consents, func(a, b Consent) int { return a.Time.Compare(b.Time) })
	return consents, err
}

// Grant remembers a consent, as of now.
func (s *Store) Grant(consent Consent) error {
	consent.Time = time.Now()
	return s.put("consent", digest(consent.Capability, consent.Scope), consent)
}

// Revoke forgets one. It is fs.ErrNotExist if there is none.
func (s *Store) Revoke(capability, scope string) error {
	return os.Remove(s.path("consent", digest(capability, scope)))
}

// Covers reports whether a remembered consent is at least as wide as the wanted one.
func (s *Store) Covers(wanted Consent) bool {
	var given Consent
	data, err := os.ReadFile(s.path("consent", digest(wanted.Capability, wanted.Scope)))
	return err == nil && json.Unmarshal(data, &given) == nil && (given.Unattended || !wanted.Unattended)
}

// Folders are those that the user picked, besides the Workspace.
func (s *Store) Folders() ([]string, error) {
	folders, err := load[string](s, "folder")
	slices.Sort(folders)
	return folders, err
}

// AddFolder lets tools reach a folder, with consent, and returns its real path. It refuses one
// where a write could give itself more rights.
func (s *Store) AddFolder(path string) (string, error) {
	folder, err := resolved(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", folder)
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return "", err
	}
	if err := s.checkHoldings(folder); err != nil {
		return "", err
	}
	if holds(s.Workspace, folder) || holds(folder, s.Workspace) {
		return "", fmt.Errorf("%s is inside the workspace, or holds it", folder)
	}
	if s.amongSettings(folder) {
		return "", fmt.Errorf("%s is where programs keep their settings; pick a folder with only documents in it", folder)
	}
	return folder, s.put("folder", digest(folder), folder)
}

// RemoveFolder takes a path from Folders, and revokes its consents too.
func (s *Store) RemoveFolder(folder string) error {
	consents, err := s.Consents()
	for _, consent := range consents {
		if consent.Scope == folder {
			err = errors.Join(err, s.Revoke(consent.Capability, folder))
		}
	}
	return errors.Join(err, os.Remove(s.path("folder", digest(folder))))
}

func resolved(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// holds compares folders and not their names, which may differ in case or lead through links.
func holds(outer, inner string) bool {
	wanted, err := os.Stat(outer)
	if err != nil {
		return false
	}
	if actual, err := resolved(inner); err == nil {
		inner = actual
	}
	for ; ; inner = filepath.Dir(inner) {
		if info, err := os.Stat(inner); err == nil && os.SameFile(wanted, info) {
			return true
		}
		if inner == filepath.Dir(inner) {
			return false
		}
	}
}

func (s *Store) path(kind, key string) string { return filepath.Join(s.dir, kind+"-"+key+".json") }

func (s *Store) put(kind, key string, value any) error {
	data, err := json.Marshal(value)
	if err := errors.Join(err, os.MkdirAll(s.dir, 0o700)); err != nil {
		return err
	}
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return writeWhole(root, filepath.Base(s.path(kind, key)), data, 0o600, true)
}

func load[T any](s *Store, kind string) (values []T, _ error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), kind+"-") {
			continue
		}
		var value T
		data, err := os.ReadFile(filepath.Join(s.dir, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := errors.Join(err, json.Unmarshal(data, &value)); err != nil {
			return nil, fmt.Errorf("read %s: %w", filepath.Join(s.dir, entry.Name()), err)
		}
		values = append(values, value)
	}
	return values, nil
}
