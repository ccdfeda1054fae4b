package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ffai/ffai/services/sandboxrunner/internal/confine"
	"github.com/ffai/ffai/services/sandboxrunner/internal/wire"
)

// closingGrace lets a worker write out its state.
const closingGrace = 2 * time.Second

func init() {
	// Anywhere but first in a process namespace, killing "all others" would reach strangers.
	if len(os.Args) != 2 || os.Args[1] != wire.GuestArgument || os.Getpid() != 1 {
		return
	}
	g := &guest{in: wire.NewReader(os.Stdin), out: wire.NewWriter(os.Stdout)}
	if err := g.run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	syscall.Exit(0)
}

type guest struct {
	in   *wire.Reader
	out  *wire.Writer
	plan wire.Plan
	// exceeded is the first limit that the command went past.
	exceeded atomic.Pointer[wire.Limit]
	// snapping keeps output from coming between the pieces of a snapshot.
	snapping sync.Mutex
}

func (g *guest) run() error {
	if err := withholdDescriptors(); err != nil {
		return err
	}
	// Short of memory, the kernel should end a sandbox before the server.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	// The command has the same user, and must not reach this process's memory or streams.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if err := g.receive(); err != nil {
		return err
	}
	if err := forward(g.plan.Forward); err != nil {
		return err
	}
	work, home := scan(wire.WorkDir), scan(wire.HomeDir)
	code, err := g.execute()
	if err != nil {
		return err
	}
	if g.overDisk() {
		g.stop(wire.Disk)
	}
	result := wire.Result{Code: code}
	if g.plan.Collect && g.exceeded.Load() == nil {
		if err := g.collect(work, home, &result); err != nil {
			return err
		}
	}
	if limit := g.exceeded.Load(); limit != nil {
		result.Limit = *limit
	}
	return g.out.SendValue(wire.Exit, result)
}

// withholdDescriptors keeps from the command whatever the server itself inherited, which may lead anywhere on the host.
func withholdDescriptors() error {
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// receive unpacks files until the plan comes.
func (g *guest) receive() error {
	for {
		kind, payload, err := g.in.Next()
		switch {
		case err != nil:
		case kind == wire.Start:
			return json.Unmarshal(payload, &g.plan)
		case kind == wire.Home:
			err = unpackAll(wire.NewReader(g.in))
		default:
			err = unpack(payload, g.in)
		}
		if err != nil {
			return err
		}
	}
}

// execute returns once every process has ended and its output is sent.
func (g *guest) execute() (code int, err error) {
	var reads, writes [3]*os.File
	for i := range reads {
		if reads[i], writes[i], err = os.Pipe(); err != nil {
			return 0, err
		}
	}
	theirs, limits := []*os.File{reads[0], writes[1], writes[2]}, g.plan.Limits
	command, err := os.StartProcess("/proc/self/exe", confine.Args(limits.Memory, limits.Disk, g.plan.ForkCeiling, g.plan.Argv),
		&os.ProcAttr{Dir: wire.WorkDir, Env: g.plan.Env, Files: theirs, Sys: &syscall.SysProcAttr{Setsid: true}})
	if err != nil {
		return 0, err
	}
	for _, end := range theirs {
		_ = end.Close()
	}
	if err := g.out.Send(wire.Started, nil); err != nil {
		return 0, err
	}
	go g.feed(writes[0])
	var relays sync.WaitGroup
	relays.Go(func() { _, _ = io.Copy(g.output(wire.Stdout), reads[1]) })
	relays.Go(func() { _, _ = io.Copy(g.output(wire.Stderr), reads[2]) })
	ended := make(chan struct{})
	go g.watch(ended)
	relays.Go(func() { g.takeSnapshots(ended) })
	code = reap(command.Pid)
	close(ended)
	relays.Wait()
	return code, nil
}

// feed drops input that the command no longer reads.
func (g *guest) feed(stdin *os.File) {
	for {
		_, payload, err := g.in.Next()
		switch {
		case err != nil:
			os.Exit(1)
		case len(payload) == 0:
			if _ = stdin.Close(); g.plan.Whole {
				time.AfterFunc(closingGrace, killAll)
			}
		default:
			_, _ = stdin.Write(payload)
		}
	}
}

// reap waits for the command, and then ends whatever it left running. It reports a signal as shells do.
func reap(command int) (code int) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil)
		if errors.Is(err, syscall.ECHILD) {
			return code
		}
		if pid == command {
			if code, command = status.ExitStatus(), 0; status.Signaled() {
				code = 128 + int(status.Signal())
			}
			killAll()
		}
	}
}

// killAll is atomic with respect to fork.
func killAll() { _ = syscall.Kill(-1, syscall.SIGKILL) }

func (g *guest) stop(limit wire.Limit) {
	g.exceeded.CompareAndSwap(nil, &limit)
	killAll()
}
