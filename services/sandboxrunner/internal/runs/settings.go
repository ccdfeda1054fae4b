package runs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ffai/ffai/services/sandboxrunner/internal/python"
	"github.com/ffai/ffai/services/sandboxrunner/internal/repos"
	"github.com/ffai/ffai/services/sandboxrunner/internal/sandbox"
)

const (
	bubblewrap = "bubblewrap"
	none       = "none"
)

// Settings are the operator's choices. With none made, there is bubblewrap alone.
type Settings struct {
	// Adapter is "bubblewrap", "podman", "docker" or "none".
	Adapter string
	// Image and Options are for Podman and Docker.
	Image   string
	Options []string
	// Runs is how many commands run at once.
	Runs int
	// Browsers is how many users have one at once.
	Browsers int
	// Python is where `ffai sandbox setup` installs.
	Python string
	// Engines is where digital employees' engines are installed.
	Engines string
	// Workspaces holds users' home folders between runs. Without it, each run starts with an empty one.
	Workspaces string
	// Lasting says that Workspaces is not a mere cache, and so can hold Git repositories too.
	Lasting bool
	// Data is a folder that no sandbox may see.
	Data string
}

// SettingsFromEnvironment reads the FFAI_SANDBOX variables. The data directory may be empty.
func SettingsFromEnvironment(data string) (Settings, error) {
	s := Settings{
		Adapter: os.Getenv("FFAI_SANDBOX"), Image: os.Getenv("FFAI_SANDBOX_IMAGE"), Options: strings.Fields(os.Getenv("FFAI_SANDBOX_OPTIONS")),
		Python: python.Dir(), Workspaces: os.Getenv("FFAI_SANDBOX_WORKSPACES"), Data: data,
	}
	s.Engines = cmp.Or(os.Getenv("FFAI_SANDBOX_ENGINES"), python.InCache("engines"))
	s.Lasting = s.Workspaces != "" || data != ""
	if s.Workspaces == "" && data != "" {
		s.Workspaces = filepath.Join(data, "workspaces")
	} else if cache, err := os.UserCacheDir(); s.Workspaces == "" && err == nil {
		s.Workspaces = filepath.Join(cache, "ffai", "workspaces")
	}
	var err error
	if given := os.Getenv("FFAI_SANDBOX_BROWSERS"); given != "" {
		if s.Browsers, err = strconv.Atoi(given); err != nil || s.Browsers < 1 {
			return s, errors.New("FFAI_SANDBOX_BROWSERS must be a number from 1 up")
		}
	}
	switch s.Runs, err = strconv.Atoi(cmp.Or(os.Getenv("FFAI_SANDBOX_RUNS"), strconv.Itoa(defaultRuns))); {
	case err != nil || s.Runs < 1:
		return s, errors.New("FFAI_SANDBOX_RUNS must be a number from 1 up")
	case !slices.Contains([]string{bubblewrap, "podman", "docker", none}, s.name()):
		return s, errors.New("FFAI_SANDBOX must be bubblewrap, podman, docker or none")
	case s.inContainers() && s.Image == "":
		return s, fmt.Errorf("FFAI_SANDBOX=%s needs FFAI_SANDBOX_IMAGE to be set", s.Adapter)
	}
	return s, nil
}

// Repositories is where Git repositories are kept, if anywhere.
func (s Settings) Repositories() repos.Store {
	if !s.Lasting {
		return ""
	}
	return repos.StoreIn(s.Workspaces)
}

func (s Settings) name() string { return cmp.Or(s.Adapter, bubblewrap) }

func (s Settings) inContainers() bool { return s.name() != bubblewrap && s.name() != none }

func (s Settings) adapter() sandbox.Adapter {
	if s.inContainers() {
		return sandbox.Container{Engine: s.Adapter, Image: s.Image, Options: s.Options}
	}
	return sandbox.Bubblewrap{}
}

// adapterWith takes a tool's own image, or none.
func (s Settings) adapterWith(image string) (_ sandbox.Adapter, err error) {
	if image != "" && !s.inContainers() {
		return nil, errors.New("it has an image of its own, which needs FFAI_SANDBOX to be podman or docker")
	}
	if filepath.IsAbs(image) {
		image, err = s.mountable(image)
	}
	s.Image = cmp.Or(image, s.Image)
	return s.adapter(), err
}

// mountable resolves a path, and refuses one that would show FFAI's own state.
func (s Settings) mountable(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(resolved) {
		return "", fmt.Errorf("%s does not exist on the server", path)
	}
	return resolved, s.keepsData(resolved)
}

func (s Settings) keepsData(shown string) error {
	for _, private := range []string{s.Data, s.Workspaces} {
		if private == "" {
			continue
		}
		private, _ = filepath.Abs(private)
		if resolved, err := filepath.EvalSymlinks(private); err == nil {
			private = resolved
		}
		if within(private, shown) || within(shown, private) {
			return fmt.Errorf("%s would show FFAI's data directory to a sandbox", shown)
		}
	}
	return nil
}

func within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
