package o2iblnd_test

import (
	"log"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/o2iblnd"
	"github.com/heddle-fabric/heddle/lnet/rdma/verbs"
)

// A node that Lustre can call, on the adapter that has the address.
func ExampleNew() {
	stack, err := verbs.Open()
	if err != nil {
		log.Fatal(err)
	}
	driver, err := o2iblnd.New(stack, o2iblnd.Config{NID: lnet.MustParseNID("10.1.0.5@o2ib"), Listen: true})
	if err != nil {
		log.Fatal(err)
	}
	node, err := lnet.Open(lnet.Config{Drivers: []lnet.Driver{driver}})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
}
