package rpc

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// Describe finds the contract of "/package.Service/Method", or returns nil.
func Describe(fullMethod string) protoreflect.MethodDescriptor {
	service, name, _ := strings.Cut(strings.TrimPrefix(fullMethod, "/"), "/")
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(service))
	if contract, ok := found.(protoreflect.ServiceDescriptor); ok {
		return contract.Methods().ByName(protoreflect.Name(name))
	}
	return nil
}

// Owner names the service that has a method or a contract: "workspace" for anything in ffai.workspace.v1.
func Owner(name string) string {
	_, rest, _ := strings.Cut(name, ".")
	owner, _, _ := strings.Cut(rest, ".")
	return owner
}

// Blank is an empty message of one of FFAI's contracts. It is of the generated type, which a service in this process takes as it is.
func Blank(message protoreflect.MessageDescriptor) proto.Message {
	kind, _ := protoregistry.GlobalTypes.FindMessageByName(message.FullName())
	return kind.New().Interface()
}
