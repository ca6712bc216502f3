package inspect

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/hostlist"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A SlurmExport writes a topology.conf.
type SlurmExport struct {
	f        *fabric.Fabric
	levels   []int
	names    []string           // by switch
	switches []fabric.NodeIndex // from the leaves up
	hosts    map[string][]fabric.NodeIndex
	notes    []string
}

// NewSlurmExport covers the hosts in a list, or all of them if it is empty.
// Slurm refuses a file with a node that it does not know, such as a storage server.
func NewSlurmExport(f *fabric.Fabric, nodes string) (*SlurmExport, error) {
	listed, err := hostlist.Parse(nodes)
	if err != nil {
		return nil, err
	}
	e := &SlurmExport{f: f, names: slurmSwitchNames(f), hosts: map[string][]fabric.NodeIndex{}}
	for _, name := range listed {
		e.hosts[name] = nil
	}
	for i, n := range f.Present() {
		name, _, named := HostAndAdapter(f, i)
		switch _, wanted := e.hosts[name]; {
		case n.IsSwitch():
			e.switches = append(e.switches, i)
		case n.IsAggregator() || len(listed) > 0 && !wanted:
		case slurmName().MatchString(name) && (named || wanted && len(listed) > 0):
			e.hosts[name] = append(e.hosts[name], i)
		default:
			e.notes = append(e.notes, fmt.Sprintf("%v is left out: its name starts with no host name", n.Info.NodeGUID))
		}
	}
	for name, adapters := range e.hosts {
		if adapters == nil {
			e.notes = append(e.notes, fmt.Sprintf("%q is not in the fabric", name))
		}
		slices.SortFunc(adapters, func(a, b fabric.NodeIndex) int {
			return cmp.Or(resolve.Compare(f.Name(a), f.Name(b)), cmp.Compare(f.Nodes[a].Info.NodeGUID, f.Nodes[b].Info.NodeGUID))
		})
	}
	// Hosts that are left out make no leaf, or storage on the top switches would leave the tree without a top.
	e.levels = LevelsBy(f, func(r fabric.PortRef) fabric.PortRef {
		if peer := f.Port(r).Peer; f.Nodes[peer.Node].IsSwitch() || peer.Valid() && e.hosts[hostName(f, peer.Node)] != nil {
			return peer
		}
		return fabric.PortRef{}
	})
	slices.SortFunc(e.notes, resolve.Compare)
	slices.SortFunc(e.switches, func(a, b fabric.NodeIndex) int {
		return cmp.Or(cmp.Compare(e.levels[a], e.levels[b]), resolve.Compare(e.names[a], e.names[b]))
	})
	return e, nil
}

// WriteTree writes the file for Slurm's topology/tree plugin.
func (e *SlurmExport) WriteTree(w io.Writer) error {
	out, hosts := e.begin(w), e.hostsBySwitch(true)
	written := make([]bool, len(e.f.Nodes))
	for _, i := range e.switches {
		var children []string
		for _, p := range e.f.Nodes[i].Ports {
			if peer := p.Peer.Node; written[peer] && e.levels[peer] < e.levels[i] {
				children = append(children, e.names[peer])
			}
		}
		// Slurm gives a switch either nodes or switches.
		leaf := e.names[i]
		if hosts[i] != nil && children != nil {
			leaf += hostsSuffix
			children = append(children, leaf)
		}
		if hosts[i] != nil {
			fmt.Fprintf(out, "SwitchName=%s Nodes=%s\n", leaf, sortedList(hosts[i]))
		}
		if children != nil {
			fmt.Fprintf(out, "SwitchName=%s Switches=%s\n", e.names[i], sortedList(children))
		}
		written[i] = hosts[i] != nil || children != nil
	}
	return out.Flush()
}

// WriteBlocks writes the file for Slurm's topology/block plugin. A block is the
// hosts whose first adapters share a switch. Slurm joins blocks that are
// neighbours in the file, so those under the same switches come together.
func (e *SlurmExport) WriteBlocks(w io.Writer) error {
	out, hosts := e.begin(w), e.hostsBySwitch(false)
	lineage := make([][]int, len(e.f.Nodes)) // the places in e.switches of a switch's first parents, from the top down
	for place, i := range slices.Backward(e.switches) {
		for _, p := range e.f.Nodes[i].Ports {
			if above := lineage[p.Peer.Node]; e.levels[p.Peer.Node] > e.levels[i] && (lineage[i] == nil || slices.Compare(above, lineage[i]) < 0) {
				lineage[i] = above
			}
		}
		lineage[i] = append(slices.Clip(lineage[i]), place)
	}
	blocks := slices.SortedFunc(maps.Keys(hosts), func(a, b fabric.NodeIndex) int { return slices.Compare(lineage[a], lineage[b]) })
	smallest := len(e.hosts)
	for _, i := range blocks {
		fmt.Fprintf(out, "BlockName=%s Nodes=%s\n", e.names[i], sortedList(hosts[i]))
		smallest = min(smallest, len(hosts[i]))
	}
	var sizes []string
	for joined := 1; joined <= len(blocks); joined *= 2 {
		sizes = append(sizes, strconv.Itoa(joined*smallest))
	}
	if sizes != nil {
		fmt.Fprintf(out, "BlockSizes=%s\n", strings.Join(sizes, ","))
	}
	return out.Flush()
}

func (e *SlurmExport) begin(w io.Writer) *bufio.Writer {
	out := bufio.NewWriter(w)
	for _, note := range e.notes {
		fmt.Fprintln(out, "#", note)
	}
	return out
}

// hostsBySwitch lists each host at all of its switches, or at the first alone.
func (e *SlurmExport) hostsBySwitch(all bool) map[fabric.NodeIndex][]string {
	bySwitch := map[fabric.NodeIndex][]string{}
	for name, adapters := range e.hosts {
		placed := false
		for _, adapter := range adapters {
			for _, p := range e.f.Nodes[adapter].Ports {
				if sw := p.Peer.Node; e.f.Nodes[sw].IsSwitch() && (all || !placed) {
					bySwitch[sw], placed = append(bySwitch[sw], name), true
				}
			}
		}
	}
	return bySwitch
}

func sortedList(names []string) string {
	slices.SortFunc(names, resolve.Compare)
	return hostlist.Compress(slices.Compact(names))
}

const hostsSuffix = ".hosts"

var (
	slurmName = textfile.Pattern(`^[-\w.]{1,64}$`)
	unfitRun  = textfile.Pattern(`[^-\w.]+`)
	// madeUp matches the names that the export itself gives out.
	madeUp = textfile.Pattern(`^S-[0-9a-f]{16}$|\.hosts$`)
)

// slurmSwitchNames falls back on the GUID for a name that is shared, as factory descriptions are, or unfit.
func slurmSwitchNames(f *fabric.Fabric) []string {
	names, uses := make([]string, len(f.Nodes)), map[string]int{}
	for i := range f.Switches() {
		names[i] = unfitRun().ReplaceAllString(resolve.ShortName(f.Name(i)), "_")
		uses[names[i]]++
	}
	for i, n := range f.Switches() {
		if uses[names[i]] > 1 || !slurmName().MatchString(names[i]+hostsSuffix) || madeUp().MatchString(names[i]) {
			names[i] = fmt.Sprintf("S-%016x", uint64(n.Info.NodeGUID))
		}
	}
	return names
}
