//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ffai/ffai/frontends/device"
	"github.com/ffai/ffai/tools/bench/internal/contender"
	"github.com/ffai/ffai/tools/bench/internal/report"
	"github.com/ffai/ffai/tools/bench/internal/routing"
	"github.com/ffai/ffai/tools/bench/internal/script"
)

const (
	devicesWorkload            = "devices"
	deviceCalls, deviceWarmUps = 100, 10
	notifierConfig             = `providers: [{name: notifier, protocol: openai-chat, baseUrl: %q, apiKey: none, models: [{name: m}]}]`
)

// notifier is a model that answers each message with one call of Notify.push, which is not started before its message is stored.
func notifier(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	delta, finish := `{"content":"Done."}`, "stop"
	if gjson.GetBytes(body, "messages.@reverse.0.role").Str == "user" {
		delta, finish = `{"tool_calls":[{"index":0,"id":"c","type":"function","function":{"name":"Notify_push","arguments":"{\"title\":\"Done\"}"}}]}`, "tool_calls"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":%s,\"finish_reason\":%q}]}\n\ndata: [DONE]\n\n", delta, finish)
}

func measureDevices(ctx context.Context, opts options) (rows []routing.Row, err error) {
	scripted, model := script.Start(0), httptest.NewServer(http.HandlerFunc(notifier))
	defer scripted.Close()
	defer model.Close()
	server, err := contender.Start(ctx, contender.FFAI, contender.Config{Root: opts.root, Script: scripted, Users: 1})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if _, err := server.Client(ctx, fmt.Sprintf(notifierConfig, model.URL+"/v1"), "apply", "-f", "-"); err != nil {
		return nil, err
	}
	var shown atomic.Int64
	detach, err := attachNotifier(ctx, server, &shown)
	if err != nil {
		return nil, server.Explain(err)
	}
	defer detach()
	trips := make([]float64, deviceWarmUps+opts.rounds*deviceCalls)
	for i := range trips {
		if trips[i], err = timeDeviceCall(ctx, server); err != nil {
			return nil, server.Explain(err)
		}
	}
	if shown.Load() != int64(len(trips)) {
		return nil, fmt.Errorf("%d calls showed %d notifications", len(trips), shown.Load())
	}
	return []routing.Row{
		{Name: "Client tool's round trip, median", Format: "%.1f ms", Value: new(report.Quantile(trips[deviceWarmUps:], 0.5)), Limit: 10},
		{Name: "Client tool's round trip, p95", Format: "%.1f ms", Value: new(report.Quantile(trips[deviceWarmUps:], 0.95)), Limit: 10},
	}, nil
}

func attachNotifier(ctx context.Context, server *contender.Server, shown *atomic.Int64) (detach func(), _ error) {
	dir, err := os.MkdirTemp("", "ffai-device-")
	if err != nil {
		return nil, err
	}
	config := device.Config{URL: server.Target.URL, Token: server.Target.Tokens[0], Surface: "desktop"}
	if config.Store, err = device.OpenStore(dir, config.URL); err != nil {
		return nil, err
	}
	system := device.System{Notify: func(context.Context, string, string) error { shown.Add(1); return nil }}
	config.Tools, _ = device.Tools(ctx, config.Store, system, []string{device.Notify})
	host, err := device.Attach(ctx, config)
	if err := errors.Join(err, config.Store.Grant(device.Consent{Capability: device.Notify})); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	ended := make(chan error)
	go func() { ended <- host.Run(ctx) }()
	return func() {
		stop()
		<-ended
		_ = os.RemoveAll(dir)
	}, nil
}

// timeDeviceCall is the milliseconds between a client's seeing the call and its stored result.
func timeDeviceCall(ctx context.Context, server *contender.Server) (trip float64, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, server.Target.URL+"/api/agent/messages", strings.NewReader(`{"text":"Tell me.","model":"notifier/m"}`))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+server.Target.Tokens[0])
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var called time.Time
	var last string
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		last = cmp.Or(strings.TrimPrefix(lines.Text(), "data: "), last)
		if event := gjson.Parse(strings.TrimPrefix(lines.Text(), "data: ")); event.Get("type").Str == "tool_use" {
			called = time.Now()
		} else if event.Get("type").Str == "tool_result" && !event.Get("isError").Bool() {
			trip = time.Since(called).Seconds() * 1000
		}
	}
	if trip == 0 {
		return 0, fmt.Errorf("the call did not succeed: %s", last)
	}
	return trip, nil
}
