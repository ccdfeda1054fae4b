// Package checkpoint keeps each chain's head in a signed file. A chain cannot
// show that its own end was cut off; the file does.
package checkpoint

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/uuid"

	"github.com/ffai/ffai/libs/datadir"
	"github.com/ffai/ffai/services/trajectory/internal/chain"
)

const suffix = ".json"

var (
	// ErrInvalid means that a file is not one that this installation wrote for the organisation.
	ErrInvalid = errors.New("the checkpoint file is damaged or forged")
	// ErrMoved means that another writer came first.
	ErrMoved = errors.New("the checkpoint has moved")
)

// Dir is a directory with one file for each organisation. Processes may share it.
type Dir struct {
	path string
	key  chain.Key
}

type file struct {
	Seq       int64  `json:"seq"`
	Link      []byte `json:"link"`
	Signature []byte `json:"signature"`
}

// NewDir does not touch the disk.
func NewDir(path, auditKey string) *Dir {
	return &Dir{path: path, key: chain.NewKey(auditKey, "audit checkpoints")}
}

func (d *Dir) sign(orgID string, head chain.Head) []byte {
	mac := hmac.New(sha256.New, d.key[min(head.Generation(), len(d.key)-1)])
	_, _ = fmt.Fprintf(mac, "%s %d %x", orgID, head.Seq, head.Link)
	return mac.Sum(nil)
}

// Orgs lists the organisations that have a checkpoint.
func (d *Dir) Orgs() (orgIDs []string, err error) {
	entries, err := os.ReadDir(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			if id, err := uuid.Parse(name); err == nil && id.String() == name {
				orgIDs = append(orgIDs, name)
			}
		}
	}
	return orgIDs, err
}

// Read returns the zero Head for an organisation with no checkpoint yet.
func (d *Dir) Read(orgID string) (chain.Head, error) {
	data, err := os.ReadFile(filepath.Join(d.path, orgID+suffix))
	if errors.Is(err, fs.ErrNotExist) {
		return chain.Head{}, nil
	} else if err != nil {
		return chain.Head{}, err
	}
	var stored file
	err = json.Unmarshal(data, &stored)
	head := chain.Head{Seq: stored.Seq, Link: string(stored.Link)}
	if err != nil || !hmac.Equal(stored.Signature, d.sign(orgID, head)) {
		return chain.Head{}, ErrInvalid
	}
	return head, nil
}

// Advance replaces the checkpoint from with to, which the caller knows to extend it.
func (d *Dir) Advance(orgID string, from, to chain.Head) error {
	if to.Seq <= from.Seq {
		return nil
	}
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return err
	}
	lock, err := os.OpenFile(filepath.Join(d.path, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	if current, err := d.Read(orgID); err != nil {
		return err
	} else if current != from {
		return ErrMoved
	}
	data, err := json.Marshal(file{Seq: to.Seq, Link: []byte(to.Link), Signature: d.sign(orgID, to)})
	if err != nil {
		return err
	}
	return d.replace(orgID+suffix, data)
}

// replace needs the lock, which is also that of the draft.
func (d *Dir) replace(name string, data []byte) error {
	draft, err := os.OpenFile(filepath.Join(d.path, "draft"), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return datadir.Rename(draft.Name(), filepath.Join(d.path, name))
}
