package inbox_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/bus"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/inbox/v1"
	noticev1 "github.com/ffai/ffai/proto/ffai/notice/v1"
	"github.com/ffai/ffai/services/inbox"
	"github.com/ffai/ffai/tests/fakepush"
	"github.com/ffai/ffai/tests/servicetest"
)

// directory answers what pushing asks. The contract tests use the real one.
type directory struct {
	grpc.ClientConnInterface
	secrets, revoked, tenures sync.Map
	paused                    atomic.Bool
}

func (d *directory) Invoke(_ context.Context, _ string, request, reply any, _ ...grpc.CallOption) error {
	switch req := request.(type) {
	case *directoryv1.GetOrganizationRequest:
		reply.(*directoryv1.GetOrganizationResponse).Organization = &directoryv1.Organization{AllowedHosts: []string{"127.0.0.1"}}
	case *directoryv1.GetWebPushKeyRequest:
		key := sha256.Sum256([]byte("web"))
		reply.(*directoryv1.GetWebPushKeyResponse).Key = key[:]
	case *directoryv1.BindSecretRequest:
		reply.(*directoryv1.BindSecretResponse).Id = req.GetLabel()
		d.secrets.Store(req.GetLabel()+req.GetDestination(), req.GetSource().GetValue())
	case *directoryv1.RevealSecretRequest:
		value, _ := d.secrets.Load(req.GetId() + req.GetDestination())
		reply.(*directoryv1.RevealSecretResponse).Value, _ = value.(string)
	case *directoryv1.MintTokenRequest:
		if _, revoked := d.revoked.Load(req.GetKeyId()); revoked {
			return status.Error(codes.PermissionDenied, "revoked")
		}
		tenure, _ := d.tenures.Load(req.GetUserId())
		reply.(*directoryv1.MintTokenResponse).Tenure, _ = tenure.(int32)
	case *directoryv1.PollPausesRequest:
		if d.paused.Load() {
			reply.(*directoryv1.PollPausesResponse).Pauses = []*directoryv1.Pause{{Target: &directoryv1.PauseTarget{Kind: pauses.Writes}}}
		}
	}
	return nil
}

func decoded[M proto.Message](t *testing.T, value any, into M) M {
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, protojson.Unmarshal(encoded, into))
	return into
}

type subscriber struct {
	member
	directory *directory
	platforms *fakepush.Server
	client    pb.PushServiceClient
}

func (s subscriber) standing() *pb.GetPushResponse {
	resp, err := s.client.GetPush(s.ctx, &pb.GetPushRequest{})
	require.NoError(s.t, err)
	return resp
}

// subscribe signs in anew on a device.
func (s subscriber) subscribe(d *fakepush.Device) (keyID string) {
	s.KeyID = uuid.NewString()
	_, err := s.client.CreatePushSubscription(s.env.As(s.t, s.Principal), decoded(s.t, d.Subscription, new(pb.CreatePushSubscriptionRequest)))
	require.NoError(s.t, err)
	return s.KeyID
}

func (s subscriber) onAll() []*fakepush.Device {
	devices := []*fakepush.Device{s.platforms.Browser(s.standing().GetWebKey()), s.platforms.IPhone(), s.platforms.Android()}
	for _, d := range devices {
		s.subscribe(d)
	}
	return devices
}

func (s subscriber) queued() (count int) {
	row := s.env.DB.As(store.Scope{OrgID: s.OrgID, UserID: s.UserID}).QueryRow(s.ctx, `SELECT count(*) FROM inbox.pushes`)
	assert.NoError(s.t, row.Scan(&count))
	return count
}

// drains waits until the notifications are as described, and nothing is left to send.
func (s subscriber) drains(want ...string) []*pb.Notification {
	listed := s.shows(want...)
	require.Eventually(s.t, func() bool { return s.queued() == 0 }, time.Minute, 50*time.Millisecond)
	return listed
}

func ended(key string) *noticev1.Notice {
	return &noticev1.Notice{Key: key, Kind: outbox.TaskEnded, Link: "/work/merger", Arguments: map[string]string{"title": "The merger"}}
}

func TestPush(t *testing.T) {
	env, orgID, platforms, dir := servicetest.New(t, inbox.Schema), uuid.NewString(), fakepush.New(t, true), new(directory)
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: platforms.Certificate().Raw}), 0o600))
	t.Setenv("FFAI_CA_BUNDLE", bundle)
	conn, stop, err := bus.Embed(env.Log)
	require.NoError(t, err)
	t.Cleanup(stop)
	var replica grpc.ClientConnInterface
	for range 2 {
		service, err := inbox.New(inbox.Config{
			DB: env.DB, Bus: conn, Services: map[string]grpc.ClientConnInterface{"directory": dir},
			Pauses: pauses.NewBoard(directoryv1.NewPauseServiceClient(dir)), PublicURL: "https://ffai.example", Log: env.Log,
		})
		require.NoError(t, err)
		server := env.NewServer()
		service.Register(server)
		servicetest.Run(t, service.Run)
		replica = env.ConnTo(server, "gateway")
	}
	settings := decoded(t, map[string]any{"pushPlatforms": []any{platforms.APNs(), platforms.FCM()}}, new(pb.ApplyConfigRequest))
	otherOrgID := uuid.NewString()
	for _, id := range []string{orgID, otherOrgID} {
		_, err = pb.NewChannelServiceClient(replica).ApplyConfig(env.As(t, servicetest.User(id, identity.ConfigManage)), settings)
		require.NoError(t, err)
	}
	someone := func(t *testing.T, orgID string) subscriber {
		user := servicetest.User(orgID)
		return subscriber{member{user, t, env.As(t, user), env, []pb.NotificationServiceClient{pb.NewNotificationServiceClient(replica)}}, dir, platforms, pb.NewPushServiceClient(replica)}
	}
	t.Run("a pause of all writes holds them", func(t *testing.T) { checkPause(t, someone(t, orgID)) })
	for name, test := range map[string]func(*testing.T, subscriber){
		"each platform gets no content":         checkPayloads,
		"two replicas send each once":           checkOnce,
		"what may pass is tried again":          checkRetries,
		"a refusal is given up and shown":       checkRefusals,
		"what is settled is not sent":           checkSettled,
		"a subscription ends with its cause":    checkEndings,
		"a device or a sign-in has one at most": checkReplacing,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, someone(t, orgID))
		})
	}
	t.Run("another organisation has its own connection to Apple", func(t *testing.T) {
		t.Parallel()
		checkOnce(t, someone(t, otherOrgID))
	})
}

func checkPause(t *testing.T, s subscriber) {
	s.directory.paused.Store(true)
	phone := s.platforms.Android()
	s.subscribe(phone)
	s.post(ended("one"))
	s.shows("task_ended:*")
	assert.Never(t, func() bool { return phone.Attempts() > 0 }, 1500*time.Millisecond, 100*time.Millisecond)
	s.directory.paused.Store(false)
	s.drains("task_ended:*")
	assert.Len(t, phone.Received(), 1)
}

func checkPayloads(t *testing.T, s subscriber) {
	devices := s.onAll()
	devices[1].Subscription["language"] = "zh"
	s.subscribe(devices[1])
	s.post(&noticev1.Notice{Key: "quiet", Kind: outbox.ResourceAlert}, ended("one"))
	id := s.drains("task_ended:*", "resource_alert:*")[0].GetId()
	for i, rest := range []string{`,"alert":"A result is ready for you."`, `,"aps":{"alert":{"body":"有新的结果等你查看。"},"sound":"default"}`, ""} {
		require.Len(t, devices[i].Received(), 1)
		assert.JSONEq(t, fmt.Sprintf(`{"id":%q,"kind":"task_ended"%s}`, id, rest), devices[i].Received()[0])
	}
}

func checkOnce(t *testing.T, s subscriber) {
	devices := s.onAll()
	var want []string
	for i := range 30 {
		s.post(ended(fmt.Sprint(i)), ended(fmt.Sprint(i)))
		want = append(want, "task_ended:*")
	}
	s.drains(want...)
	for _, d := range devices {
		assert.Len(t, d.Received(), len(want))
	}
}

func checkRetries(t *testing.T, s subscriber) {
	devices := s.onAll()
	devices[0].Fail(429)
	devices[1].Fail(503)
	devices[2].Fail(401, 503)
	s.post(asking("first"))
	s.drains("first:waiting*")
	for _, d := range devices {
		assert.Len(t, d.Received(), 1)
	}
}

func checkRefusals(t *testing.T, s subscriber) {
	devices := s.onAll()
	for _, d := range devices {
		d.Fail(400)
	}
	s.post(ended("one"))
	s.drains("task_ended:*")
	for i, cause := range []string{"400 Bad Request", "BadDeviceToken", "INVALID_ARGUMENT"} {
		assert.Equal(t, 1, devices[i].Attempts())
		assert.Contains(t, s.standing().GetSubscriptions()[i].GetFailure(), cause)
	}
	s.post(ended("two"))
	s.drains("task_ended:*", "task_ended:*")
	assert.Empty(t, s.standing().GetSubscriptions()[0].GetFailure())
}

func checkSettled(t *testing.T, s subscriber) {
	phone := s.platforms.Android()
	s.subscribe(phone)
	s.post(asking("first"), outbox.Settle("", "first", outbox.Allowed))
	s.drains("first:allowed")
	assert.Zero(t, phone.Attempts())

	phone.Fail(503, 503, 503, 503)
	s.post(asking("second"))
	require.Eventually(t, func() bool { return phone.Attempts() > 0 }, time.Minute, 20*time.Millisecond)
	s.post(outbox.Settle("", "second", outbox.Denied))
	s.drains("second:denied", "first:allowed")
	assert.Empty(t, phone.Received())
}

func checkEndings(t *testing.T, s subscriber) {
	earlier, signedOut, expired := s.platforms.Android(), s.platforms.Android(), s.platforms.Android()
	s.Tenure = 1
	s.directory.tenures.Store(s.UserID, s.Tenure)
	for i, d := range s.onAll() {
		d.Fail([]int{410, 410, 404}[i])
	}
	before := s
	before.Tenure = 0
	before.subscribe(earlier)
	s.directory.revoked.Store(s.subscribe(signedOut), true)
	s.KeyExpiry = time.Now().Add(time.Hour).Unix()
	s.subscribe(expired)
	_, err := s.env.DB.As(store.Scope{OrgID: s.OrgID, UserID: s.UserID}).Exec(s.ctx, `UPDATE inbox.push_subscriptions SET expires_at = expires_at - interval '2 hours'`)
	require.NoError(t, err)
	s.post(ended("one"))
	s.drains("task_ended:*")
	assert.Zero(t, earlier.Attempts()+signedOut.Attempts()+expired.Attempts())
	assert.Empty(t, s.standing().GetSubscriptions())
}

func checkReplacing(t *testing.T, s subscriber) {
	phone := s.platforms.Android()
	s.subscribe(phone)
	s.KeyID = s.subscribe(phone)
	s.ctx = s.env.As(t, s.Principal)
	subscribe := func(token string) string {
		resp, err := s.client.CreatePushSubscription(s.ctx, &pb.CreatePushSubscriptionRequest{Platform: "fcm", Token: token})
		require.NoError(t, err)
		return resp.GetId()
	}
	assert.Equal(t, subscribe("renewed"), subscribe("renewed"))
	require.Len(t, s.standing().GetSubscriptions(), 1)
	assert.True(t, s.standing().GetSubscriptions()[0].GetCurrent())
	for range 21 {
		s.subscribe(s.platforms.Android())
	}
	assert.Len(t, s.standing().GetSubscriptions(), 20)
}
