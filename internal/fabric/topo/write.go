package topo

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// typeWords are how the format spells a type of node.
type typeWords struct {
	initial         byte
	header, setting string
}

func keywords(kind iba.NodeType) typeWords {
	switch kind {
	case iba.NodeSwitch:
		return typeWords{'S', "Switch", "switchguid"}
	case iba.NodeRouter:
		return typeWords{'R', "Rt", "rtguid"}
	}
	return typeWords{'H', "Ca", "caguid"}
}

// Write prints the nodes that are present in ibnetdiscover's format, which
// ibsim loads too. The origin comes first, since that is where both attach.
func Write(w io.Writer, f *fabric.Fabric) error {
	out := bufio.NewWriterSize(w, 64<<10)
	labels := make([]string, len(f.Nodes))
	for i, n := range f.Present() {
		// ibsim reserves # and @, and keeps 64 bytes.
		labels[i] = n.Label
		if n.Label == "" || len(n.Label) > 64 || strings.ContainsAny(n.Label, `#@"`) {
			labels[i] = guidLabel(n.Info.NodeType, n.Info.NodeGUID)
		}
	}
	if !f.Nodes[f.Origin.Node].Absent {
		writeNode(out, f, f.Origin.Node, labels)
	}
	for i := range f.Present() {
		if i != f.Origin.Node {
			writeNode(out, f, i, labels)
		}
	}
	return out.Flush()
}

func writeNode(out io.Writer, f *fabric.Fabric, i fabric.NodeIndex, labels []string) {
	n := f.Nodes[i]
	words := keywords(n.Info.NodeType)
	fmt.Fprintf(out, "vendid=%#x\ndevid=%#x\nsysimgguid=%#x\n%s=%#x",
		n.Info.VendorID, n.Info.DeviceID, uint64(n.Info.SystemImageGUID), words.setting, uint64(n.Info.NodeGUID))
	if n.IsSwitch() {
		fmt.Fprintf(out, "(%x)", uint64(n.Ports[0].GUID))
	}
	fmt.Fprintf(out, "\n%s\t%d \"%s\"\t\t# \"%s\"", words.header, n.Info.NumPorts, labels[i], blankOut(n.Description, ""))
	if n.IsSwitch() {
		port0 := "base"
		if n.Switch.EnhancedPort0 {
			port0 = "enhanced"
		}
		lid, lmc := addressOf(f, fabric.PortRef{Node: i})
		fmt.Fprintf(out, " %s port 0 lid %d lmc %d", port0, lid, lmc)
	}
	for num := range n.Ports {
		if n.Ports[num].Peer.Valid() {
			writePort(out, f, fabric.PortRef{Node: i, Num: uint8(num)}, labels)
		}
	}
	fmt.Fprint(out, "\n\n")
}

func writePort(out io.Writer, f *fabric.Fabric, port fabric.PortRef, labels []string) {
	p := f.Port(port)
	peer, isSwitch := f.Nodes[p.Peer.Node], f.Nodes[port.Node].IsSwitch()
	fmt.Fprintf(out, "\n[%d]", port.Num)
	if !isSwitch {
		fmt.Fprintf(out, "(%x) ", uint64(p.GUID))
	}
	fmt.Fprintf(out, "\t\"%s\"[%d]", labels[p.Peer.Node], p.Peer.Num)
	if !peer.IsSwitch() {
		fmt.Fprintf(out, "(%x) ", uint64(f.Port(p.Peer).GUID))
	}
	fmt.Fprint(out, "\t\t# ")
	if !isSwitch {
		lid, lmc := addressOf(f, port)
		fmt.Fprintf(out, "lid %d lmc %d ", lid, lmc)
	}
	// ibsim takes any = on a port's line for an option, even within quotes.
	peerLID, _ := addressOf(f, p.Peer)
	link := agree(rate{p.Width, p.Speed}, rate{})
	fmt.Fprintf(out, "\"%s\" lid %d %v%v", blankOut(peer.Description, "="), peerLID, link.width, link.speed)
}

// addressOf returns the LID that a port is assigned, or else the one that it holds.
func addressOf(f *fabric.Fabric, port fabric.PortRef) (lid uint16, lmc uint8) {
	if f.Nodes[port.Node].IsSwitch() {
		port.Num = 0
	}
	p := f.Port(port)
	if p.LID != 0 {
		return uint16(p.LID), p.LMC
	}
	return uint16(p.Info.LID), p.Info.LMC
}

// blankOut replaces unprintable characters, and those in also, with spaces.
func blankOut(text, also string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || strings.ContainsRune(also, r) {
			return ' '
		}
		return r
	}, text)
}
