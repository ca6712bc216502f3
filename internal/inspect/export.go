package inspect

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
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

// WriteSlurm writes a topology.conf for Slurm's topology/tree plugin.
func WriteSlurm(w io.Writer, f *fabric.Fabric) error {
	levels, names := Levels(f), slurmSwitchNames(f)
	var switches []fabric.NodeIndex
	for i := range f.Switches() {
		switches = append(switches, i)
	}
	slices.SortFunc(switches, func(a, b fabric.NodeIndex) int {
		return cmp.Or(cmp.Compare(levels[a], levels[b]), cmp.Compare(names[a], names[b]))
	})
	out := bufio.NewWriter(w)
	written := make([]bool, len(f.Nodes))
	for _, i := range switches {
		hosts, children := map[string]bool{}, map[string]bool{}
		for _, p := range f.Nodes[i].Ports {
			switch peer := p.Peer.Node; {
			case peer == 0 || f.Nodes[peer].IsAggregator():
			case written[peer] && levels[peer] < levels[i]:
				children[names[peer]] = true
			case f.Nodes[peer].IsSwitch():
			case isSlurmName(hostName(f, peer)):
				hosts[hostName(f, peer)] = true
			default:
				fmt.Fprintf(out, "# %v is left out: its name starts with no host name\n", f.Nodes[peer].Info.NodeGUID)
			}
		}
		// Slurm gives a switch either nodes or switches.
		leaf := names[i]
		if len(hosts) > 0 && len(children) > 0 {
			leaf += ".hosts"
			children[leaf] = true
		}
		if len(hosts) > 0 {
			fmt.Fprintf(out, "SwitchName=%s Nodes=%s\n", leaf, strings.Join(slices.Sorted(maps.Keys(hosts)), ","))
		}
		if len(children) > 0 {
			fmt.Fprintf(out, "SwitchName=%s Switches=%s\n", names[i], strings.Join(slices.Sorted(maps.Keys(children)), ","))
		}
		written[i] = len(hosts)+len(children) > 0
	}
	return out.Flush()
}

// slurmSwitchNames falls back on the GUID for a name that is shared, as factory descriptions are, or unfit.
func slurmSwitchNames(f *fabric.Fabric) []string {
	names, uses := make([]string, len(f.Nodes)), map[string]int{}
	for i := range f.Switches() {
		names[i] = f.Name(i)
		uses[names[i]]++
	}
	for i, n := range f.Switches() {
		if uses[names[i]] > 1 || !isSlurmName(names[i]) {
			names[i] = fmt.Sprintf("S-%016x", uint64(n.Info.NodeGUID))
		}
	}
	return names
}

func isSlurmName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	return name != "" && strings.Trim(name, allowed) == ""
}
