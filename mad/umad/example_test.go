package umad_test

import (
	"context"
	"fmt"
	"log"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad"
)

// Ask the node at the far end of the cable for its name.
func ExampleOpen() {
	port, err := umad.Open(context.Background(), umad.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer port.Close()

	smp := iba.SMP{
		Header: iba.Header{
			BaseVersion: iba.BaseVersion, Class: iba.ClassDirectedSMP, ClassVersion: iba.SMPVersion,
			Method: iba.MethodGet, Attribute: iba.AttrNodeDescription, HopCount: 1, TID: 1,
		},
		DrSLID: iba.PermissiveLID, DrDLID: iba.PermissiveLID, InitialPath: [64]byte{1: 1},
	}
	wire, _ := port.Transports()
	wire.Send([]mad.Packet{{Address: mad.Address{LID: iba.PermissiveLID}, Data: smp.Append(nil)}})
	if replies, err := wire.Recv(); err == nil && smp.Decode(replies[0].Data) == nil {
		fmt.Printf("%q\n", (&iba.NodeDescription{Bytes: smp.Data}).Text())
	}
}
