package browser

import (
	"context"
	"net/http"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
)

const (
	maxDrawings = 2
	drawingTime = 40 * time.Second
	// easelHost is the one name that a drawing's browser reaches. The web app answers it within this process.
	easelHost = "localhost"
)

// DrawDisplay starts a browser for the one picture.
func (s *Server) DrawDisplay(ctx context.Context, req *pb.DrawDisplayRequest) (*pb.DrawDisplayResponse, error) {
	if problem := s.config.Problem(); problem != "" {
		return nil, status.Error(codes.FailedPrecondition, problem)
	}
	ctx, cancel := context.WithTimeout(ctx, drawingTime)
	defer cancel()
	select {
	case s.drawings <- struct{}{}:
		defer func() { <-s.drawings }()
	case <-time.After(drawingTime / 4):
		return nil, status.Error(codes.ResourceExhausted, "the server is busy with other pictures")
	}
	image, err := s.draw(ctx, req)
	if err != nil {
		return nil, status.Error(codes.Aborted, err.Error())
	}
	return &pb.DrawDisplayResponse{Image: image}, nil
}

func (s *Server) draw(ctx context.Context, req *pb.DrawDisplayRequest) (image []byte, err error) {
	c, err := launch(ctx, s.life, s.config.Adapter, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.Host != easelHost || s.config.WebApp == nil {
			http.Error(w, "There is no network.", http.StatusForbidden)
			return
		}
		s.config.WebApp.ServeHTTP(w, r)
	}))
	if err != nil {
		return nil, err
	}
	defer c.close()
	t, err := c.newTab(ctx)
	if err == nil {
		err = t.navigate(ctx, "http://"+easelHost+"/easel.html")
	}
	if err != nil {
		return nil, c.explain(err)
	}
	// In the page's own world, since the function is the page's.
	window, err := cdp.Call(ctx, t, runtime.Evaluate, runtime.EvaluateParams{Expression: "window"})
	if err == nil {
		err = t.invoke(ctx, &image, runtime.CallFunctionOnParams{ObjectID: window.Result.ObjectID, Arguments: []*runtime.CallArgument{value(req.GetDisplay()), value(req.GetForPhone())}, FunctionDeclaration: `async (display, forPhone) => {
  if (document.readyState !== "complete") await new Promise((loaded) => addEventListener("load", loaded));
  return window.drawDisplay?.(display, forPhone);
}`})
	}
	if err == nil && len(image) == 0 {
		return nil, refusal("this build of FFAI has no web app")
	}
	return image, c.explain(err)
}
