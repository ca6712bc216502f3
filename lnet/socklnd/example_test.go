package socklnd_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

// Ping a Lustre server. This takes root or CAP_NET_BIND_SERVICE.
func Example() {
	driver, err := socklnd.New(socklnd.Config{NID: lnet.MustParseNID("10.0.0.1@tcp"), PID: lnet.UserPID | lnet.PID(os.Getpid())})
	if err != nil {
		log.Fatal(err)
	}
	node, err := lnet.Open(lnet.Config{Drivers: []lnet.Driver{driver}})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	fmt.Println(node.Ping(context.Background(), lnet.MustParseNID("10.0.0.2@tcp")))
}
