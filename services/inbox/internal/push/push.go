// Package push tells people's browsers and phones that they have a notification, by Web Push, APNs and FCM.
// A push is queued in the transaction that stores its notification, and one replica at a time holds it.
package push

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/secrets"
	"github.com/ffai/ffai/libs/store"
	pb "github.com/ffai/ffai/proto/ffai/inbox/v1"
	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/db"
)

const (
	web  = "web"
	apns = "apns"
	fcm  = "fcm"

	maxAnswerBytes = 64 << 10
)

// errGone is a platform's word that a subscription will never work again.
var errGone = errors.New("the platform no longer knows the subscription")

// Config is what the service depends on.
type Config struct {
	DB        *store.DB
	Vault     *secrets.Vault
	Guard     *egress.Guard
	Directory grpc.ClientConnInterface
	Pauses    *pauses.Board
	PublicURL string
	Log       *slog.Logger
}

// Service implements PushService, and sends.
type Service struct {
	pb.UnimplementedPushServiceServer
	Config
	platforms *fresh.Cache[string, map[string]*platform]
	webKeys   *fresh.Cache[string, *webKey]
}

// New does no I/O.
func New(config Config) *Service {
	s := &Service{Config: config}
	s.platforms, s.webKeys = fresh.New(4096, s.loadPlatforms), fresh.New(4096, s.loadWebKey)
	return s
}

// message is all that a platform learns.
type message struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Alert is one of a few fixed sentences.
	Alert string `json:"alert"`
	life  time.Duration
}

// sender fails with errGone, or an error that chat.KindOf sorts.
type sender func(ctx context.Context, to *db.InboxPushSubscription, m message) error

// platform is one way of pushing, as an organisation has set it up.
type platform struct {
	row      db.InboxPushPlatform
	settings *pb.PushPlatform

	lock sync.Mutex
	// opened was made from key, and holds a token that platforms want reused.
	key    string
	opened sender
}

func (p *platform) usable() bool { return p != nil && !p.settings.GetDisabled() }

func (s *Service) loadPlatforms(ctx context.Context, orgID string, known map[string]*platform) (map[string]*platform, error) {
	rows, err := db.New(s.DB.As(store.Scope{OrgID: orgID})).ListPushPlatforms(ctx, orgID)
	loaded := map[string]*platform{web: {}}
	for _, row := range rows {
		p := known[row.Name]
		if p == nil || !reflect.DeepEqual(p.row, row) {
			p = &platform{row: row, settings: new(pb.PushPlatform)}
			err = cmp.Or(err, proto.Unmarshal(row.Settings, p.settings))
		}
		loaded[row.Name] = p
	}
	return loaded, err
}

// address is where a platform's key may go.
func address(settings *pb.PushPlatform) string {
	return cmp.Or(settings.GetApiUrl(), map[string]string{apns: apnsURL, fcm: fcmURL}[settings.GetName()])
}

// open fails for a key that is not the platform's kind.
func open(settings *pb.PushPlatform, key string, client *http.Client) (sender, error) {
	if settings.GetName() == apns {
		return openAPNs(settings, key, client)
	}
	return openFCM(settings, key, client)
}

func (s *Service) send(ctx context.Context, p *platform, to *db.InboxPushSubscription, m message) error {
	client := func(guard *egress.Guard) *http.Client {
		client := guard.Client(to.OrgID, p.row.ByOperator)
		client.Transport, client.Timeout = bounded{client.Transport}, sendTimeout
		return client
	}
	if to.Platform == web {
		return s.sendWeb(ctx, client(s.Guard), p.settings, to, m)
	}
	key, err := s.Vault.Reveal(ctx, to.OrgID, p.row.Binding, address(p.settings))
	if err != nil {
		return err
	}
	p.lock.Lock()
	if p.opened == nil || p.key != key {
		p.key = key
		// Apple refuses a second team on a connection, and a second token within 20 minutes.
		p.opened, err = open(p.settings, key, client(s.Guard.Apart()))
	}
	send := p.opened
	p.lock.Unlock()
	if err != nil {
		return chat.Errorf(chat.Refused, "the key of %s %v", to.Platform, err)
	}
	return send(ctx, to, m)
}

// bounded cuts answers short, which the libraries do not.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.RoundTripper.RoundTrip(req)
	if err == nil {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(resp.Body, maxAnswerBytes), resp.Body}
	}
	return resp, err
}
