package rest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/pieces"
	"github.com/ffai/ffai/libs/text"
	inboxv1 "github.com/ffai/ffai/proto/ffai/inbox/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
)

// inertTypes hold no script that a browser would run, even from a blob: address in the web app's origin.
var inertTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"}

// downloaded describes a file. A size of zero may mean that it is not known.
type downloaded struct {
	Name, MediaType string
	Size            int64
}

// addDownloads lists the routes that answer with a file.
func addDownloads(mux *runtime.ServeMux, conn grpc.ClientConnInterface) error {
	files := storagev1.NewFileServiceClient(conn)
	stored := func(file *storagev1.StoredFile) downloaded {
		return downloaded{file.GetName(), mime.TypeByExtension(path.Ext(file.GetName())), file.GetSize()}
	}
	// A link's token comes in a body, which proxies do not log.
	shared := download(files.GetSharedFile, func(first *storagev1.GetSharedFileResponse) downloaded { return stored(first.GetEntry()) })
	return errors.Join(
		mux.HandlePath(http.MethodPost, "/api/files/shared", shared),
		mux.HandlePath(http.MethodPost, "/api/public/file", shared),
		mux.HandlePath(http.MethodGet, "/api/files/content", download(files.GetFile,
			func(first *storagev1.GetFileResponse) downloaded { return stored(first.GetEntry()) })),
		mux.HandlePath(http.MethodGet, "/api/attachments/{id}/content", download(storagev1.NewConversationFileServiceClient(conn).ReadConversationFile,
			func(first *storagev1.ReadConversationFileResponse) downloaded {
				return downloaded{first.GetFile().GetName(), first.GetFile().GetMediaType(), int64(first.GetFile().GetSize())}
			})),
		mux.HandlePath(http.MethodGet, "/api/approvals/{id}/files/{number}", download(workspacev1.NewApprovalServiceClient(conn).ReadApprovalFile,
			func(first *workspacev1.ReadApprovalFileResponse) downloaded {
				return downloaded{first.GetFile().GetName(), first.GetFile().GetMediaType(), int64(first.GetFile().GetSize())}
			})),
		mux.HandlePath(http.MethodGet, "/api/knowledge/documents/{id}/content", download(workspacev1.NewKnowledgeServiceClient(conn).GetOriginal,
			func(first *workspacev1.GetOriginalResponse) downloaded {
				return downloaded{Name: first.GetName(), Size: first.GetSize()}
			})),
		mux.HandlePath(http.MethodGet, "/api/personal-data", download(inboxv1.NewPersonalDataServiceClient(conn).ExportPersonalData,
			func(*inboxv1.ExportPersonalDataResponse) downloaded {
				return downloaded{Name: "ffai-data-" + time.Now().Format(time.DateOnly) + ".zip"}
			})),
	)
}

// download serves a method's stream of pieces as a file to be saved.
func download[Request, Response any, Piece interface {
	*Response
	pieces.Piece
}](
	method func(context.Context, *Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Response], error), describe func(first Piece) downloaded,
) runtime.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request, variables map[string]string) {
		req := new(Request)
		if err := readRequest(any(req).(proto.Message), r, variables); err != nil {
			WriteError(w, status.Error(codes.InvalidArgument, err.Error()))
			return
		}
		stream, err := method(r.Context(), req)
		if err != nil {
			WriteError(w, err)
			return
		}
		first, content, err := pieces.Open(func() (Piece, error) { return stream.Recv() })
		if err != nil {
			WriteError(w, err)
			return
		}
		describe(first).setHeaders(w.Header())
		if _, err := io.Copy(w, content); err != nil {
			// A broken connection tells the client that the file is not whole.
			panic(http.ErrAbortHandler)
		}
	}
}

// readRequest takes a POST's body, or else the query and the path's variables.
func readRequest(req proto.Message, r *http.Request, variables map[string]string) error {
	if r.Method == http.MethodPost {
		return newMarshaler().NewDecoder(r.Body).Decode(req)
	}
	params := r.URL.Query()
	for name, value := range variables {
		params.Set(name, value)
	}
	return runtime.PopulateQueryParameters(req, params, &utilities.DoubleArray{})
}

func (d downloaded) setHeaders(header http.Header) {
	header.Set("Content-Type", "application/octet-stream")
	if slices.Contains(inertTypes, d.MediaType) {
		header.Set("Content-Type", d.MediaType)
	}
	if d.Size > 0 {
		header.Set("Content-Length", strconv.FormatInt(d.Size, 10))
	}
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("Content-Disposition", disposition(cmp.Or(text.Valid(d.Name), "file")))
}

// disposition gives a name exactly (RFC 8187), and in plain ASCII for clients such as curl.
func disposition(name string) string {
	plain := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || strings.ContainsRune(`"\/%;`, r) {
			return '_'
		}
		return r
	}, name)
	return `attachment; filename="` + plain + `"; filename*=UTF-8''` + strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
}
