package mad_test

import (
	"context"
	"fmt"
	"log"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/ibsim"
)

// Ask the device at the far end of the local port's cable who it is.
func Example() {
	port, err := ibsim.Open(ibsim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	mux := mad.NewMux(port)
	client := mad.NewClient(mux, mad.ClientOptions{}, iba.ClassDirectedSMP)
	go mux.Run(ctx)

	var smp iba.SMP
	smp.Address(iba.MethodGet, iba.AttrNodeInfo, 0, "\x01")
	reply, err := client.Call(ctx, mad.Request{To: mad.Address{LID: iba.PermissiveLID}, MAD: smp.Append(nil)})
	if err != nil {
		log.Fatal(err)
	}
	var node iba.NodeInfo
	if err := node.Decode(reply[iba.SMPDataOffset:]); err != nil {
		log.Fatal(err)
	}
	fmt.Println(node.NodeType, node.NodeGUID)
}
