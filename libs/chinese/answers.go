package chinese

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Refusal translates an error in place. The paths of its fields, and its reason, stay as programs know them.
func Refusal(refusal *statuspb.Status) {
	english := refusal.GetMessage()
	refusal.Message = Message(english)
	for _, detail := range refusal.GetDetails() {
		var bad errdetails.BadRequest
		if detail.UnmarshalTo(&bad) != nil {
			continue
		}
		var lines []string
		for _, field := range bad.GetFieldViolations() {
			english = strings.TrimPrefix(strings.TrimPrefix(english, field.GetField()+": "+field.GetDescription()), "; ")
			field.Description = Message(field.GetDescription())
			lines = append(lines, fieldName(field.GetField())+"："+field.GetDescription())
		}
		if english != "" {
			lines = append(lines, Message(english))
		}
		if detail.MarshalFrom(&bad) == nil {
			refusal.Message = strings.Join(lines, "；")
		}
	}
}

// fieldName is what people call a field, where the catalogue knows, and otherwise its path.
func fieldName(path string) string {
	last, _, _ := strings.Cut(path[strings.LastIndex(path, ".")+1:], "[")
	return cmp.Or(loaded().fields[last], path)
}

// causes are the fields in which a successful answer says what went wrong, as a failed turn's or document's does.
var causes = []protoreflect.Name{"error", "failure", "last_failure", "problem", "problems", "reason", "refusal", "summary_error", "unavailable_reason", "warning", "warnings"}

// Causes returns an answer with those fields translated. It is a copy if it has any, since services share their messages.
func Causes(answer proto.Message) proto.Message {
	found := false
	eachCause(answer.ProtoReflect(), func(protoreflect.Message, protoreflect.FieldDescriptor) { found = true })
	if !found {
		return answer
	}
	answer = proto.Clone(answer)
	eachCause(answer.ProtoReflect(), func(m protoreflect.Message, field protoreflect.FieldDescriptor) {
		switch {
		case field.IsMap():
			arguments := m.Mutable(field).Map()
			arguments.Set(noticeText, translated(arguments.Get(noticeText)))
		case field.IsList():
			for list, i := m.Mutable(field).List(), 0; i < list.Len(); i++ {
				list.Set(i, translated(list.Get(i)))
			}
		default:
			m.Set(field, translated(m.Get(field)))
		}
	})
	return answer
}

var noticeText = protoreflect.ValueOfString("text").MapKey()

func translated(english protoreflect.Value) protoreflect.Value {
	return protoreflect.ValueOfString(Message(english.String()))
}

func eachCause(m protoreflect.Message, visit func(protoreflect.Message, protoreflect.FieldDescriptor)) {
	for _, field := range waysToCauses(m.Descriptor()) {
		switch {
		case !m.Has(field) || !wroteItself(m, field):
		case field.Message() == nil || field.IsMap():
			visit(m, field)
		case field.IsList():
			for list, i := m.Get(field).List(), 0; i < list.Len(); i++ {
				eachCause(list.Get(i).Message(), visit)
			}
		default:
			eachCause(m.Get(field).Message(), visit)
		}
	}
}

// wroteItself tells FFAI's words from a person's or a model's, in the two fields that hold either:
// an event's reason, and the text among a notification's arguments.
func wroteItself(m protoreflect.Message, field protoreflect.FieldDescriptor) bool {
	switch field.Name() {
	case "reason":
		event, ok := m.Interface().(interface{ GetType() string })
		return ok && (event.GetType() == "paused" || event.GetType() == "failover")
	case "arguments":
		notice, ok := m.Interface().(interface{ GetArguments() map[string]string })
		return ok && notice.GetArguments()["state"] == "failed" && notice.GetArguments()["text"] != ""
	}
	return true
}

// ways keeps, for each type, the fields that are causes or can hold one. Most types have none.
var ways sync.Map

func waysToCauses(message protoreflect.MessageDescriptor) (fields []protoreflect.FieldDescriptor) {
	if known, ok := ways.Load(message); ok {
		return known.([]protoreflect.FieldDescriptor)
	}
	for i := range message.Fields().Len() {
		if field := message.Fields().Get(i); leadsToCause(field, map[protoreflect.FullName]bool{}) {
			fields = append(fields, field)
		}
	}
	ways.Store(message, fields)
	return fields
}

func leadsToCause(field protoreflect.FieldDescriptor, seen map[protoreflect.FullName]bool) bool {
	inner := field.Message()
	if inner == nil || field.IsMap() {
		return field.IsMap() && field.Name() == "arguments" || field.Kind() == protoreflect.StringKind && slices.Contains(causes, field.Name())
	} else if seen[inner.FullName()] {
		return false
	}
	seen[inner.FullName()] = true
	for i := range inner.Fields().Len() {
		if leadsToCause(inner.Fields().Get(i), seen) {
			return true
		}
	}
	return false
}
