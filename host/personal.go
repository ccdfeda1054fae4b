package host

import (
	"github.com/ffai/ffai/libs/personal"
	personalv1 "github.com/ffai/ffai/proto/ffai/personal/v1"
)

// servePersonalData lets the inbox reach what the hosted services hold of a person.
func (n *node) servePersonalData(services []service) {
	holder := &personal.Server{DB: n.db, Services: map[string]any{}}
	for i, name := range n.hosted {
		holder.Services[name] = services[i]
	}
	personalv1.RegisterHolderServiceServer(n.server, holder)
}
