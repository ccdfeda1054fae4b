// Stockroom is a small gRPC service whose methods FFAI offers as tools. README.md says how to run it.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	stockroomv1 "github.com/ffai/ffai/examples/stockroom/stockroom/v1"
)

// contract is the output of `buf build`. Unlike generated Go, it keeps the comments, which the model reads.
//
//go:embed contract.binpb
var contract []byte

var (
	listen  = flag.String("listen", "127.0.0.1:9300", "where to listen")
	ffai    = flag.String("ffai", "http://127.0.0.1:7420", "FFAI's public URL")
	org     = flag.String("org", "default", "the organisation whose users may call")
	address = flag.String("address", "", "this service's address as FFAI has it (default: where it listens)")
	cert    = flag.String("cert", "", "a certificate file, to serve TLS")
	key     = flag.String("key", "", "that certificate's key file")
)

func main() {
	flag.Parse()
	log.Fatal(serve())
}

func serve() (err error) {
	scheme, security := "http", insecure.NewCredentials()
	if *cert != "" {
		scheme = "https"
		if security, err = credentials.NewServerTLSFromFile(*cert, *key); err != nil {
			return err
		}
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", *listen)
	if err != nil {
		return err
	}
	if *address == "" {
		*address = scheme + "://" + listener.Addr().String()
	}
	server := grpc.NewServer(grpc.Creds(security), grpc.UnaryInterceptor(guard(*ffai, *org, *address)))
	stockroomv1.RegisterStockServiceServer(server, newStock())
	if err := reflectWithComments(server); err != nil {
		return err
	}
	fmt.Println("Serving at", *address)
	return server.Serve(listener)
}

// withImports finds the files that the contract imports among those compiled in.
type withImports struct{ *protoregistry.Files }

func (w withImports) FindFileByPath(path string) (protoreflect.FileDescriptor, error) {
	if file, err := w.Files.FindFileByPath(path); err == nil {
		return file, nil
	}
	return protoregistry.GlobalFiles.FindFileByPath(path)
}

func reflectWithComments(server *grpc.Server) error {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(contract, &set); err != nil {
		return err
	}
	files, err := protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(&set)
	grpc_reflection_v1.RegisterServerReflectionServer(server, reflection.NewServerV1(reflection.ServerOptions{Services: server, DescriptorResolver: withImports{files}}))
	return err
}
