package config

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ffai/ffai/frontends/cli/internal/i18n"
)

// itemsAtOnce bounds what the YAML writer holds, since it keeps a large record of every value until its document ends.
const itemsAtOnce = 16

// Get returns the configuration in force as a file, without secret values.
func Get(ctx context.Context, server grpc.ClientConnInterface) ([]byte, error) {
	parts, failures := make([][]byte, len(services)), make([]error, len(services))
	var all sync.WaitGroup
	for i, s := range services {
		all.Go(func() { parts[i], failures[i] = s.get(ctx, server) })
	}
	all.Wait()
	return slices.Concat(parts...), cmp.Or(failures...)
}

func (s service) get(ctx context.Context, server grpc.ClientConnInterface) ([]byte, error) {
	request := s.message("GetConfigRequest")
	if field := fieldNamed(request, "with_skills"); field != nil {
		request.Set(field, protoreflect.ValueOfBool(true))
	}
	response, err := s.call(ctx, server, "GetConfig", request)
	if err != nil {
		return nil, err
	}
	content, err := protojson.Marshal(response)
	if err != nil {
		return nil, err
	}
	return dumpInPieces(parseJSON(content))
}

func dump(node *yaml.Node) ([]byte, error) {
	return yaml.Dump(node, yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
}

// dumpInPieces writes a mapping as dump would, but an empty one as nothing.
func dumpInPieces(mapping *yaml.Node) (file []byte, _ error) {
	for entry := range slices.Chunk(mapping.Content, 2) {
		key, value := entry[0], *entry[1]
		pieces := [][]*yaml.Node{value.Content}
		if value.Kind == yaml.SequenceNode && len(value.Content) > 0 {
			pieces = slices.Collect(slices.Chunk(value.Content, itemsAtOnce))
		}
		for i, piece := range pieces {
			value.Content = piece
			lines, err := dump(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, &value}})
			if err != nil {
				return nil, err
			}
			if i > 0 {
				_, lines, _ = bytes.Cut(lines, []byte("\n"))
			}
			file = append(file, lines...)
		}
	}
	return file, nil
}

// Delete removes one entry. The kind is a top-level key, in the plural or the singular.
func Delete(ctx context.Context, server grpc.ClientConnInterface, org, kind, name string) (proto.Message, error) {
	var kinds []string
	for _, s := range services {
		for _, field := range s.keys() {
			key := field.JSONName()
			if kinds = append(kinds, key); !strings.EqualFold(kind, key) && !strings.EqualFold(kind+"s", key) {
				continue
			}
			request := s.message("DeleteConfigRequest")
			request.Set(fieldNamed(request, "kind"), protoreflect.ValueOfString(key))
			request.Set(fieldNamed(request, "name"), protoreflect.ValueOfString(name))
			if field := fieldNamed(request, "org"); field != nil {
				request.Set(field, protoreflect.ValueOfString(org))
			} else if org != "" {
				return nil, i18n.Errorf("--org is only for members")
			}
			return s.call(ctx, server, "DeleteConfig", request)
		}
	}
	return nil, i18n.Errorf("unknown kind %q; a configuration has %s", kind, strings.Join(kinds, ", "))
}
