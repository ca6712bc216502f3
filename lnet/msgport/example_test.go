package msgport_test

import (
	"log"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/msgport"
	"github.com/heddle-fabric/heddle/lnet/msgport/shm"
)

// A node that answers many peers keeps half of its tokens for replies.
func ExampleNew() {
	port, err := shm.Open("lab", lnet.MustParseNID("1@gm"))
	if err != nil {
		log.Fatal(err)
	}
	driver, err := msgport.New(port, msgport.Config{Tokens: 128, Reserve: 64})
	if err != nil {
		log.Fatal(err)
	}
	node, err := lnet.Open(lnet.Config{Drivers: []lnet.Driver{driver}})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
}
