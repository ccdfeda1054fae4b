package mcpclient

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/ffai/ffai/services/tooldispatch/internal/progress"
)

// follow asks the server to report on a call, until stop is called.
func (c *Conn) follow(ctx context.Context, call *params) (stop func()) {
	latest := progress.Of(ctx)
	if latest == nil {
		return func() {}
	}
	token := strconv.FormatInt(c.requests.Add(1), 10)
	c.followed.Store(token, latest)
	rest := []byte("}")
	if c.meta != nil {
		rest = append([]byte(","), c.meta[1:]...)
	}
	call.Meta = append([]byte(`{"progressToken":"`+token+`"`), rest...)
	return func() { c.followed.Delete(token) }
}

func (c *Conn) hearProgress(notification mcp.JSONRPCNotification) {
	fields := notification.Params.AdditionalFields
	token, _ := fields["progressToken"].(string)
	latest, ok := c.followed.Load(token)
	if !ok {
		return
	}
	message, _ := fields["message"].(string)
	done, _ := fields["progress"].(float64)
	total, _ := fields["total"].(float64)
	latest.(*progress.Latest).Report(func() string {
		switch words := strings.TrimSpace(c.redact(message)); {
		case total > 0:
			return fmt.Sprintf("%.0f%% %s", min(max(done/total, 0), 1)*100, words)
		case words == "":
			return strconv.FormatFloat(done, 'f', -1, 64)
		default:
			return words
		}
	})
}
