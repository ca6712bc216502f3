package wire_test

import (
	"fmt"

	"github.com/heddle-fabric/heddle/lnet/wire"
)

type greeting struct {
	Count uint16
	Name  string
}

func (g *greeting) Layout(c *wire.Codec) {
	c.Magic(0x01020304)
	wire.U16(c, "count", &g.Count)
	c.Text("name", 4, &g.Name)
}

func Example() {
	out := wire.Encoder(nil)
	out.BigEndian = true
	(&greeting{7, "hi"}).Layout(&out)
	fmt.Printf("%x\n", out.Bytes())

	in := wire.Explainer(out.Bytes())
	new(greeting).Layout(&in)
	fmt.Println(in.Fields, in.Err())

	short := wire.Decoder(out.Bytes()[:5])
	new(greeting).Layout(&short)
	fmt.Println(short.Err())
	// Output:
	// 01020304000768690000
	// [{0 4 magic 0x1020304} {4 2 count 7} {6 4 name "hi"}] <nil>
	// cut short
}
