package fakegraph

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// address is a drive's item, a path below it, and what to do there.
var address = regexp.MustCompile(`^/v1\.0/(?:me/drive/root|drives/([^/]+)/items/([^/:]+)|shares/u!([\w-]+)/driveItem)(?::/([^:]*)(?::|$))?(?:/(.+))?$`)

var searchCall = regexp.MustCompile(`^search\(q='((?:[^']|'')*)'\)$`)

// call is a request to Graph. Its item is nil if there is none at the path.
type call struct {
	*Server
	w          http.ResponseWriter
	r          *http.Request
	user, path string
	base, item *item
	body       []byte
}

func (s *Server) graph(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxSimpleUpload+1))
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || s.throttle(w) {
		return
	}
	given, valid := s.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	parts := address.FindStringSubmatch(r.URL.EscapedPath())
	if !valid {
		refuse(w, http.StatusUnauthorized, "InvalidAuthenticationToken", "Lifetime validation failed, the token is expired.")
		return
	} else if parts == nil {
		refuse(w, http.StatusBadRequest, "BadRequest", "Resource not found for the segment.")
		return
	}
	for i := range parts {
		parts[i], _ = url.PathUnescape(parts[i])
	}
	c := call{Server: s, w: w, r: r, user: given.user, path: parts[4], body: body, base: s.locate(given.user, parts[1], parts[2], parts[3])}
	switch {
	case c.base == nil:
		c.notFound()
	case !slices.Contains(c.base.drive.members, c.user), !given.has("Files.ReadWrite.All") && (c.base.drive.name != c.user || !given.has("Files.ReadWrite")):
		refuse(w, http.StatusForbidden, "accessDenied", "Access denied")
	case c.path != "" && !validPath(c.path):
		refuse(w, http.StatusBadRequest, "invalidRequest", "The name contains characters that are not allowed.")
	default:
		c.item = c.base.find(c.path)
		c.dispatch(parts[5])
	}
}

func (s *Server) locate(user, driveID, itemID, shared string) *item {
	if driveID == "" && shared == "" {
		return s.drive(user).root
	}
	link, _ := base64.RawURLEncoding.DecodeString(shared)
	for _, it := range s.items {
		byLink := shared != "" && (it.drive.URL(it.path()) == string(link) || slices.ContainsFunc(it.links, func(l Link) bool { return l.URL == string(link) }))
		if !it.deleted && (byLink || it.id == itemID && it.drive.id == driveID) {
			return it
		}
	}
	return nil
}

func validPath(path string) bool {
	return len([]rune(path)) <= 400 && !slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return name == "" || name != strings.TrimSpace(name) || strings.HasSuffix(name, ".") || strings.HasPrefix(name, "~$") || strings.ContainsAny(name, `"*:<>?\|`)
	})
}

func (c call) notFound() {
	refuse(c.w, http.StatusNotFound, "itemNotFound", "The resource could not be found.")
}

func (c call) dispatch(action string) {
	switch route := c.r.Method + " " + action; {
	case route == "PUT content":
		c.putContent()
	case route == "POST createUploadSession":
		c.createSession()
	case c.item == nil:
		c.notFound()
	case route == "GET ":
		answer(c.w, http.StatusOK, c.item.describe(true))
	case route == "DELETE " && c.item.parent != nil:
		if tag := c.r.Header.Get("If-Match"); tag != "" && tag != c.item.describe(false)["eTag"] {
			refuse(c.w, http.StatusPreconditionFailed, "resourceModified", "ETag does not match current item's value")
			return
		}
		c.item.remove()
		c.w.WriteHeader(http.StatusNoContent)
	case route == "GET children":
		c.page(describeAll(c.item.sorted(), true), nil)
	case route == "GET content" && c.item.children == nil:
		http.Redirect(c.w, c.r, c.ticket(c.item, ""), http.StatusFound)
	case route == "GET delta":
		c.delta()
	case c.r.Method == http.MethodGet && searchCall.MatchString(action):
		c.search(strings.ReplaceAll(searchCall.FindStringSubmatch(action)[1], "''", "'"))
	case route == "POST preview" && c.item.children == nil:
		answer(c.w, http.StatusOK, object{"getUrl": c.ticket(c.item, c.user)})
	case route == "POST createLink":
		c.createLink()
	case route == "GET permissions":
		all := []object{{"id": "owner", "roles": []string{"owner"}}}
		// As in SharePoint, nothing marks the links of the folders above.
		for it := c.item; it != nil; it = it.parent {
			for _, link := range it.links {
				all = append(all, link.describe())
			}
		}
		answer(c.w, http.StatusOK, object{"value": all})
	case strings.HasPrefix(route, "DELETE permissions/") && slices.ContainsFunc(c.item.links, func(l Link) bool { return "permissions/"+l.ID == action }):
		c.item.links = slices.DeleteFunc(c.item.links, func(l Link) bool { return "permissions/"+l.ID == action })
		c.w.WriteHeader(http.StatusNoContent)
	default:
		refuse(c.w, http.StatusBadRequest, "invalidRequest", "Invalid request")
	}
}

func describeAll(items []*item, withPath bool) []object {
	all := []object{}
	for _, it := range items {
		all = append(all, it.describe(withPath))
	}
	return all
}

// link is this request's address with one parameter changed.
func (c call) link(query url.Values, name, value string) string {
	query.Set(name, value)
	return c.URL + c.r.URL.EscapedPath() + "?" + query.Encode()
}

// page answers with one page. The last also has the fields of last.
func (c call) page(all []object, last object) {
	query := c.r.URL.Query()
	from, err := strconv.Atoi(strings.TrimPrefix(cmp.Or(query.Get("$skiptoken"), "0"), "Paged=TRUE&p="))
	if err != nil || from < 0 {
		refuse(c.w, http.StatusBadRequest, "invalidRequest", "The skip token is not valid.")
		return
	}
	top, _ := strconv.Atoi(query.Get("$top"))
	to := from + min(cmp.Or(top, c.pageSize), c.pageSize)
	body := object{"value": all[min(from, len(all)):min(to, len(all))]}
	if to < len(all) {
		last = object{"@odata.nextLink": c.link(query, "$skiptoken", "Paged=TRUE&p="+strconv.Itoa(to))}
	}
	for name, value := range last {
		body[name] = value
	}
	answer(c.w, http.StatusOK, body)
}

func (c call) search(query string) {
	c.page(describeAll(slices.DeleteFunc(c.item.below(), func(it *item) bool {
		text := bytes.ToLower(append([]byte(it.name+" "), it.data...))
		return slices.ContainsFunc(strings.Fields(strings.ToLower(query)), func(word string) bool { return !bytes.Contains(text, []byte(word)) })
	}), false), nil)
}

// delta reports a folder that was moved or deleted, but not what it held. As for a work account, it
// gives no cTag, and the drive's root comes along even when parents are to be left out.
func (c call) delta() {
	query := c.r.URL.Query()
	since, _ := strconv.Atoi(query.Get("token"))
	if query.Has("token") && since < c.oldest {
		c.w.Header().Set("Location", c.URL+c.r.URL.EscapedPath())
		refuse(c.w, http.StatusGone, "resyncRequired", "Resync required. Replace any local items with the server's version.")
		return
	}
	// All pages of one round end at the moment of its first.
	until, err := strconv.Atoi(query.Get("until"))
	if err != nil {
		until = c.clock
		query.Set("until", strconv.Itoa(until))
		c.r.URL.RawQuery = query.Encode()
	}
	isNew := func(it *item) bool { return it.changed > since }
	changed := slices.DeleteFunc(c.item.below(), func(it *item) bool {
		return !isNew(it) && (c.r.Header.Get("Deltaexcludeparent") != "" || !slices.ContainsFunc(it.below(), isNew))
	})
	all := describeAll(slices.Compact(append([]*item{c.item.drive.root, c.item}, changed...)), false)
	for _, described := range all {
		delete(described, "cTag")
	}
	var gone []object
	for _, it := range c.items {
		for folder, at := range it.left {
			if since > 0 && at > since && folder.within(c.item) && (it.deleted || !it.within(c.item)) {
				facet := map[bool]string{true: "folder", false: "file"}[it.children != nil]
				gone = append(gone, object{"id": it.id, "deleted": object{"state": "deleted"}, facet: object{}})
			}
		}
	}
	slices.SortFunc(gone, func(a, b object) int { return strings.Compare(a["id"].(string), b["id"].(string)) })
	c.page(append(all, gone...), object{"@odata.deltaLink": c.link(url.Values{}, "token", strconv.Itoa(until))})
}

func (l Link) describe() object {
	described := object{"id": l.ID, "roles": []string{"read"}, "link": object{"type": "view", "scope": l.Scope, "webUrl": l.URL}}
	if l.Expiry != "" {
		described["expirationDateTime"] = l.Expiry
	}
	return described
}

func (c call) createLink() {
	var asked struct{ Type, Scope, ExpirationDateTime string }
	err := json.Unmarshal(c.body, &asked)
	if err == nil && asked.ExpirationDateTime != "" {
		_, err = time.Parse(time.RFC3339, asked.ExpirationDateTime)
	}
	// This tenant's default is the widest, as a new tenant's is.
	scope := cmp.Or(asked.Scope, "anonymous")
	existing := slices.IndexFunc(c.item.links, func(l Link) bool { return l.Scope == scope })
	switch {
	case err != nil || !slices.Contains([]string{"view", "edit"}, asked.Type) || !slices.Contains([]string{"anonymous", "organization", "users"}, scope):
		refuse(c.w, http.StatusBadRequest, "invalidRequest", "Invalid request")
	case scope == "anonymous" && c.noPublic:
		refuse(c.w, http.StatusForbidden, "accessDenied", "The operation failed because sharing has been disabled on this site.")
	case existing >= 0:
		answer(c.w, http.StatusOK, c.item.links[existing].describe())
	default:
		link := Link{ID: rand.Text(), Scope: scope, URL: "https://contoso.sharepoint.example/:w:/g/" + rand.Text(), Expiry: asked.ExpirationDateTime}
		c.item.links = append(c.item.links, link)
		answer(c.w, http.StatusCreated, link.describe())
	}
}

// ticket opens an item for whoever has its address: a download, or a preview as its viewer.
type ticket struct {
	item   *item
	viewer string
}

func (s *Server) ticket(it *item, viewer string) string {
	key := rand.Text()
	s.tickets[key] = ticket{it, viewer}
	return s.URL + "/open?" + PreauthMark + "=" + key
}

func (s *Server) open(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	held, valid := s.tickets[r.URL.Query().Get(PreauthMark)]
	var file item
	if valid {
		file = *held.item
	}
	s.mu.Unlock()
	switch {
	case !valid || file.deleted || r.Header.Get("Authorization") != "":
		refuse(w, http.StatusUnauthorized, "unauthenticated", "The address is not valid, or came with a token.")
	case held.viewer != "":
		_, _ = fmt.Fprintf(w, "<!doctype html><title>Preview</title><p>%s, seen as %s", html.EscapeString(file.name), html.EscapeString(held.viewer))
	default:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(file.data))
	}
}
