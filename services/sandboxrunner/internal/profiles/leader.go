package profiles

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"
)

// A leader's home is only a cache of its conversation, so it is kept briefly and in little room.
const (
	leader         = ".leader"
	cacheRetention = 7 * 24 * time.Hour
	// cacheRoom is for all of one user's.
	cacheRoom = 16 << 20
)

// Loan is one run's hold on a conversation's home.
type Loan struct {
	shelf        Shelf
	conversation string
	// File is what the conversation had, or nil. Next is for what it is to have.
	File, Next *os.File
}

// Borrow takes a conversation's home off the shelf, so that a run which is not kept leaves none. Call Close.
func (s Shelf) Borrow(conversation string) (*Loan, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	next, err := s.New(conversation)
	if err != nil {
		return nil, err
	}
	l := &Loan{shelf: s, conversation: conversation, File: s.Open(conversation + leader), Next: next}
	// One that stays is replaced, or expires.
	_ = s.Remove(conversation + leader)
	return l, nil
}

// Keep fails if the conversation has been forgotten meanwhile. The homes that were used longest ago make room.
func (l *Loan) Keep() error {
	s := l.shelf
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	if info, err := l.Next.Stat(); err != nil || info.Size() > cacheRoom {
		return err
	}
	if err := s.Move(l.Next.Name(), l.conversation+leader); err != nil {
		return err
	}
	var homes []os.FileInfo
	for _, name := range s.Names() {
		if info, missing := os.Stat(s.path(name)); missing == nil && strings.HasSuffix(name, leader) {
			homes = append(homes, info)
		}
	}
	slices.SortFunc(homes, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var used int64
	for _, home := range homes {
		if used += home.Size(); used > cacheRoom {
			err = errors.Join(err, s.Remove(home.Name()))
		}
	}
	return err
}

// Close drops what was not kept.
func (l *Loan) Close() {
	_, _, _ = l.File.Close(), l.Next.Close(), l.shelf.Remove(l.Next.Name())
}
