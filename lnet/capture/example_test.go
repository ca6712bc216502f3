package capture_test

import (
	"fmt"
	"os"

	"github.com/heddle-fabric/heddle/lnet/capture"
)

func ExampleDecode() {
	totals, err := capture.Decode(os.Stdin, capture.Options{}, func(r *capture.Record) {
		fmt.Println(r.From, r.To, r.Summary)
	})
	fmt.Println(totals.Unexplained, err)
}
