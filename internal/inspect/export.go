package inspect

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// WriteGraphviz draws the fabric for dot, with hosts at the bottom.
func WriteGraphviz(w io.Writer, f *fabric.Fabric) error {
	out := bufio.NewWriter(w)
	levels := Levels(f)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	fmt.Fprintln(out, "graph fabric {\n\tranksep=2")
	for i, n := range f.Present() {
		shape := "ellipse"
		if n.IsSwitch() {
			shape = "box"
		}
		fmt.Fprintf(out, "\t\"%v\" [label=\"%s\" shape=%s]\n", n.Info.NodeGUID, quote.Replace(f.Name(i)), shape)
	}
	for a, b := range Cables(f) {
		if levels[a.Node] < levels[b.Node] {
			a, b = b, a
		}
		fmt.Fprintf(out, "\t\"%v\" -- \"%v\" [taillabel=%d headlabel=%d]\n", f.Nodes[a.Node].Info.NodeGUID, f.Nodes[b.Node].Info.NodeGUID, a.Num, b.Num)
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}
