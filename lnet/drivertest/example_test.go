package drivertest_test

import (
	"fmt"
	"math/rand/v2"

	"github.com/heddle-fabric/heddle/lnet/drivertest"
)

// A driver's own tests can cut a payload as the suite does.
func ExampleSplit() {
	pieces := drivertest.Split(rand.New(rand.NewPCG(1, 2)), []byte("the same bytes"))
	fmt.Println(string(pieces.AppendBytes(nil)))
	// Output: the same bytes
}
