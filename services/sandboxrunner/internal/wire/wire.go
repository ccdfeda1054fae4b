// Package wire is what the sandbox runner and the first process of a sandbox say
// to each other, in frames, over that process's standard streams. Files travel
// this way too, so no sandbox is given a host folder that it can write.
package wire

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"
)

// Kind says what a frame holds.
type Kind byte

const (
	// File is an Entry. Content follows.
	File Kind = iota + 1
	// Home is empty. Content follows: the home folder, as File frames.
	Home
	// Start is a Plan, and comes after the files.
	Start
	// Started is empty.
	Started
	// Stdin is input. An empty frame ends it.
	Stdin
	Stdout
	Stderr
	// Snapshot is as Home, but is taken while the command runs. It counts only if Steady follows.
	Snapshot
	// Steady is empty, and says that nothing changed while the snapshot was taken.
	Steady
	// Exit is a Result, and comes last.
	Exit
	// data is a piece of content. An empty frame ends it.
	data
)

// The paths inside every sandbox.
const (
	WorkDir     = "/work"
	HomeDir     = "/home/user"
	TempDir     = "/tmp"
	SharedDir   = "/dev/shm"
	ProxySocket = "/run/ffai/proxy.sock"
)

// ProxyAddress leads from inside a sandbox to ProxySocket.
const ProxyAddress = "127.0.0.2:3128"

// GuestArgument makes FFAI's own program the first process of a sandbox.
const GuestArgument = "--sandbox-guest"

const (
	pieceBytes    = 128 << 10
	maxFrameBytes = 8 << 20
)

// Entry describes a file, folder or link.
type Entry struct {
	Path     string
	Mode     uint32
	Link     string `json:",omitempty"`
	Modified int64  `json:",omitempty"`
}

// Limits bound a run. Sizes are in bytes.
type Limits struct {
	Time                 time.Duration
	Memory, Disk, Output int64
	Processes            int
}

// Plan is what to run.
type Plan struct {
	Argv, Env []string
	Limits    Limits
	// ForkCeiling is where the kernel refuses new processes, should they multiply between two counts.
	ForkCeiling int
	// Forward maps addresses to listen on to those to ask the proxy for. For "", the client speaks to the proxy itself.
	Forward map[string]string
	// Collect asks for the changes to the working and home folders.
	Collect bool
	// Whole is for a long run. Its Home frame always comes, and holds all of the working folder too.
	// The command is ended soon after its input is.
	Whole bool
	// SnapshotEvery, unless zero, is the least time between two snapshots of a long run.
	SnapshotEvery time.Duration
}

// Limit names one of the Limits.
type Limit string

// The limits that can stop a run.
const (
	Time      Limit = "time"
	Memory    Limit = "memory"
	Disk      Limit = "disk"
	Output    Limit = "output"
	Processes Limit = "processes"
)

// Result is how a run ended.
type Result struct {
	Code int
	// Limit is the one that stopped it, if any did.
	Limit Limit
	// HomeTooLarge says that the home folder was not sent, since it would leave later runs too little room.
	HomeTooLarge bool
}

// HomeRoom is how much of the disk a home folder may keep.
func (l Limits) HomeRoom() int64 { return l.Disk / 4 }

// Writer sends frames. It is safe for concurrent use, but for one content at a time.
type Writer struct {
	mu sync.Mutex
	to io.Writer
}

// NewWriter writes each frame with one call.
func NewWriter(to io.Writer) *Writer { return &Writer{to: to} }

// Send writes one frame.
func (w *Writer) Send(kind Kind, payload []byte) error {
	frame := binary.BigEndian.AppendUint32(append(make([]byte, 0, 5+len(payload)), byte(kind)), uint32(len(payload)))
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.to.Write(append(frame, payload...))
	return err
}

// SendValue writes one frame of JSON.
func (w *Writer) SendValue(kind Kind, value any) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.Send(kind, payload)
}

// SendContent writes a frame, and then the content that write produces.
func (w *Writer) SendContent(kind Kind, value any, write func(io.Writer) error) error {
	if err := w.SendValue(kind, value); err != nil {
		return err
	}
	content := bufio.NewWriterSize(w.Stream(data), pieceBytes)
	if err := errors.Join(write(content), content.Flush()); err != nil {
		return err
	}
	return w.Send(data, nil)
}

// Stream turns what is written into frames of one kind, none of them empty.
func (w *Writer) Stream(kind Kind) io.Writer { return stream{w, kind} }

type stream struct {
	frames *Writer
	kind   Kind
}

func (s stream) Write(p []byte) (n int, err error) {
	for n < len(p) {
		end := min(n+pieceBytes, len(p))
		if err := s.frames.Send(s.kind, p[n:end]); err != nil {
			return n, err
		}
		n = end
	}
	return n, nil
}

var errFrame = errors.New("the sandbox sent a malformed frame")

// Reader receives frames, and reads as the content that follows the latest.
type Reader struct {
	from      *bufio.Reader
	rest      []byte
	inContent bool
}

// NewReader buffers its input.
func NewReader(from io.Reader) *Reader { return &Reader{from: bufio.NewReader(from)} }

// Next skips any unread content. It returns io.EOF only between frames.
func (r *Reader) Next() (Kind, []byte, error) {
	if _, err := io.Copy(io.Discard, r); err != nil {
		return 0, nil, err
	}
	kind, payload, err := r.frame()
	r.inContent = kind == File || kind == Home || kind == Snapshot
	return kind, payload, err
}

func (r *Reader) frame() (Kind, []byte, error) {
	var header [5]byte
	if _, err := io.ReadFull(r.from, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxFrameBytes {
		return 0, nil, errFrame
	}
	payload := make([]byte, size)
	if _, err := io.ReadFull(r.from, payload); err != nil {
		return 0, nil, cutShort(err)
	}
	return Kind(header[0]), payload, nil
}

func (r *Reader) Read(into []byte) (int, error) {
	for len(r.rest) == 0 {
		if !r.inContent {
			return 0, io.EOF
		}
		kind, payload, err := r.frame()
		if err != nil {
			return 0, cutShort(err)
		} else if kind != data {
			return 0, errFrame
		}
		r.rest, r.inContent = payload, len(payload) > 0
	}
	n := copy(into, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
