package edge

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/services/gateway/internal/rest"
)

const (
	publicPrefix       = "/api/public/"
	maxPublicBodyBytes = 64 << 10
	// A whole office may sign in from one address.
	publicCallsPerSecond = 20
	publicBurst          = 200
)

// Proxies are the networks whose X-Forwarded-For header is believed.
type Proxies []netip.Prefix

// ParseProxies reads addresses and networks, separated by commas.
func ParseProxies(list string) (proxies Proxies, err error) {
	for _, item := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		network, err := netip.ParsePrefix(item)
		if address, notAddress := netip.ParseAddr(item); notAddress == nil {
			network = netip.PrefixFrom(address, address.BitLen())
		} else if err != nil {
			return nil, fmt.Errorf("FFAI_TRUSTED_PROXIES: %q is not an address, or a network such as 10.0.0.0/8", item)
		}
		proxies = append(proxies, network)
	}
	return proxies, nil
}

// client is the nearest sender that is no trusted proxy. One IPv6 subscriber has a whole /64.
func (p Proxies) client(r *http.Request) netip.Addr {
	address := parseAddress(r.RemoteAddr)
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		sender := parseAddress(strings.TrimSpace(hop))
		if !sender.IsValid() || !slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) }) {
			break
		}
		address = sender
	}
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().Addr()
	}
	return address
}

func parseAddress(text string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr().Unmap()
	}
	address, _ := netip.ParseAddr(text)
	return address.Unmap()
}

// public serves the routes that need no key. It passes on no token, so a
// method that needs a user refuses the call however its path was spelled.
type public struct {
	proxies Proxies
	clients *lru.Cache[netip.Addr, *rate.Limiter]
	next    http.Handler
}

func newPublic(proxies Proxies, next http.Handler) *public {
	clients, _ := lru.New[netip.Addr, *rate.Limiter](16384)
	return &public{proxies: proxies, clients: clients, next: next}
}

func (p *public) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, span := begin(w, r)
	defer span.End()
	r = r.WithContext(ctx)
	client := p.proxies.client(r)
	limiter, known := p.clients.Get(client)
	if !known {
		limiter = rate.NewLimiter(publicCallsPerSecond, publicBurst)
		p.clients.Add(client, limiter)
	}
	if !limiter.Allow() {
		rest.WriteError(w, status.Error(codes.ResourceExhausted, "too many requests from your address: wait a moment"))
	} else if wellFormed(w, r) && readBody(w, r, maxPublicBodyBytes) {
		p.next.ServeHTTP(w, r)
	}
}
