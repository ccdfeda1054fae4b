package push

import (
	"cmp"
	"context"
	"crypto/ecdh"
	"encoding/base64"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	webpush "github.com/SherClockHolmes/webpush-go"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/inbox/v1"
	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/db"
	"github.com/ffai/ffai/services/inbox/internal/wire"
)

// recordBytes is what every push is padded to, so that its size says nothing.
const recordBytes = 512

// webKey is an organisation's VAPID pair, in base64url.
type webKey struct{ public, private string }

func (s *Service) loadWebKey(ctx context.Context, orgID string, known *webKey) (*webKey, error) {
	if known != nil {
		return known, nil
	}
	resp, err := directoryv1.NewKeyringServiceClient(s.Directory).GetWebPushKey(identity.WithToken(ctx, ""), &directoryv1.GetWebPushKeyRequest{OrgId: orgID})
	if err != nil {
		return nil, err
	}
	key, err := ecdh.P256().NewPrivateKey(resp.GetKey())
	if err != nil {
		return nil, err
	}
	return &webKey{base64.RawURLEncoding.EncodeToString(key.PublicKey().Bytes()), base64.RawURLEncoding.EncodeToString(key.Bytes())}, nil
}

// checkBrowser refuses what could never be sent to.
func (s *Service) checkBrowser(ctx context.Context, req *pb.CreatePushSubscriptionRequest) error {
	var violations fault.Violations
	public, err := base64.RawURLEncoding.DecodeString(req.GetPublicKey())
	if _, invalid := ecdh.P256().NewPublicKey(public); err != nil || invalid != nil {
		violations.Add("publicKey", "must be a P-256 point in base64url, without padding")
	}
	if auth, err := base64.RawURLEncoding.DecodeString(req.GetAuth()); err != nil || len(auth) != 16 {
		violations.Add("auth", "must be 16 bytes in base64url, without padding")
	}
	endpoint, err := egress.ParseURL(req.GetToken())
	if err != nil {
		violations.Add("token", "%v", err)
	} else if host, _ := netip.ParseAddr(endpoint.Hostname()); endpoint.Scheme != "https" && !host.IsLoopback() {
		violations.Add("token", "must start with https://")
	} else if err := s.Guard.CheckField(asMember(ctx, identity.From(ctx).OrgID, ""), endpoint, &violations, "token"); err != nil {
		return err
	}
	return violations.Err()
}

func (s *Service) sendWeb(ctx context.Context, client *http.Client, settings *pb.PushPlatform, to *db.InboxPushSubscription, m message) error {
	key, err := s.webKeys.Get(ctx, to.OrgID)
	if err != nil {
		return err
	}
	own, err := url.Parse(s.PublicURL)
	if err != nil {
		return err
	}
	subscription := &webpush.Subscription{Endpoint: to.Token, Keys: webpush.Keys{P256dh: to.PublicKey, Auth: to.Auth}}
	resp, err := webpush.SendNotificationWithContext(ctx, []byte(wire.Encode(m)), subscription, &webpush.Options{
		HTTPClient: client, VAPIDPublicKey: key.public, VAPIDPrivateKey: key.private, Subscriber: cmp.Or(settings.GetContact(), "https://"+own.Host),
		RecordSize: recordBytes, TTL: int(m.life.Seconds()), Urgency: webpush.UrgencyHigh, Topic: strings.ReplaceAll(m.ID, "-", ""),
	})
	if err != nil {
		return egress.WithoutURL(err)
	}
	// The body is never read: a user chose who wrote it.
	defer resp.Body.Close()
	switch code := resp.StatusCode; {
	case code == http.StatusNotFound || code == http.StatusGone:
		return errGone
	case code/100 != 2:
		return chat.StatusError(resp, "the browser's push service answered "+statusOf(code))
	}
	return nil
}
