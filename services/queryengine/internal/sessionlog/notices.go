package sessionlog

import (
	"slices"
	"sync"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/bus"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
)

const (
	// MaxNotice is the most text or commit that one NATS message carries.
	MaxNotice  = 256 << 10
	noticeRoom = 32
)

// Notice is a commit, live text or a tool's progress. With none, it says to read Postgres.
type Notice struct {
	Commit   *pb.Commit
	Live     *pb.LiveText
	Progress *pb.CallProgress
}

// Notices reaches readers and owners: over NATS, or directly when they are in
// this process. Any notice or nudge may be lost, so sending never blocks or fails.
type Notices struct {
	bus *bus.Line
	// dismissed closes when readers should go to another replica.
	dismissed chan struct{}

	mu      sync.RWMutex
	readers map[Key][]chan Notice
	owner   string
	hear    func(nudge *pb.Nudge, remote bool)
}

func readerSubject(key Key) string { return "ffai.turns." + key.UserID + "." + key.ID }

func ownerSubject(owner string) string { return "ffai.owners." + owner }

// Subscribe delivers a session's notices until stop is called.
func (n *Notices) Subscribe(key Key) (notices chan Notice, stop func()) {
	reader := make(chan Notice, noticeRoom)
	unsubscribe := n.bus.SubscribeShared(readerSubject(key), func(message *nats.Msg) { offer(reader, decodeNotice(message.Data)) })
	n.mu.Lock()
	defer n.mu.Unlock()
	n.readers[key] = append(n.readers[key], reader)
	return reader, func() {
		unsubscribe()
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.readers[key] = slices.DeleteFunc(n.readers[key], func(c chan Notice) bool { return c == reader }); len(n.readers[key]) == 0 {
			delete(n.readers, key)
		}
	}
}

// DismissReaders sends them to other replicas. Call it once.
func (n *Notices) DismissReaders() { close(n.dismissed) }

// Dismissed closes with DismissReaders.
func (n *Notices) Dismissed() <-chan struct{} { return n.dismissed }

func decodeNotice(data []byte) Notice {
	wire, commit := new(pb.Notice), new(pb.Commit)
	if proto.Unmarshal(data, wire) != nil {
		return Notice{}
	}
	if len(wire.GetCommit()) == 0 || proto.Unmarshal(wire.GetCommit(), commit) != nil {
		return Notice{Live: wire.GetLive(), Progress: wire.GetProgress()}
	}
	return Notice{Commit: commit}
}

func offer(reader chan<- Notice, notice Notice) {
	select {
	case reader <- notice:
	default:
	}
}

func (n *Notices) tellLocal(key Key, notice Notice) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	for _, reader := range n.readers[key] {
		offer(reader, notice)
	}
}

// announce tells every reader of a commit and its stored form, or with nil of some other change.
func (n *Notices) announce(key Key, commit *pb.Commit, body []byte) {
	if len(body) > MaxNotice {
		body = nil
	}
	n.publish(readerSubject(key), &pb.Notice{Commit: body})
	n.tellLocal(key, Notice{Commit: commit})
}

// Stream sends live text. A turn's reader is usually in its owner's process, so
// the text crosses NATS only if one elsewhere has asked for it.
func (n *Notices) Stream(key Key, live *pb.LiveText, remote bool) {
	if remote {
		n.publish(readerSubject(key), &pb.Notice{Live: live})
	}
	n.tellLocal(key, Notice{Live: live})
}

// TellProgress reaches every reader.
func (n *Notices) TellProgress(key Key, progress *pb.CallProgress) {
	n.publish(readerSubject(key), &pb.Notice{Progress: progress})
	n.tellLocal(key, Notice{Progress: progress})
}

// HearNudges calls hear with the nudges for this process's owner until stop is called.
func (n *Notices) HearNudges(owner string, hear func(nudge *pb.Nudge, remote bool)) (stop func()) {
	stop = n.bus.Subscribe(ownerSubject(owner), func(message *nats.Msg) {
		if nudge := new(pb.Nudge); proto.Unmarshal(message.Data, nudge) == nil {
			hear(nudge, true)
		}
	})
	n.mu.Lock()
	defer n.mu.Unlock()
	n.owner, n.hear = owner, hear
	return stop
}

// Nudge asks something of a session's owner.
func (n *Notices) Nudge(owner string, nudge *pb.Nudge) {
	n.mu.RLock()
	local, hear := n.owner, n.hear
	n.mu.RUnlock()
	if owner == local && hear != nil {
		hear(nudge, false)
	} else if owner != "" {
		n.publish(ownerSubject(owner), nudge)
	}
}

func (n *Notices) publish(subject string, message proto.Message) {
	if data, err := proto.Marshal(message); err == nil {
		n.bus.Publish(subject, data)
	}
}
