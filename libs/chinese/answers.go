package chinese

import (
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
			lines = append(lines, Message(field.GetField())+"："+field.GetDescription())
		}
		if english != "" {
			lines = append(lines, Message(english))
		}
		if detail.MarshalFrom(&bad) == nil {
			refusal.Message = strings.Join(lines, "；")
		}
	}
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
		if !field.IsList() {
			m.Set(field, protoreflect.ValueOfString(Message(m.Get(field).String())))
			return
		}
		for list, i := m.Mutable(field).List(), 0; i < list.Len(); i++ {
			list.Set(i, protoreflect.ValueOfString(Message(list.Get(i).String())))
		}
	})
	return answer
}

func eachCause(m protoreflect.Message, visit func(protoreflect.Message, protoreflect.FieldDescriptor)) {
	for _, field := range waysToCauses(m.Descriptor()) {
		switch {
		case !m.Has(field) || field.Name() == "reason" && !givesOwnReason(m):
		case field.Message() == nil:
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

// givesOwnReason picks the events whose reason FFAI wrote. Any other is a person's or a model's.
func givesOwnReason(m protoreflect.Message) bool {
	event, ok := m.Interface().(interface{ GetType() string })
	return ok && (event.GetType() == "paused" || event.GetType() == "failover")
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
	if inner == nil {
		return field.Kind() == protoreflect.StringKind && slices.Contains(causes, field.Name())
	} else if field.IsMap() || seen[inner.FullName()] {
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
