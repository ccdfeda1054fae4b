// Package chain is the audit trail's format: how an event becomes a record
// that is linked to the one before, and how a run of records is checked.
package chain

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	"github.com/ffai/ffai/services/trajectory/internal/db"
)

const (
	saltBytes = 16
	// maxFilterBytes keeps any value within what an index can hold.
	maxFilterBytes = 512
)

// Record is one row of a chain.
type Record = db.TrajectoryRecord

// Head is the end of a chain, and vouches for all of it. The zero Head is the empty chain.
type Head struct {
	Seq int64
	// Link holds raw bytes, as a string so that heads compare with ==.
	Link string
}

// HeadAt is the head of the chain that ends with a record.
func HeadAt(record *Record) Head {
	return Head{Seq: record.Seq, Link: string(record.Link)}
}

// Generation says which key made the link, whose last byte it is.
func (h Head) Generation() int {
	if len(h.Link) <= sha256.Size {
		return 0
	}
	return int(h.Link[sha256.Size])
}

// Key is a secret in each of its generations, oldest first.
type Key [][]byte

// NewKey derives the key for a purpose from the audit key, which has a line for each generation.
func NewKey(auditKey, purpose string) (key Key) {
	for generation := range strings.SplitSeq(auditKey, "\n") {
		key = append(key, identity.DeriveKey(generation, purpose))
	}
	return key
}

// Linker makes and checks links, for one goroutine.
type Linker struct {
	macs  []hash.Hash
	input []byte
}

// Linker returns a new one.
func (k Key) Linker() *Linker {
	l := new(Linker)
	for _, secret := range k {
		l.macs = append(l.macs, hmac.New(sha256.New, secret))
	}
	return l
}

func (l *Linker) link(previous Head, r *Record, generation int) []byte {
	input := binary.BigEndian.AppendUint64(l.input[:0], uint64(r.Seq))
	input = binary.BigEndian.AppendUint64(input, uint64(r.UnixMicros))
	for _, field := range [...]string{previous.Link, r.OrgID, r.Type, r.Subject, r.SessionID, r.TurnID, r.UserID, r.UserEmail} {
		input = appendField(input, field)
	}
	l.input = appendField(appendField(input, r.Event), r.Digest)
	mac := l.macs[generation]
	mac.Reset()
	mac.Write(l.input)
	return append(mac.Sum(make([]byte, 0, sha256.Size+1)), byte(generation))
}

func appendField[T string | []byte](input []byte, field T) []byte {
	return append(binary.AppendUvarint(input, uint64(len(field))), field...)
}

// Follows reports whether a record is, unaltered, the one that was appended to previous.
// A chain never goes back to an earlier key, so one that has leaked can forge nothing once it is replaced.
func (l *Linker) Follows(previous Head, record *Record) bool {
	generation := HeadAt(record).Generation()
	return record.Seq == previous.Seq+1 && previous.Generation() <= generation && generation < len(l.macs) &&
		hmac.Equal(record.Link, l.link(previous, record, generation))
}

// Next returns the record that follows previous, and the salted content if
// there is any. It takes the content out of the event.
func (l *Linker) Next(orgID string, previous Head, event *auditv1.Event) (record Record, salted []byte, err error) {
	record = Record{
		OrgID: orgID, Seq: previous.Seq + 1, UnixMicros: event.GetTime().AsTime().UnixMicro(), Digest: []byte{},
		Type: Filter(event.GetType()), Subject: Filter(event.GetSubject()), UserEmail: Filter(event.GetUserEmail()),
		SessionID: Filter(event.GetSessionId()), TurnID: Filter(event.GetTurnId()), UserID: Filter(event.GetUserId()),
	}
	if content := event.GetContent(); content != "" {
		salted = make([]byte, saltBytes, saltBytes+len(content))
		_, _ = rand.Read(salted) // It never fails.
		salted = append(salted, content...)
		digest := sha256.Sum256(salted)
		record.Digest, event.Content = digest[:], ""
	}
	record.Event, err = proto.MarshalOptions{}.MarshalAppend([]byte{}, event)
	record.Link = l.link(previous, &record, len(l.macs)-1)
	return record, salted, err
}

// Filter is a value as the columns for filtering hold it.
func Filter(value string) string {
	return text.Head(strings.ToLower(text.Storable(value)), maxFilterBytes)
}

// Content returns a record's content, if salted is what the record was made with.
func Content(record *Record, salted []byte) (content string, ok bool) {
	if digest := sha256.Sum256(salted); len(salted) < saltBytes || !bytes.Equal(digest[:], record.Digest) {
		return "", false
	}
	return string(salted[saltBytes:]), true
}
