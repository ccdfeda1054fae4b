package layout

import (
	"go/ast"
	"slices"
	"strings"
)

// checkContracts finds what the compiler does not: generated code answers
// UNIMPLEMENTED for a contract or a method that its service has left out.
func (t tree) checkContracts() (found []Violation) {
	// Each is "SERVICE NAME", of a function that a service calls or a method that it declares.
	has := map[string]bool{}
	for _, file := range t.goFiles {
		service := childOf("services", file.dir())
		if service == "" || ast.IsGenerated(file.syntax) {
			continue
		}
		for node := range ast.Preorder(file.syntax) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				has[service+" "+node.Name.Name] = true
			case *ast.SelectorExpr:
				if strings.HasPrefix(node.Sel.Name, "Register") {
					has[service+" "+node.Sel.Name] = true
				}
			}
		}
	}
	for _, file := range t.goFiles {
		service := childOf("proto/ffai", file.dir())
		if !slices.Contains(callOrder, service) || !strings.HasSuffix(file.path, "_grpc.pb.go") {
			continue
		}
		for _, name := range file.neededOfServer() {
			if !has[service+" "+name] {
				found = append(found, Violation{"services/" + service, "lacks " + name, "its contract offers what it does not serve"})
			}
		}
	}
	return found
}

// neededOfServer lists the methods of a generated file's contracts, and the functions that register them.
func (f goFile) neededOfServer() (names []string) {
	for _, decl := range f.syntax.Decls {
		function, ok := decl.(*ast.FuncDecl)
		if !ok || !function.Name.IsExported() {
			continue
		}
		if function.Recv == nil && strings.HasPrefix(function.Name.Name, "Register") {
			names = append(names, function.Name.Name)
		} else if function.Recv != nil {
			if receiver, ok := function.Recv.List[0].Type.(*ast.Ident); ok && strings.HasPrefix(receiver.Name, "Unimplemented") {
				names = append(names, function.Name.Name)
			}
		}
	}
	return names
}
