// Package hide keeps some paths from a command that otherwise runs as FFAI does.
// It uses Landlock, which needs no privilege or namespace, and which also keeps
// the command out of other processes' memory and environment.
package hide

import "errors"

var errNoLandlock = errors.New("FFAI_STDIO_HIDE needs Linux with Landlock")
