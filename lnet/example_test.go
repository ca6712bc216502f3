package lnet_test

import (
	"context"
	"fmt"
	"log"
	"net/netip"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

func open(cfg socklnd.Config) (*lnet.Node, *socklnd.Driver) {
	cfg.TrustLoopback = true // so that the example needs no root
	driver, err := socklnd.New(cfg)
	if err != nil {
		log.Fatal(err)
	}
	node, err := lnet.Open(lnet.Config{Drivers: []lnet.Driver{driver}})
	if err != nil {
		log.Fatal(err)
	}
	return node, driver
}

// One node offers memory, and another reads part of it over TCP.
func Example() {
	server, listening := open(socklnd.Config{NID: lnet.MustParseNID("127.0.0.2@tcp21"), Listen: netip.MustParseAddrPort("127.0.0.1:0")})
	defer server.Close()
	memory := lnet.Scatter{[]byte("hello, "), []byte("fabric")}
	if _, err := server.Attach(lnet.Match{Portal: 9, Bits: 42}, lnet.Descriptor{Data: memory, Get: true}); err != nil {
		log.Fatal(err)
	}

	client, _ := open(socklnd.Config{
		NID:    lnet.MustParseNID("127.0.0.1@tcp21"),
		Locate: func(lnet.NID) netip.AddrPort { return listening.Addr() },
	})
	defer client.Close()
	buf := make([]byte, 6)
	n, err := client.Get(context.Background(), lnet.Request{
		To: listening.ID(), Portal: 9, MatchBits: 42, Offset: 7, Data: lnet.Scatter{buf},
	})
	fmt.Println(string(buf[:n]), err)
	// Output: fabric <nil>
}

func ExampleParseNIDs() {
	fmt.Println(lnet.ParseNIDs("10.0.0.[2-6/2]@o2ib"))
	// Output: [10.0.0.2@o2ib 10.0.0.4@o2ib 10.0.0.6@o2ib] <nil>
}
