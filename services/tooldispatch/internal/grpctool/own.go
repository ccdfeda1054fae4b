package grpctool

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/ffai/ffai/libs/rpc"
	"github.com/ffai/ffai/proto/toolcomments"
)

// ownServices have a tool. They are found among the contracts in the binary, so none is imported.
func ownServices() (services []protoreflect.ServiceDescriptor) {
	protoregistry.GlobalFiles.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		for i := 0; strings.HasPrefix(string(file.Package()), "ffai.") && i < file.Services().Len(); i++ {
			if service := file.Services().Get(i); countTools(service) > 0 {
				services = append(services, service)
			}
		}
		return true
	})
	return services
}

// Owners names the FFAI services that offer a tool.
func Owners() (names []string) {
	for _, service := range ownServices() {
		names = append(names, rpc.Owner(string(service.FullName())))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Own returns the tools of FFAI's services, in order of name.
func Own() (methods []*Method) {
	comments := toolcomments.ByName()
	for _, service := range ownServices() {
		methods = append(methods, Methods(service, func(d protoreflect.Descriptor) string { return comments[string(d.FullName())] })...)
	}
	slices.SortFunc(methods, func(a, b *Method) int { return strings.Compare(a.Name, b.Name) })
	return methods
}
