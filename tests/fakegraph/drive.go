package fakegraph

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Drive is a user's OneDrive, or a SharePoint library.
type Drive struct {
	server   *Server
	id, name string
	members  []string
	root     *item
	quota    int64
}

type item struct {
	id, name string
	drive    *Drive
	parent   *item
	// children is nil for a file. Names are folded, as they compare without case.
	children map[string]*item
	// data is nil for a file that is too large to keep.
	data    []byte
	size    int64
	time    time.Time
	version int
	// changed is the server's clock at the last change, and left holds the folders that it has left, with the clock then.
	changed int
	left    map[*item]int
	deleted bool
	links   []Link
}

// Link is a sharing link.
type Link struct {
	ID, Scope, URL, Expiry string
}

// Drive returns a user's OneDrive by their email, or a library by its name. It is made when first named.
func (s *Server) Drive(name string) (drive *Drive) {
	s.locked(func() { drive = s.drive(name) })
	return drive
}

// Library returns a SharePoint library that these users can read and write.
func (s *Server) Library(name string, members ...string) (drive *Drive) {
	s.locked(func() { drive = s.drive(name); drive.members = members })
	return drive
}

func (s *Server) drive(name string) *Drive {
	if s.drives[name] == nil {
		d := &Drive{server: s, id: "b!" + rand.Text(), name: name, members: []string{name}, quota: 1 << 40}
		d.root, s.drives[name] = d.add(nil, "root", true), d
	}
	return s.drives[name]
}

func (d *Drive) add(parent *item, name string, folder bool) *item {
	it := &item{id: "01" + rand.Text(), name: name, drive: d, parent: parent, left: map[*item]int{}}
	if folder {
		it.children = map[string]*item{}
	}
	if parent != nil {
		parent.children[strings.ToLower(name)] = it
	}
	d.server.items[it.id] = it
	it.touch()
	return it
}

func (it *item) touch() {
	it.drive.server.clock++
	it.changed, it.time = it.drive.server.clock, time.Now()
}

func (it *item) find(path string) *item {
	for name := range strings.SplitSeq(path, "/") {
		if it != nil && name != "" {
			it = it.children[strings.ToLower(name)]
		}
	}
	return it
}

// folderFor makes the folders on the way to a path, and returns nil if a file is in the way.
func (it *item) folderFor(path string) (folder *item, name string) {
	names := strings.Split(path, "/")
	for _, name := range names[:len(names)-1] {
		if it.children == nil {
			return nil, ""
		} else if next := it.find(name); next != nil {
			it = next
		} else {
			it = it.drive.add(it, name, true)
		}
	}
	if it.children == nil {
		return nil, ""
	}
	return it, names[len(names)-1]
}

func (it *item) write(path string, data []byte, size int64) *item {
	file := it.find(path)
	if file == nil {
		folder, name := it.folderFor(path)
		if folder == nil {
			return nil
		}
		file = it.drive.add(folder, name, false)
	}
	file.data, file.size = data, size
	file.version++
	file.touch()
	return file
}

func (it *item) sorted() []*item {
	return slices.SortedFunc(maps.Values(it.children), func(a, b *item) int { return strings.Compare(a.name, b.name) })
}

// below lists what a folder holds, at any depth.
func (it *item) below() (all []*item) {
	for _, child := range it.sorted() {
		all = append(append(all, child), child.below()...)
	}
	return all
}

func (it *item) within(folder *item) bool {
	return it != nil && (it == folder || it.parent.within(folder))
}

func (it *item) path() string {
	if it.parent == nil {
		return ""
	}
	return it.parent.path() + "/" + it.name
}

func (it *item) used() int64 {
	total := it.size
	for _, child := range it.children {
		total += child.used()
	}
	return total
}

// detach takes an item out of its folder. What it holds gets no change of its own.
func (it *item) detach() {
	it.touch()
	it.left[it.parent] = it.changed
	delete(it.parent.children, strings.ToLower(it.name))
}

func (it *item) remove() {
	it.detach()
	for _, gone := range append(it.below(), it) {
		gone.deleted = true
	}
}

// describe leaves out the parent's path unless asked, as searches and deltas do.
func (it *item) describe(withPath bool) object {
	parent := object{"driveId": it.drive.id, "driveType": "business"}
	described := object{
		"id": it.id, "name": it.name, "size": it.used(), "webUrl": it.drive.URL(it.path()), "parentReference": parent,
		"lastModifiedDateTime": it.time.UTC().Format(time.RFC3339), "eTag": fmt.Sprintf(`"{%s},%d"`, it.id, it.changed),
	}
	if it.parent == nil {
		described["root"] = object{}
	} else if parent["id"] = it.parent.id; withPath {
		parent["path"] = "/drives/" + it.drive.id + "/root:" + it.parent.path()
	}
	if it.children != nil {
		described["folder"] = object{"childCount": len(it.children)}
		return described
	}
	described["file"], described["cTag"] = object{}, fmt.Sprintf(`"c:{%s},%d"`, it.id, it.version)
	if withPath {
		described["@microsoft.graph.downloadUrl"] = it.drive.server.ticket(it, "")
	}
	return described
}

// URL is the address of a folder or file, as a browser shows it.
func (d *Drive) URL(path string) string {
	address := url.URL{Scheme: "https", Host: "contoso.sharepoint.example", Path: strings.TrimSuffix("/sites/"+d.name+"/Documents/"+strings.TrimPrefix(path, "/"), "/")}
	return address.String()
}

// Put makes or replaces a file, and the folders on its way.
func (d *Drive) Put(path string, data []byte) {
	d.server.locked(func() { d.root.write(path, data, int64(len(data))) })
}

// Get returns a file's content.
func (d *Drive) Get(path string) (data []byte, found bool) {
	d.server.locked(func() {
		if it := d.root.find(path); it != nil && it.children == nil {
			data, found = it.data, true
		}
	})
	return data, found
}

// Remove deletes a file, or a folder with all that it holds.
func (d *Drive) Remove(path string) {
	d.server.locked(func() {
		if it := d.root.find(path); it != nil && it != d.root {
			it.remove()
		}
	})
}

// Move renames or moves a file or a folder.
func (d *Drive) Move(from, to string) {
	d.server.locked(func() {
		it := d.root.find(from)
		it.detach()
		it.parent, it.name = d.root.folderFor(to)
		it.parent.children[strings.ToLower(it.name)] = it
	})
}

// Sizes has every file, by its path.
func (d *Drive) Sizes() map[string]int64 {
	sizes := map[string]int64{}
	d.server.locked(func() {
		for _, it := range d.root.below() {
			if it.children == nil {
				sizes[it.path()[1:]] = it.size
			}
		}
	})
	return sizes
}

// ShareFolder gives a folder a link for the organisation.
func (d *Drive) ShareFolder(path string) {
	d.server.locked(func() { d.root.find(path).links = []Link{{ID: "folder-link", Scope: "organization"}} })
}

// Links are a file's sharing links.
func (d *Drive) Links(path string) (links []Link) {
	d.server.locked(func() { links = slices.Clone(d.root.find(path).links) })
	return links
}

// SetQuota bounds the drive, in bytes.
func (d *Drive) SetQuota(bytes int64) { d.server.locked(func() { d.quota = bytes }) }
