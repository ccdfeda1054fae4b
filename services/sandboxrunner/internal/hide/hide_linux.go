package hide

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	argument   = "--hide-paths"
	fileRights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE
)

// From makes cmd start as FFAI's own program, which gives up the paths and then becomes the command.
func From(cmd *exec.Cmd, paths []string) (err error) {
	if len(paths) == 0 {
		return nil
	}
	if version() < 1 {
		return errNoLandlock
	}
	resolved := make([]string, len(paths))
	for i, path := range paths {
		if resolved[i], err = filepath.EvalSymlinks(path); err != nil || !filepath.IsAbs(path) {
			return fmt.Errorf("FFAI_STDIO_HIDE names %q, which is not the full path of a file or folder", path)
		}
	}
	cmd.Path, cmd.Args = "/proc/self/exe", append([]string{"ffai", argument, strings.Join(resolved, ":")}, cmd.Args...)
	return nil
}

func version() int {
	found, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(found)
}

// Init functions run on the main thread alone, which is the one that Landlock binds and exec keeps.
func init() {
	if len(os.Args) < 4 || os.Args[1] != argument {
		return
	}
	err := giveUp(filepath.SplitList(os.Args[2]))
	if err == nil {
		err = syscall.Exec(os.Args[3], os.Args[3:], os.Environ())
	}
	fmt.Fprintf(os.Stderr, "%s could not be started: %v\n", os.Args[3], err)
	os.Exit(126)
}

type ruleset struct {
	fd     uintptr
	rights uint64
	hidden []string
}

func giveUp(hidden []string) error {
	// Without the right to remove, a hidden path cannot be renamed for the next command to find.
	rules := ruleset{hidden: hidden, rights: fileRights | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR}
	if version() > 1 {
		// Or else no file could move between folders.
		rules.rights |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	var errno syscall.Errno
	handled := unix.LandlockRulesetAttr{Handled_access_fs: rules.rights}
	if rules.fd, _, errno = unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0); errno != 0 {
		return errno
	}
	// With root's capabilities it could read other processes' environment all the same.
	var none [2]unix.CapUserData
	dropped := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
	if err := errors.Join(dropped, rules.allow("/", fs.ModeDir), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	if _, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rules.fd, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// allow grants all of a path but what is hidden. Landlock cannot deny, so it grants each neighbour on the way there.
func (r ruleset) allow(path string, kind fs.FileMode) error {
	if kind == fs.ModeSymlink || slices.Contains(r.hidden, path) {
		return nil
	}
	below := strings.TrimSuffix(path, "/") + "/"
	if !slices.ContainsFunc(r.hidden, func(hidden string) bool { return strings.HasPrefix(hidden, below) }) {
		r.grant(path, kind)
		return nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		err = errors.Join(err, r.allow(below+entry.Name(), entry.Type()))
	}
	return err
}

// grant leaves a path closed if it fails, as it does for one that has just gone.
func (r ruleset) grant(path string, kind fs.FileMode) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: r.rights, Parent_fd: int32(fd)}
	if !kind.IsDir() {
		rule.Allowed_access = fileRights
	}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
}
