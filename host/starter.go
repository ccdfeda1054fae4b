package host

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ffai/ffai/libs/datadir"
	"github.com/ffai/ffai/services/sandboxrunner"
)

const (
	// volumeDir is the volume of a data directory that has it, unless --files names another.
	volumeDir = "files"
	// elsewhereFile is there if the last start had another volume, which a backup must not take volumeDir for.
	elsewhereFile = "files-elsewhere"
	// starterFile waits in a new data directory until a start gets as far as applying it.
	starterFile = "starter.yaml"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// planStarter configures only a new data directory, so that what an admin chooses later stays.
func (u *up) planStarter(n *node, dir *datadir.Dir) error {
	if u.starter && n.storage.Volume == "" {
		if err := os.MkdirAll(dir.Path(volumeDir), 0o700); err != nil {
			return err
		}
	}
	if n.storage.Volume == "" && exists(dir.Path(volumeDir)) {
		n.storage.Volume = dir.Path(volumeDir)
	}
	if err := noteVolume(n.storage.Volume, dir); err != nil {
		return err
	}
	if !u.starter || exists(dir.Path(operatorKeyFile)) {
		return nil
	}
	config := "storageBindings: [{kind: volume}]\n"
	settings, err := sandboxrunner.SettingsFromEnvironment(dir.Path("."))
	if err != nil {
		return err
	} else if sandboxrunner.Problem(settings) == "" {
		config += "capabilities: [{name: shell, enabled: true}]\n"
	}
	return dir.Write(starterFile, config)
}

func noteVolume(volume string, dir *datadir.Dir) error {
	if full, _ := filepath.Abs(volume); volume == "" || full == dir.Path(volumeDir) {
		return os.RemoveAll(dir.Path(elsewhereFile))
	}
	return dir.Write(elsewhereFile, volume+"\n")
}

func (u *up) applyStarter(ctx context.Context, url, token string, dir *datadir.Dir) error {
	file := dir.Path(starterFile)
	if !u.starter || !exists(file) {
		return nil
	}
	if err := u.apply(ctx, url, token, file, u.out); err != nil {
		return err
	}
	return os.Remove(file)
}
