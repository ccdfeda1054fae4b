package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/text"
	"github.com/ffai/ffai/services/sandboxrunner/internal/sandbox"
)

// systemPython is the only one that a sandbox sees.
const systemPython = "/usr/bin/python3"

func has(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// The system's programs are asked once, since that takes a process.
var (
	systemNode = sync.OnceValue(func() string {
		path, _ := exec.Command("node", "-p", `parseInt(process.versions.node) >= 24 ? process.execPath : ""`).Output()
		return strings.TrimSpace(string(path))
	})
	pythonFits = sync.OnceValue(func() bool {
		return exec.Command(systemPython, "-c", "import sys, pip; assert (3, 11) <= sys.version_info < (3, 14)").Run() == nil
	})
)

// missing says what the server lacks to install an engine.
func missing(engine engines.Engine) string {
	switch {
	case has("micromamba"):
	case engine.OnNode() && (!has("npm") || systemNode() == ""):
		return "installing it needs Node 24 or later with npm, or micromamba, on the server's PATH"
	case !engine.OnNode() && !pythonFits():
		return "installing it needs " + systemPython + ", from 3.11 to 3.13 and with pip, or micromamba on the server's PATH"
	}
	return ""
}

// passed starts the names of the variables that tell package managers where and how to fetch.
var passed = []string{"PATH", "HOME", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NPM_CONFIG_", "PIP_", "MAMBA", "CONDA"}

type job struct {
	ctx             context.Context
	scratch, prefix string
	out             io.Writer
}

// install runs no package's own scripts.
func (j job) install(engine engines.Engine) error {
	err := j.runtime(engine)
	if err == nil {
		err = os.CopyFS(j.prefix, engine.Lock())
	}
	switch {
	case err != nil:
	case engine.OnNode():
		err = j.run("env", "npm", "ci", "--prefix", j.prefix, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", "--cache", filepath.Join(j.scratch, "npm"))
	default:
		err = j.run(j.bin("python3"), "-m", "pip", "install", "--quiet", "--no-cache-dir", "--no-deps", "--only-binary=:all:", "--disable-pip-version-check",
			"--root-user-action=ignore", "--target", filepath.Join(j.prefix, "site"), "--requirement", filepath.Join(j.prefix, "requirements.txt"))
	}
	if err != nil {
		return err
	}
	launcher := fmt.Sprintf("#!/bin/sh\nE=%s\nexport PATH=$E/bin:$PATH\nexec %s \"$@\"\n", engines.Folder, engine.Command)
	return os.WriteFile(filepath.Join(j.prefix, engines.Launcher), []byte(launcher), 0o700) //nolint:gosec // It is a program.
}

func (j job) bin(program string) string { return filepath.Join(j.prefix, "bin", program) }

// runtime puts Node or Python in the engine's own folder.
func (j job) runtime(engine engines.Engine) error {
	if has("micromamba") {
		packages := []string{"python=3.13", "pip"}
		if engine.OnNode() {
			packages = []string{"nodejs=24"}
		}
		return j.run(append([]string{"micromamba", "create", "--yes", "--quiet", "--prefix", j.prefix, "--override-channels", "--channel", "conda-forge"}, packages...)...)
	}
	if err := os.MkdirAll(j.bin(""), 0o700); err != nil {
		return err
	} else if !engine.OnNode() {
		return os.Symlink(systemPython, j.bin("python3"))
	} else if slices.Contains(sandbox.SystemPaths, filepath.Dir(systemNode())) {
		return os.Symlink(systemNode(), j.bin("node"))
	}
	// A sandbox sees no other folder of the host's. Node's own builds are one file.
	return j.run("cp", systemNode(), j.bin("node"))
}

// run gives a program none of the server's secrets. Its error quotes the end of what the program said.
func (j job) run(argv ...string) error {
	cmd := exec.CommandContext(j.ctx, argv[0], argv[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return !slices.ContainsFunc(passed, func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(entry), prefix) })
	})
	cmd.Dir, cmd.Env = j.scratch, append(cmd.Env, "PATH="+j.bin("")+":"+os.Getenv("PATH"), "TMPDIR="+j.scratch)
	said, err := cmd.CombinedOutput()
	if _, _ = j.out.Write(said); err != nil {
		return errors.New(strings.TrimSpace(fmt.Sprintf("installing it failed (%v): %s", err, text.Tail(text.Valid(string(said)), maxFailureBytes/2))))
	}
	return nil
}
