package onedrive

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/services/storage/internal/backend"
)

type permission struct {
	ID                 string
	ExpirationDateTime time.Time
	Link               *struct{ Scope, WebURL string }
}

// Share always names the scope, since a tenant's default may be anyone.
func (f *Folder) Share(ctx context.Context, at string, link backend.Link) (backend.Link, error) {
	file, err := f.file(ctx, at)
	if err != nil {
		return link, err
	}
	scope := "organization"
	if link.Public {
		scope = "anonymous"
	}
	var made permission
	asked := object{"type": "view", "scope": scope, "expirationDateTime": link.Expiry.UTC().Format(time.RFC3339)}
	if err := f.graph.post(ctx, f.graph.byID(file.Parent.DriveID, file.ID)+"/createLink", at, asked, &made); err != nil {
		return link, err
	} else if made.Link == nil || made.Link.Scope != scope {
		return link, status.Errorf(codes.FailedPrecondition, "Microsoft did not make a link with the scope %s", scope)
	}
	link.URL, link.Expiry = made.Link.WebURL, made.ExpirationDateTime
	return link, nil
}

// Unshare leaves the rights that people were given by name, and those of folders above.
func (f *Folder) Unshare(ctx context.Context, at string) (ended int, err error) {
	file, err := f.file(ctx, at)
	if err != nil {
		return 0, err
	}
	address := func(id string) string { return f.graph.byID(file.Parent.DriveID, id) + "/permissions" }
	var all, folders struct{ Value []permission }
	if err := f.graph.get(ctx, address(file.ID), at, &all); err != nil {
		return 0, err
	}
	// SharePoint does not say which are inherited, but its folder has those too.
	if err := f.graph.get(ctx, address(file.Parent.ID), at, &folders); err != nil && !refusedWith(err, http.StatusForbidden) {
		return 0, err
	}
	for _, held := range all.Value {
		inherited := slices.ContainsFunc(folders.Value, func(above permission) bool { return above.ID == held.ID })
		if held.Link == nil || inherited || held.Link.Scope != "anonymous" && held.Link.Scope != "organization" {
			continue
		}
		if err := f.graph.call(ctx, request{method: http.MethodDelete, url: address(file.ID) + "/" + url.PathEscape(held.ID), path: at}, nil); err != nil {
			return ended, err
		}
		ended++
	}
	return ended, nil
}

// Viewer falls back on the file's own page, as a personal account has no previews.
func (f *Folder) Viewer(ctx context.Context, at string) (string, error) {
	file, err := f.file(ctx, at)
	if err != nil {
		return "", err
	}
	var preview struct{ GetURL string }
	err = f.graph.post(ctx, f.graph.byID(file.Parent.DriveID, file.ID)+"/preview", at, object{}, &preview)
	if refusedWith(err, http.StatusBadRequest) || refusedWith(err, http.StatusNotImplemented) {
		err = nil
	}
	return cmp.Or(preview.GetURL, file.WebURL), err
}
