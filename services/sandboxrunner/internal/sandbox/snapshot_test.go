package sandbox_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ffai/ffai/services/sandboxrunner/internal/packed"
	"github.com/ffai/ffai/services/sandboxrunner/internal/wire"
)

func TestALongRunsFilesComeOutWhileItRunsAndTalks(t *testing.T) {
	t.Parallel()
	spec := script(`echo quince >~/note; echo pear >run.sh; chmod 755 run.sh; mkfifo pipe; until read -t 0.01 || [ $? = 1 ]; do echo; done; stat -c %a run.sh`)
	stdin, feed := io.Pipe()
	defer feed.Close()
	var latest, steady map[string]string
	// A snapshot that the machine stalls puts off the next for thirty times as long.
	spec.Stdin, spec.SnapshotEvery, spec.Limits.Time = stdin, 10*time.Millisecond, 5*time.Minute
	spec.Snapshot = func(content io.Reader) {
		latest = map[string]string{}
		_ = packed.Each(content, func(entry wire.Entry, content io.Reader) error {
			data, err := io.ReadAll(content)
			latest[entry.Path] = string(data)
			return err
		})
	}
	spec.Steady = func() {
		if steady = latest; steady["/work/run.sh"] != "" {
			_ = feed.Close()
		}
	}
	assert.Equal(t, "755", strings.TrimSpace(run(t, spec).stdout))
	assert.Equal(t, map[string]string{"/home/user/note": "quince\n", "/work/run.sh": "pear\n"}, steady)
}
