package selftest_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/selftest"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

// Write to a Lustre node that has lnet_selftest loaded.
func ExampleRun() {
	driver, err := socklnd.New(socklnd.Config{NID: lnet.MustParseNID("10.0.0.1@tcp"), BulkConns: 4})
	if err != nil {
		log.Fatal(err)
	}
	node, err := lnet.Open(lnet.Config{Drivers: []lnet.Driver{driver}})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	result, err := selftest.Run(context.Background(), node, lnet.MustParseNID("10.0.0.2@tcp"),
		selftest.Options{Direction: selftest.Write, Duration: 5 * time.Second})
	fmt.Println(result.BytesPerSecond, result.Latency.P99, err)
}
