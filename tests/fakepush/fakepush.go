// Package fakepush stands in for a browser's push service, APNs and FCM, and refuses what they refuse.
package fakepush

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
)

const maxPayloadBytes = 4096

type object = map[string]any

// Server is all three, at one address.
type Server struct {
	*httptest.Server
	t        testing.TB
	appleKey *ecdsa.PrivateKey

	lock    sync.Mutex
	devices map[string]*Device
	// The credentials in use: Apple's by connection.
	appleTokens map[string]string
	googleToken string
}

// Device is a browser or a phone.
type Device struct {
	// Subscription is what it sends to FFAI.
	Subscription map[string]string

	server   *Server
	browser  *browser
	failures []int
	attempts int
	received []string
}

// New serves HTTP/2 over TLS if secure. APNs answers nothing else.
func New(t testing.TB, secure bool) *Server {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	s, mux := &Server{t: t, appleKey: key, devices: map[string]*Device{}, appleTokens: map[string]string{}}, http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request, []byte) (int, any){
		"POST /web/{token}": s.webPush, "POST /3/device/{token}": s.apns, "POST /token": s.signIn, "POST /v1/projects/" + project + "/messages:send": s.fcm,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			s.lock.Lock()
			defer s.lock.Unlock()
			status, answer := handle(r, body)
			if w.Header().Set("Content-Type", "application/json"); status == http.StatusTooManyRequests {
				w.Header().Set("Retry-After", "1")
			}
			if w.WriteHeader(status); answer != nil {
				_ = json.NewEncoder(w).Encode(answer)
			}
		})
	}
	s.Server = httptest.NewUnstartedServer(mux)
	if s.EnableHTTP2 = secure; secure {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

func (s *Server) add(token string, d *Device) *Device {
	s.lock.Lock()
	defer s.lock.Unlock()
	d.server, s.devices[token] = s, d
	return d
}

// Fail answers the device's next valid pushes with these statuses.
func (d *Device) Fail(statuses ...int) *Device {
	d.server.lock.Lock()
	defer d.server.lock.Unlock()
	d.failures = statuses
	return d
}

// Received has the JSON that reached the device.
func (d *Device) Received() []string {
	d.server.lock.Lock()
	defer d.server.lock.Unlock()
	return slices.Clone(d.received)
}

// Attempts counts the valid pushes, failed or not.
func (d *Device) Attempts() int {
	d.server.lock.Lock()
	defer d.server.lock.Unlock()
	return d.attempts
}

// take returns the status to fail with, or zero.
func (d *Device) take(payload []byte) (failure int) {
	if d.attempts++; len(d.failures) > 0 {
		failure, d.failures = d.failures[0], d.failures[1:]
	} else {
		d.received = append(d.received, string(payload))
	}
	return failure
}

func verify(token, algorithm string, key any, options ...jwt.ParserOption) (header, claims object, ok bool) {
	parsed, err := jwt.Parse(token, func(*jwt.Token) (any, error) { return key, nil }, append(options, jwt.WithValidMethods([]string{algorithm}))...)
	if err != nil {
		return nil, nil, false
	}
	return parsed.Header, parsed.Claims.(jwt.MapClaims), true
}

func (s *Server) pemOf(key any) string {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(s.t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}
