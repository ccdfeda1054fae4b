package guest

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ffai/ffai/services/sandboxrunner/internal/wire"
)

// stamp changes when a file does.
type stamp struct {
	mode           fs.FileMode
	size, modified int64
}

// tree is what a folder holds, by path.
type tree map[string]stamp

// scan leaves out what cannot be read, and all but files, folders and links.
func scan(dir string) tree {
	found := tree{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			found[path] = stamp{info.Mode(), info.Size(), info.ModTime().UnixNano()}
		}
		return nil
	})
	return found
}

func (t tree) bytes() (sum int64) {
	for _, file := range t {
		sum += file.size
	}
	return sum
}

// collect sends the working folder's new and changed files, and all of the home folder if any of it changed.
func (g *guest) collect(workBefore, homeBefore tree, result *wire.Result) error {
	work, home := scan(wire.WorkDir), scan(wire.HomeDir)
	// Sparse files and hard links take more room outside than in here.
	if work.bytes()+home.bytes() > g.plan.Limits.Disk {
		g.stop(wire.Disk)
		return nil
	}
	if g.plan.Whole {
		maps.Copy(home, work)
		return g.out.SendContent(wire.Home, nil, func(to io.Writer) error { return home.pack(wire.NewWriter(to)) })
	}
	maps.DeleteFunc(work, func(path string, file stamp) bool {
		return file == workBefore[path] || !file.mode.IsRegular() || strings.Contains(path, "/.") || strings.Contains(path, "/__pycache__/")
	})
	if err := work.pack(g.out); err != nil || maps.Equal(home, homeBefore) {
		return err
	}
	if result.HomeTooLarge = home.bytes()+int64(len(home)*os.Getpagesize()) > g.plan.Limits.HomeRoom(); result.HomeTooLarge {
		return nil
	}
	return g.out.SendContent(wire.Home, nil, func(to io.Writer) error { return home.pack(wire.NewWriter(to)) })
}

func (t tree) pack(out *wire.Writer) error {
	return t.packWith(out, func(path string) (*os.File, error) {
		_ = os.Chmod(path, 0o600)
		return os.Open(path)
	})
}

// packWith sends each folder before what it holds.
func (t tree) packWith(out *wire.Writer, open func(string) (*os.File, error)) error {
	for _, path := range slices.Sorted(maps.Keys(t)) {
		file := t[path]
		link, _ := os.Readlink(path)
		err := out.SendContent(wire.File, wire.Entry{Path: path, Mode: uint32(file.mode), Link: link, Modified: file.modified}, func(to io.Writer) error {
			if !file.mode.IsRegular() {
				return nil
			}
			content, err := open(path)
			if err != nil {
				return err
			}
			defer content.Close()
			_, err = io.Copy(to, io.LimitReader(content, file.size))
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func unpackAll(from *wire.Reader) error {
	for {
		_, payload, err := from.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// One odd file, such as two names that are no text and so collide, must not lock the user out.
		_ = unpack(payload, from)
	}
}

func unpack(payload []byte, content io.Reader) error {
	var entry wire.Entry
	if err := json.Unmarshal(payload, &entry); err != nil {
		return err
	}
	mode := fs.FileMode(entry.Mode)
	switch {
	case mode.IsDir():
		return os.Mkdir(entry.Path, mode.Perm()|0o700)
	case entry.Link != "":
		return os.Symlink(entry.Link, entry.Path)
	}
	file, err := os.OpenFile(entry.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	// In the past, so that a change within the same tick of the clock shows.
	modified := time.Now().Add(-time.Second)
	if entry.Modified != 0 {
		modified = time.Unix(0, entry.Modified)
	}
	return errors.Join(err, file.Close(), os.Chtimes(entry.Path, modified, modified))
}
