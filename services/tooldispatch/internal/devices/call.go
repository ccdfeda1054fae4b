package devices

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/picture"
	"github.com/ffai/ffai/libs/text"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	pb "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/db"
	"github.com/ffai/ffai/services/tooldispatch/internal/journal"
	"github.com/ffai/ffai/services/tooldispatch/internal/outcome"
	"github.com/ffai/ffai/services/tooldispatch/internal/registry"
	"github.com/ffai/ffai/services/tooldispatch/internal/schema"
)

// The states of a call, in their order. It is either accepted or declined.
const (
	offered  = "offered"
	asking   = "asking"
	accepted = "accepted"
	declined = "declined"
	started  = "started"
	done     = "done"
)

const (
	// offerLife is how long a call waits for its device and for consent.
	offerLife = time.Hour
	// promptAnswer is how long a device has before the turn is left waiting.
	promptAnswer = 2 * time.Second
	// runLimit outlasts the longest command.
	runLimit = 11 * time.Minute
	// lookAgain paces the looks at Postgres, and repeats hints, while nothing is heard.
	lookAgain      = 500 * time.Millisecond
	maxReasonBytes = 2000
)

// Call implements registry.Executor. Offer comes before Run.
type Call struct {
	// Journalled is set once the call is bound. It gets the attribute "device".
	Journalled *journal.Call

	track *Track
	tool  *registry.Sourced
	site  registry.Site
}

// Warm is true: only Offer waits.
func (*Call) Warm() bool { return true }

// Schema implements registry.Executor.
func (c *Call) Schema(context.Context) (*schema.Schema, error) { return c.tool.Schema, nil }

// Prepare leaves everything to Offer.
func (*Call) Prepare(context.Context) error { return nil }

func (c *Call) id() string {
	key := c.Journalled.Key
	return uuid.NewSHA1(uuid.Nil, []byte(key.OrgID+key.UserID+key.SessionID+key.ID)).String()
}

func (c *Call) params() db.GetDeviceCallParams {
	key := c.Journalled.Key
	return db.GetDeviceCallParams{OrgID: key.OrgID, UserID: key.UserID, SessionID: key.SessionID, CallID: key.ID}
}

func (c *Call) queries() *db.Queries { return c.track.queries(c.Journalled.Scope) }

// choose prefers the turn's own device, then one that is online, then one of the turn's surface, then the latest.
func (c *Call) choose(ctx context.Context) (id string, _ error) {
	all, err := c.track.list(ctx, c.Journalled.Scope)
	named, best := c.site.Circumstances.GetDeviceId(), -1
	if c.tool.OnDevice == registry.OnPhone {
		all = slices.DeleteFunc(all, func(device db.ListDevicesRow) bool { return device.ID != c.site.Circumstances.GetPhoneId() })
	}
	for _, device := range all {
		if !serves(device, named) || !slices.Contains(device.Capabilities, c.tool.OnDevice) || device.Transient && !device.Online {
			continue
		}
		rank := 0
		for _, merit := range []bool{strings.EqualFold(device.ID, named), device.Online, device.Surface == c.site.Circumstances.GetSurface()} {
			if rank *= 2; merit {
				rank++
			}
		}
		if rank > best {
			id, best = device.ID, rank
		}
	}
	return id, err
}

// place reports whether this is the first time that the call is offered.
func (c *Call) place(ctx context.Context, deviceID string, input schema.Input) (bool, error) {
	content, err := c.content(ctx, input)
	if err != nil {
		return false, err
	}
	key := c.params()
	placed, err := c.queries().OfferDeviceCall(ctx, db.OfferDeviceCallParams{
		OrgID: key.OrgID, UserID: key.UserID, SessionID: key.SessionID, CallID: key.CallID,
		ID: c.id(), DeviceID: deviceID, Tool: c.tool.Name, Input: []byte(input.Text), Content: content, Patience: offerLife.Seconds(),
		Unattended: !c.site.Circumstances.GetAttended(),
	})
	return placed > 0, err
}

// Offer puts the call to a device, and may be repeated. It returns what to wait for, or nil when
// the call should go to the journal. Its error is an *outcome.Failure if the call will never run.
func (c *Call) Offer(ctx context.Context, input schema.Input) (*pb.Paused, error) {
	heard, stop := c.track.hints.listen(c.id())
	defer stop()
	began := time.Now()
	deviceID, err := c.choose(ctx)
	var unanswered bool
	if deviceID != "" {
		unanswered, err = c.place(ctx, deviceID, input)
	}
	for ; err == nil; unanswered = true {
		if unanswered {
			if err = c.prompt(ctx, heard); err != nil {
				break
			}
		}
		var row db.GetDeviceCallRow
		switch row, err = c.queries().GetDeviceCall(ctx, c.params()); {
		case errors.Is(err, pgx.ErrNoRows) && deviceID == "":
			return nil, outcome.Fail("The tool was not run: the user has no device that can do this. They can attach one with the desktop app or `ffai device`.")
		case errors.Is(err, pgx.ErrNoRows):
			// The journal already has it.
			return nil, nil
		case err != nil:
			return nil, err
		}
		c.Journalled.Attributes["device"] = row.DeviceID
		reason, refusal := standing(row)
		switch {
		case refusal != nil:
			return nil, &outcome.Failure{Outcome: refusal}
		case reason == "":
			return nil, nil
		case row.State != offered || !row.Online || time.Since(began) > promptAnswer:
			return &pb.Paused{Key: pauses.DevicePrefix + row.ID, Message: reason}, nil
		}
	}
	return nil, err
}

// standing is a clause that says what an offer waits for, or else why it will never run. Both are empty if it can go on.
func standing(row db.GetDeviceCallRow) (reason string, refusal *outcome.Outcome) {
	switch {
	case row.State == started || row.State == done:
		return "", nil
	case row.State == declined:
		answer := decode(row.Answer)
		if why := text.Head(answer.GetOutput(), maxReasonBytes); answer.GetStatus() != "refused" {
			return "", outcome.Failed("The tool was not run: %s", why)
		}
		return "", refused(answer)
	case !row.Online && !row.MayReturn:
		return "", outcome.NotRun("its device has gone")
	case row.Expired && row.State == asking:
		return "", outcome.Denied("The call was not run: nobody answered the request for consent on the device in time.")
	case row.Expired:
		return "", outcome.NotRun("its device did not take it in time")
	case !row.Online:
		return pauses.DeviceReason(row.DeviceName, pauses.DeviceOffline), nil
	case row.State == asking:
		return pauses.DeviceReason(row.DeviceName, pauses.DeviceAsking), nil
	case row.State == offered:
		return pauses.DeviceReason(row.DeviceName, pauses.DeviceSilent), nil
	}
	return "", nil
}

func refused(answer *pb.AnswerDeviceCallRequest) *outcome.Outcome {
	return outcome.Denied("The user's device refused the call: %s. Do not try it again unless the user asks.", text.Head(cmp.Or(answer.GetOutput(), "no reason given"), maxReasonBytes))
}

func decode(stored []byte) *pb.AnswerDeviceCallRequest {
	answer := new(pb.AnswerDeviceCallRequest)
	_ = proto.Unmarshal(stored, answer) // With no status, it counts as unknown.
	return answer
}

// prompt wakes the device's poll, and returns when it is time to look for an answer.
func (c *Call) prompt(ctx context.Context, heard <-chan []byte) error {
	c.track.hints.send(c.Journalled.UserID)
	timer := time.NewTimer(lookAgain)
	defer timer.Stop()
	select {
	case <-heard:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Run tells the device to start, and waits for its result. A repeat only waits, so a
// replica that finds the call's owner dead can still learn the outcome.
func (c *Call) Run(ctx context.Context, input schema.Input) *outcome.Outcome {
	heard, stop := c.track.hints.listen(c.id())
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, runLimit, errors.New("the device did not answer in time"))
	defer cancel()
	for state := accepted; ; {
		if state == accepted {
			// If this fails, the next look finds the call still accepted.
			_, _ = c.queries().StartDeviceCall(ctx, db.StartDeviceCallParams(c.params()))
		}
		if c.prompt(ctx, heard) != nil {
			return outcome.Unknown(context.Cause(ctx).Error())
		}
		row, err := c.queries().GetDeviceCall(ctx, c.params())
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return outcome.Unknown("it was withdrawn")
		case err != nil:
			continue
		case row.State == done:
			return c.conclude(ctx, input, decode(row.Answer))
		case row.State != started && row.State != accepted:
			return outcome.NotRun("the device restarted just before it")
		case !row.Online:
			return outcome.Unknown("the device went offline while it was running")
		}
		state = row.State
	}
}

func (c *Call) conclude(ctx context.Context, input schema.Input, answer *pb.AnswerDeviceCallRequest) *outcome.Outcome {
	switch answer.GetStatus() {
	case "refused":
		return refused(answer)
	case "failed":
		return outcome.Answered(answer.GetOutput(), nil, true)
	case "succeeded":
	default:
		return outcome.Unknown(text.Head(cmp.Or(answer.GetOutput(), "the device cannot tell"), maxReasonBytes))
	}
	result := outcome.Answered(answer.GetOutput(), nil, false)
	if len(answer.GetImage()) > 0 {
		image, err := picture.Check(answer.GetImage())
		if err != nil {
			return outcome.Failed("The device's picture cannot be used: %v.", err)
		}
		result.Result.Images = []*chatv1.Image{image}
	}
	if c.tool.Name == readFile && input.Field("attach") == true {
		return c.attach(ctx, input, answer.GetContent())
	}
	return result
}
