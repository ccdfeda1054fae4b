package dispatch

import (
	"cmp"
	"context"
	"crypto/sha256"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tidwall/gjson"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	sandboxv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
)

const (
	keptPictures     = 64
	keptPictureBytes = 512 << 10
)

// Pictures implements PictureService.
type Pictures struct {
	tooldispatchv1.UnimplementedPictureServiceServer
	server *Server
	// latest saves starting a browser. Its keys are digests of the user and of all that a picture shows.
	latest *lru.Cache[[sha256.Size]byte, []byte]
}

// NewPictures does no I/O.
func NewPictures(server *Server) *Pictures {
	latest, _ := lru.New[[sha256.Size]byte, []byte](keptPictures)
	return &Pictures{server: server, latest: latest}
}

// DrawChart draws a display that has only the chart in it.
func (p *Pictures) DrawChart(ctx context.Context, req *tooldispatchv1.DrawChartRequest) (*tooldispatchv1.DrawChartResponse, error) {
	display, err := p.display(ctx, req)
	if err != nil {
		return nil, err
	}
	node := gjson.Parse(display.GetRoot())
	for _, position := range req.GetPath() {
		node = node.Get("children." + position)
	}
	if node.Get("type").String() != "Chart" {
		return nil, fault.Invalid("path", "leads to no chart")
	}
	alone, _ := protojson.Marshal(&storagev1.Display{Root: node.Raw, Data: display.GetData()}) // Its parts were decoded, so it encodes.
	if has, err := p.server.hasBrowser(ctx); !has {
		return nil, cmp.Or(err, status.Error(codes.FailedPrecondition, `the server cannot draw charts: that needs the capability "browser", and Chromium in the sandbox`))
	}
	user := identity.From(ctx)
	key := sha256.Sum256(append([]byte(user.OrgID+user.UserID), alone...))
	if image, kept := p.latest.Get(key); kept {
		return &tooldispatchv1.DrawChartResponse{Image: image}, nil
	}
	drawn, err := p.server.Browser.Browsers.DrawDisplay(ctx, &sandboxv1.DrawDisplayRequest{Display: string(alone), ForPhone: true})
	if err == nil && len(drawn.GetImage()) <= keptPictureBytes {
		p.latest.Add(key, drawn.GetImage())
	}
	return &tooldispatchv1.DrawChartResponse{Image: drawn.GetImage()}, err
}

func (p *Pictures) display(ctx context.Context, req *tooldispatchv1.DrawChartRequest) (*storagev1.Display, error) {
	switch storage, session, surface := p.server.Core.Storage, req.GetSessionId(), req.GetSurfaceId(); {
	case req.GetArtifactId() != "" && session+surface == "":
		resp, err := storage.GetArtifact(ctx, &storagev1.GetArtifactRequest{Id: req.GetArtifactId()})
		return resp.GetDisplay(), err
	case req.GetArtifactId() == "" && session != "" && surface != "":
		resp, err := storage.GetDisplay(ctx, &storagev1.GetDisplayRequest{SessionId: session, SurfaceId: surface})
		return resp.GetDisplay(), err
	}
	return nil, fault.Invalid("artifactId", "give either it, or sessionId and surfaceId")
}
