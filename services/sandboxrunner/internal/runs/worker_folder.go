package runs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/pieces"
	pb "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	"github.com/ffai/ffai/services/sandboxrunner/internal/packed"
	"github.com/ffai/ffai/services/sandboxrunner/internal/profiles"
	"github.com/ffai/ffai/services/sandboxrunner/internal/repos"
	"github.com/ffai/ffai/services/sandboxrunner/internal/sandbox"
	"github.com/ffai/ffai/services/sandboxrunner/internal/wire"
)

// workFolder moves a worker's files in and out. While the engine runs, they are on the host only as packs.
type workFolder struct {
	workers *Workers
	worker  *pb.Worker
	shelf   profiles.Shelf
	home    *profiles.Home
	// loan is a leader's, in place of home.
	loan *profiles.Loan
	// snapshot is the latest, until it is known to be steady.
	snapshot *os.File
	// base, with the attachments, is what changes are measured from. after is nil if a limit stopped the engine.
	base, attached, after *os.File
	opened                []*os.File
	notes                 []string
}

// rewound reads a file from its start. A nil one is empty.
func rewound(files ...*os.File) io.Reader {
	var readers []io.Reader
	for _, file := range files {
		if file != nil {
			readers = append(readers, io.NewSectionReader(file, 0, math.MaxInt64))
		}
	}
	return io.MultiReader(readers...)
}

func (f *workFolder) hold(file *os.File) *os.File {
	f.opened = append(f.opened, file)
	return file
}

// nameless makes a file that no crash can leave behind.
func (f *workFolder) nameless() (*os.File, error) {
	file, err := os.CreateTemp("", "ffai-worker-")
	if err != nil {
		return nil, err
	}
	return f.hold(file), os.Remove(file.Name())
}

func (f *workFolder) close() {
	if f.dropSnapshot(); f.loan != nil {
		f.loan.Close()
	}
	for _, file := range f.opened {
		_ = file.Close()
	}
}

func (f *workFolder) repository(ctx context.Context) repos.Repository {
	return repos.StoreIn(f.workers.server.settings.Workspaces).Open(identity.From(ctx).OrgID, f.worker.GetCheckout().GetRepositoryId())
}

func (f *workFolder) equip(ctx context.Context, spec *sandbox.Spec) (err error) {
	var given bytes.Buffer
	for name, content := range f.worker.GetFiles() {
		if !path.IsAbs(name) {
			name = path.Join(wire.HomeDir, name)
		}
		_ = packed.AddFile(&given, name, strings.NewReader(content))
	}
	line := f.worker.GetLine()
	if spec.Home = &given; line == "" {
		f.borrow(spec)
		return nil
	} else if f.shelf == "" {
		return status.Error(codes.FailedPrecondition, "the server has no folder for workers' files: its operator must set FFAI_SANDBOX_WORKSPACES")
	}
	holder := cmp.Or(f.worker.GetEmployeeId(), "assistant")
	// The employee's profile has the user's private sessions, which a group chat must not hear of.
	if identity.From(ctx).Can(identity.Overheard) {
		holder = line
	}
	if f.home, err = f.shelf.Enter(holder+"_"+f.worker.GetEngine(), line); err != nil {
		return err
	}
	f.hold(f.home.File)
	if err := errors.Join(f.recoverSnapshot(), f.checkOut(ctx), f.attach(ctx)); err != nil {
		return err
	}
	work := rewound(f.attached, f.base)
	if draft := f.hold(f.shelf.Open(line + profiles.Draft)); draft != nil {
		work = rewound(draft, f.attached)
	}
	spec.Home = io.MultiReader(&given, rewound(f.home.File), work)
	spec.SaveHome = func(content io.Reader) error { return f.save(content, spec.Limits.HomeRoom()) }
	if !f.worker.GetReadOnly() {
		spec.SnapshotEvery, spec.Snapshot, spec.Steady = snapshotEvery, f.takeSnapshot, f.keepSnapshot
	}
	return nil
}

// borrow gives a leader its conversation's home. That is a cache, so no trouble with it fails the run.
func (f *workFolder) borrow(spec *sandbox.Spec) {
	if f.worker.GetConversation() == "" || f.shelf == "" {
		return
	}
	if f.loan, _ = f.shelf.Borrow(f.worker.GetConversation()); f.loan == nil {
		return
	}
	if f.worker.GetResumes() && packed.Each(rewound(f.loan.File), func(wire.Entry, io.Reader) error { return nil }) == nil {
		spec.Home = io.MultiReader(spec.Home, rewound(f.loan.File))
	}
	spec.SaveHome = func(content io.Reader) error {
		if split(content, f.loan.Next, io.Discard) != nil {
			f.loan.Close()
		}
		return nil
	}
}

func (f *workFolder) checkOut(ctx context.Context) error {
	checkout := f.worker.GetCheckout()
	if checkout == nil {
		f.base = f.hold(f.shelf.Open(f.worker.GetLine() + profiles.Kept))
		return nil
	}
	dir, err := os.MkdirTemp("", "ffai-worker-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := f.repository(ctx).Checkout(ctx, checkout.GetCommit(), checkout.GetBranch(), dir); err != nil {
		return err
	}
	if f.base, err = f.nameless(); err != nil {
		return err
	}
	if err := packed.AddWork(f.base, dir); err != nil {
		return status.Errorf(codes.FailedPrecondition, "the repository cannot be given to a worker: %v", err)
	}
	return nil
}

func (f *workFolder) attach(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if f.attached, err = f.nameless(); err != nil {
		return err
	}
	dir, names := wire.WorkDir, map[string]bool{}
	if f.worker.GetCheckout() != nil {
		dir = wire.TempDir + "/attachments"
	}
	for _, id := range f.worker.GetAttachmentIds() {
		stream, err := f.workers.server.Files.ReadConversationFile(ctx, &storagev1.ReadConversationFileRequest{Id: id})
		if err != nil {
			return err
		}
		first, content, err := pieces.Open(stream.Recv)
		if err != nil {
			return err
		}
		name := strings.ReplaceAll(first.GetFile().GetName(), "/", "_")
		for names[name] || !filepath.IsLocal(name) {
			name = "_" + name
		}
		names[name] = true
		if err := packed.AddFile(f.attached, dir+"/"+name, content); err != nil {
			return err
		}
	}
	return nil
}

func split(pack io.Reader, home, work io.Writer) error {
	return packed.Each(pack, func(entry wire.Entry, content io.Reader) error {
		if strings.HasPrefix(entry.Path, wire.HomeDir+"/") {
			return packed.Add(home, entry, content)
		}
		return packed.Add(work, entry, content)
	})
}

// shelve splits a pack into two new files, which go unless place moves them. They supersede any snapshot.
func (f *workFolder) shelve(pack io.Reader, place func(home, work *os.File) error) error {
	line := f.worker.GetLine()
	home, homeErr := f.shelf.New(line)
	work, workErr := f.shelf.New(line)
	for _, file := range []*os.File{home, work} {
		if f.hold(file) != nil {
			defer f.shelf.Remove(file.Name()) //nolint:errcheck // It expires.
		}
	}
	if err := errors.Join(homeErr, workErr); err != nil {
		return err
	}
	if err := errors.Join(split(pack, home, work), home.Sync(), work.Sync()); err != nil {
		return err
	}
	if err := place(home, work); err != nil {
		return err
	}
	return f.shelf.Remove(line + profiles.Snapshot)
}

// save makes the profile and the line's draft of what the sandbox sends.
func (f *workFolder) save(content io.Reader, homeRoom int64) error {
	return f.shelve(content, func(home, work *os.File) (err error) {
		f.after = work
		if size, _ := home.Seek(0, io.SeekCurrent); size > homeRoom {
			f.notes = append(f.notes, "The engine's profile outgrew a quarter of the disk limit, so it was emptied.")
			err = f.home.Reset()
		} else {
			err = f.home.Save(home.Name())
		}
		if err != nil || f.worker.GetReadOnly() {
			return err
		}
		return f.shelf.Move(work.Name(), f.worker.GetLine()+profiles.Draft)
	})
}

// compare fills in what changed.
func (f *workFolder) compare(ctx context.Context, ended *pb.WorkerEnded) (err error) {
	if f.after == nil {
		return nil
	}
	if ended.Paths, err = packed.Changed(rewound(f.attached, f.base), rewound(f.after)); err != nil || len(ended.GetPaths()) == 0 || f.worker.GetReadOnly() {
		return err
	}
	scratch, err := os.MkdirTemp("", "ffai-worker-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	repository, before := f.repository(ctx), f.worker.GetCheckout().GetCommit()
	commit := func(name string, pack io.Reader) (string, error) {
		if err := packed.UnpackWork(pack, filepath.Join(scratch, name)); err != nil {
			return "", err
		}
		author := repos.Author{Name: f.worker.GetAuthor(), Email: identity.From(ctx).Email}
		return repository.Commit(ctx, before, filepath.Join(scratch, name), author, cmp.Or(f.worker.GetTitle(), "Change files"))
	}
	if before == "" {
		repository = repos.At(filepath.Join(scratch, "objects"))
		if before, err = commit("before", rewound(f.attached, f.base)); err != nil {
			return err
		}
	}
	after, err := commit("after", rewound(f.after))
	if err != nil || after == before && f.worker.GetCheckout() != nil {
		return err
	} else if f.worker.GetCheckout() != nil {
		ended.Commit = after
	}
	ended.Diff, err = repository.Diff(ctx, before, after)
	return err
}

// settle keeps the draft if it is given a token, and otherwise drops it.
func (f *workFolder) settle(ctx context.Context, token string, changed []string) (*pb.WorkerKept, error) {
	line := f.worker.GetLine()
	if f.loan != nil && token != "" {
		// Without it, the next run is told the conversation again.
		_ = f.loan.Keep()
	}
	if f.after == nil || f.worker.GetReadOnly() {
		return &pb.WorkerKept{}, nil
	} else if token == "" || f.worker.GetCheckout() != nil {
		return &pb.WorkerKept{}, f.shelf.Remove(line + profiles.Draft)
	}
	stored := &conversation{files: f.workers.server.Files, id: f.worker.GetTaskId()}
	stored.token.Store(&token)
	err := packed.EachWorkFile(rewound(f.after), func(name string, entry wire.Entry, content io.Reader) error {
		if _, found := slices.BinarySearch(changed, name); !found || entry.Link != "" || strings.Contains("/"+name, "/.") {
			return nil
		}
		return stored.keep(ctx, name, content)
	})
	stored.noteResult(wire.Result{}, wire.Limits{})
	return &pb.WorkerKept{Files: stored.made, Notes: stored.notes}, errors.Join(err, f.shelf.Move(line+profiles.Draft, line+profiles.Kept))
}
