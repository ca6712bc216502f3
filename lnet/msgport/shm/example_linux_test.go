package shm_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/msgport"
	"github.com/heddle-fabric/heddle/lnet/msgport/shm"
)

func open(nid string) *lnet.Node {
	port, err := shm.Open(fmt.Sprint("example-", os.Getpid()), lnet.MustParseNID(nid))
	if err != nil {
		log.Fatal(err)
	}
	driver, err := msgport.New(port, msgport.Config{})
	if err != nil {
		log.Fatal(err)
	}
	node, err := lnet.Open(lnet.Config{Drivers: []lnet.Driver{driver}})
	if err != nil {
		log.Fatal(err)
	}
	return node
}

// The two nodes could as well be in two processes.
func Example() {
	client, server := open("1@gm"), open("2@gm")
	defer client.Close()
	defer server.Close()
	answer, err := client.Ping(context.Background(), lnet.MustParseNID("2@gm"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.Interfaces)
	// Output: [{2@gm up}]
}
