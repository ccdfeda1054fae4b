//go:build desktop

package window

/*
#cgo pkg-config: gtk+-3.0 webkit2gtk-4.1
#include <glib.h>

gboolean ffai_confine(gpointer);
gboolean ffai_present(gpointer);
gboolean ffai_present_bar(gpointer);
*/
import "C"

import (
	"context"
	"slices"
	"strings"

	"github.com/ffai/ffai/frontends/desktop/internal/shell"
)

var (
	confined *shell.App
	done     = make(chan struct{}, 1)
)

// onGTKThread waits for a function of native_linux.c.
func onGTKThread(function C.GSourceFunc) {
	C.g_idle_add(function, nil)
	<-done
}

//export ffaiDone
func ffaiDone() { done <- struct{}{} }

// confine has WebKit itself refuse to leave the app's origins, whatever a page's script does.
func confine(app *shell.App) {
	confined = app
	onGTKThread(C.GSourceFunc(C.ffai_confine))
}

// present returns once the window is on the screen. A bar never takes the keyboard.
func present(_ context.Context, bar bool) {
	if bar {
		onGTKThread(C.GSourceFunc(C.ffai_present_bar))
	} else {
		onGTKThread(C.GSourceFunc(C.ffai_present))
	}
}

//export ffaiMayLoad
func ffaiMayLoad(uri *C.char) C.int {
	address := C.GoString(uri)
	if slices.ContainsFunc(confined.Origins(), func(origin string) bool {
		return strings.HasPrefix(strings.TrimPrefix(address, "blob:"), origin+"/")
	}) {
		return 1
	}
	go func() { _ = confined.Follow(address) }()
	return 0
}
