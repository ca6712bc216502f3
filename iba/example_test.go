package iba_test

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
)

func ExamplePathRecord_Matches() {
	path := iba.PathRecord{SLID: 4, DLID: 9, Rate: 16, MTU: iba.MTU4096}
	var received iba.PathRecord
	if err := received.Decode(path.Append(nil)); err != nil {
		panic(err)
	}
	query := iba.PathRecord{DLID: 9}
	fmt.Println(received.Matches(&query, iba.PathRecordDLID), received.Rate, received.MTU)
	// Output: true 100 Gb/s 4096
}
