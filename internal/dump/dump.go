// Package dump writes OpenSM's dump files, for the tools and scripts that read
// them, and reads those that describe routes.
package dump

import (
	"bufio"
	"cmp"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/outfile"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Subnet is what the files describe.
type Subnet struct {
	Fabric *fabric.Fabric
	Routes *fabric.Routes
	Engine string     // the name of the one that runs; some have a file of their own
	Roots  []iba.GUID // as configured
	// Multicast yields a switch's groups, in order, with their ports. It may be nil.
	Multicast func(sw fabric.NodeIndex) iter.Seq2[iba.LID, []uint8]
}

// Write replaces the files in dir, each at once. It writes those that grow with
// switches times LIDs only if tables is set, as OpenSM does for log bit 0x40.
func Write(dir string, subnet Subnet, tables bool) error {
	d := newDumper(subnet)
	torus, isTorus := subnet.Routes.Lanes.(coordinates)
	for _, file := range []struct {
		name   string
		wanted bool
		write  func(*bufio.Writer)
	}{
		{"opensm-subnet.lst", true, d.links},
		{"opensm-ftree-ca-order.dump", subnet.Engine == "ftree", d.hostOrder},
		{"opensm-lfts.dump", tables, d.lfts},
		{"opensm-lid-matrix.dump", tables, d.lidMatrix},
		{"opensm.fdbs", tables, d.fdbs},
		{"opensm.mcfdbs", tables, d.mcfdbs},
		{"opensm-sl2vl.dump", tables && d.hasLaneTables(), d.laneTables},
		{"opensm-updn-roots.dump", tables && subnet.Engine == "updn", d.roots},
		{"opensm-torus.dump", tables && isTorus, func(w *bufio.Writer) { d.torus(w, torus) }},
	} {
		if !file.wanted {
			continue
		}
		if err := replace(filepath.Join(dir, file.name), file.write); err != nil {
			return fmt.Errorf("writing %s: %w", file.name, err)
		}
	}
	return nil
}

func replace(path string, write func(*bufio.Writer)) error {
	return outfile.Replace(path, 0o644, func(file *os.File) error {
		w := bufio.NewWriterSize(file, 256<<10)
		write(w)
		return w.Flush()
	})
}

type dumper struct {
	Subnet
	nodes, switches []fabric.NodeIndex // in GUID order
	place           []int              // of each node in switches, or -1
	hops            [][]uint8          // between switches; nil until needed
}

func newDumper(subnet Subnet) *dumper {
	f := subnet.Fabric
	d := &dumper{Subnet: subnet, place: slices.Repeat([]int{-1}, len(f.Nodes))}
	for i := range f.Present() {
		d.nodes = append(d.nodes, i)
	}
	slices.SortFunc(d.nodes, func(a, b fabric.NodeIndex) int { return cmp.Compare(d.guid(a), d.guid(b)) })
	for _, i := range d.nodes {
		if f.Nodes[i].IsSwitch() {
			d.place[i], d.switches = len(d.switches), append(d.switches, i)
		}
	}
	return d
}

func (d *dumper) guid(i fabric.NodeIndex) iba.GUID { return d.Fabric.Nodes[i].Info.NodeGUID }

// description is a node's own text, without what would end it early in any of the files.
func (d *dumper) description(i fabric.NodeIndex) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`{}'"`, r) {
			return ' '
		}
		return r
	}, textfile.Printable(d.Fabric.Nodes[i].Description))
}

func (d *dumper) typeName(i fabric.NodeIndex) string {
	switch d.Fabric.Nodes[i].Info.NodeType {
	case iba.NodeSwitch:
		return "Switch"
	case iba.NodeRouter:
		return "Router"
	}
	return "Channel Adapter"
}

// distances returns each switch's hops from the nearest of some switches, or noHops.
func (d *dumper) distances(neighbours [][]int, from ...int) []uint8 {
	hops := slices.Repeat([]uint8{noHops}, len(d.switches))
	for _, s := range from {
		hops[s] = 0
	}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		for _, next := range neighbours[queue[0]] {
			if via := int(hops[queue[0]]) + 1; via < int(hops[next]) {
				hops[next], queue = uint8(via), append(queue, next)
			}
		}
	}
	return hops
}

// neighbours lists the switches that are cabled to each switch.
func (d *dumper) neighbours() [][]int {
	lists := make([][]int, len(d.switches))
	for s, i := range d.switches {
		for num := range d.Fabric.Nodes[i].Ports {
			if peer := d.place[d.Fabric.Nodes[i].Ports[num].Peer.Node]; peer >= 0 {
				lists[s] = append(lists[s], peer)
			}
		}
	}
	return lists
}
