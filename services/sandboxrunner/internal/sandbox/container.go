package sandbox

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/ffai/ffai/services/sandboxrunner/internal/wire"
)

const (
	guestPath = "/run/ffai/guest"
	// guestMemory is what a container needs beside its command's memory and files.
	guestMemory = 128 << 20
)

// engineVariables tell an engine where its settings are. None of them reaches a container.
var engineVariables = []string{"PATH", "HOME", "USER", "TMPDIR", "XDG_", "DOCKER_", "CONTAINER", "DBUS_SESSION_BUS_ADDRESS"}

// Container runs an image's programs with Podman or Docker, on this machine.
type Container struct {
	// Engine is "podman" or "docker".
	Engine string
	// Image is one that the engine already has or, for Podman, the path of a root file system.
	Image string
	// Options are further arguments of the engine's run command.
	Options []string
}

// The kernel counts all containers of one account together.
func (Container) forkCeiling(processes int) int { return 8*processes + 256 }

func (c Container) command(mounts map[string]string, limits wire.Limits) (*exec.Cmd, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("the %s sandbox needs FFAI to run on Linux", c.Engine)
	}
	program, err := exec.LookPath(c.Engine)
	if err != nil {
		return nil, fmt.Errorf("%s is not installed on the server", c.Engine)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	args := []string{
		"run", "--rm", "--interactive", "--pull=never", "--network=none", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges",
		"--log-driver=none", "--hostname=sandbox", "--workdir=/", "--env=GOMAXPROCS=2", "--entrypoint=" + guestPath,
		"--shm-size=" + strconv.FormatInt(limits.Disk, 10), "--ulimit=nofile=1024:1024", "--ulimit=nproc=" + strconv.Itoa(c.forkCeiling(limits.Processes)+64),
		"--volume=" + self + ":" + guestPath + ":ro",
	}
	// The folders need an owner, since a runtime gives them the mode of any that the image has there.
	owner := fmt.Sprintf("uid=%d", nobody)
	if c.Engine == "podman" {
		owner = "U,notmpcopyup"
		args = append(args, "--read-only-tmpfs=false", "--image-volume=ignore", "--http-proxy=false", "--systemd=false")
	} else {
		// Docker copies in the host's name servers even with no network, and runs an image's health check beside the guest.
		args = append(args, "--volume=/dev/null:/etc/resolv.conf:ro", "--no-healthcheck")
	}
	// Rootless Podman has no account but ours, and often no control groups.
	if c.Engine == "docker" || isRoot() {
		args = append(args, fmt.Sprintf("--user=%d:%[1]d", nobody), fmt.Sprint("--pids-limit=", limits.Processes+64), fmt.Sprint("--memory=", 2*limits.Memory+limits.Disk+guestMemory))
	}
	for _, dir := range []string{wire.WorkDir, wire.HomeDir, wire.TempDir} {
		args = append(args, fmt.Sprintf("--tmpfs=%s:rw,exec,nosuid,nodev,%s,size=%d", dir, owner, limits.Disk))
	}
	for _, inside := range slices.Sorted(maps.Keys(mounts)) {
		if strings.Contains(mounts[inside]+inside, ":") {
			return nil, fmt.Errorf("%s cannot mount a path with a colon, as in %s", c.Engine, mounts[inside])
		}
		args = append(args, "--volume="+mounts[inside]+":"+inside+":ro")
	}
	if args = append(args, c.Options...); filepath.IsAbs(c.Image) {
		args = append(args, "--rootfs")
	}
	cmd := exec.Command(program, append(args, c.Image, wire.GuestArgument)...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return !slices.ContainsFunc(engineVariables, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	return cmd, nil
}
