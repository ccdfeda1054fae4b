package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/reflect/protoreflect"
)

func TestEveryKindCanBeShownAndEveryListsEntriesDeleted(t *testing.T) {
	owners := map[string]service{}
	for _, s := range services {
		for _, field := range s.keys() {
			kind := field.JSONName()
			assert.NotContains(t, owners, kind, "two services have it")
			owners[kind] = s
			assert.NotNil(t, fieldNamed(s.message("GetConfigResponse"), field.Name()), "GetConfigResponse of %s lacks %s", s, kind)
			assertSettable(t, field, map[protoreflect.FullName]bool{})
			if !field.IsList() || kind == "organizations" {
				continue
			}
			request := s.message("DeleteConfigRequest")
			request.Set(fieldNamed(request, "kind"), protoreflect.ValueOfString(kind))
			request.Set(fieldNamed(request, "name"), protoreflect.ValueOfString("a"))
			assert.NoError(t, request.Interface().(interface{ Validate() error }).Validate(), "DeleteConfigRequest of %s refuses %s", s, kind)
		}
	}
}

func assertSettable(t *testing.T, field protoreflect.FieldDescriptor, seen map[protoreflect.FullName]bool) {
	if seen[field.FullName()] {
		return
	}
	if seen[field.FullName()] = true; field.Message() == nil {
		value, _ := scalar(field.Kind(), "")
		assert.True(t, value.IsValid(), "a file cannot set %s, which is a %s", field.FullName(), field.Kind())
		return
	}
	for i := range field.Message().Fields().Len() {
		assertSettable(t, field.Message().Fields().Get(i), seen)
	}
}
