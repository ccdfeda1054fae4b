// Package layout holds the rules of the repository's structure, each with its
// reason. Its test applies them to the checkout.
package layout

import (
	"fmt"
	"go/ast"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// Violation is one breach of a rule.
type Violation struct {
	Path   string
	What   string
	Reason string
}

func (v Violation) String() string { return fmt.Sprintf("%s %s: %s", v.Path, v.What, v.Reason) }

// Check returns every violation in a checkout, sorted.
func Check(checkout fs.FS) ([]Violation, error) {
	t, err := load(checkout)
	if err != nil {
		return nil, err
	}
	replaced, err := checkModule(checkout)
	if err != nil {
		return nil, err
	}
	found := slices.Concat(replaced, t.checkServices(), t.checkImports(), t.checkContracts(), t.checkSchemas(), t.checkDocs())
	slices.SortFunc(found, func(a, b Violation) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(found), nil
}

func checkModule(checkout fs.FS) (found []Violation, err error) {
	content, err := fs.ReadFile(checkout, "go.mod")
	if err != nil {
		return nil, err
	}
	file, err := modfile.Parse("go.mod", content, nil)
	if err != nil {
		return nil, err
	}
	for _, replace := range file.Replace {
		found = append(found, Violation{"go.mod", "replaces " + replace.Old.Path, "`go install` refuses a module that does"})
	}
	return found, nil
}

func (t tree) checkServices() (found []Violation) {
	for _, file := range t.goFiles {
		if service := childOf("services", file.dir()); service != "" && !slices.Contains(callOrder, service) {
			found = append(found, Violation{"services/" + service, "has no place in callOrder", "that decides whom it may call"})
		}
	}
	return found
}

func (t tree) checkDocs() (found []Violation) {
	documented := map[string]bool{}
	for _, file := range t.goFiles {
		if !ast.IsGenerated(file.syntax) {
			documented[file.dir()] = documented[file.dir()] || file.syntax.Doc.Text() != ""
		}
	}
	for dir, ok := range documented {
		if !ok {
			found = append(found, Violation{dir, "has no package comment", "a reader starts there"})
		}
	}
	return found
}
