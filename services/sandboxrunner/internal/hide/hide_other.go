//go:build !linux

package hide

import "os/exec"

// From fails, unless there is nothing to hide.
func From(_ *exec.Cmd, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	return errNoLandlock
}
