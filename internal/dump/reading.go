package dump

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
)

// A Reading is a fabric with what its devices held at one time. Its file is a
// topology file in which the rest is comments, so whatever loads those loads it.
type Reading struct {
	Taken     time.Time
	Fabric    *fabric.Fabric // with its LIDs and P_Key tables
	Master    fabric.PortRef // no port if there was none
	Routes    *fabric.Routes
	Multicast map[iba.LID]fabric.Exits
	// Counters gives zeros for a port that was not read.
	Counters func(fabric.PortRef) iba.CounterValues
}

const (
	readingMark  = "#:"
	readingTitle = readingMark + " heddle reading 1"
	// keysPerLine keeps lines within what ibsim reads.
	keysPerLine = 32
)

// ErrTooLarge says that a reading would be past the limit of a topology file.
var ErrTooLarge = fmt.Errorf("the tables would take more than the %d MiB that can be loaded", topo.MaxFileSize>>20)

// Fits reports whether the file could be loaded again.
func (r *Reading) Fits() bool {
	const perBlock, perPort = 2*iba.LFTBlockSize + 32, 400
	size := 0
	for i, n := range r.Fabric.Present() {
		size += len(n.Ports) * perPort
		if int(i) < len(r.Routes.LFT) {
			size += len(r.Routes.LFT[i]) / iba.LFTBlockSize * perBlock
		}
	}
	return size <= topo.MaxFileSize
}

// Write writes the file. It holds no M_Key.
func (r *Reading) Write(w io.Writer) error {
	out, f := bufio.NewWriterSize(w, 64<<10), r.Fabric
	fmt.Fprintf(out, "%s %s\n\n", readingTitle, r.Taken.UTC().Format(time.RFC3339))
	if err := topo.Write(out, f); err != nil {
		return err
	}
	line := func(word string, at fabric.PortRef) {
		fmt.Fprintf(out, "%s %s %v %d", readingMark, word, f.Nodes[at.Node].Info.NodeGUID, at.Num)
	}
	if f.Has(r.Master) {
		line("master", r.Master)
		fmt.Fprintln(out)
	}
	for i := range f.Present() {
		for at, p := range f.PortsOf(i) {
			r.writePort(out, at, p, line)
		}
		r.writeLFT(out, i)
	}
	for _, mlid := range slices.Sorted(maps.Keys(r.Multicast)) {
		for _, sw := range slices.Sorted(maps.Keys(r.Multicast[mlid])) {
			line("mft", fabric.PortRef{Node: sw})
			fmt.Fprintf(out, " %#x", uint16(mlid))
			for port := range r.Multicast[mlid][sw].All() {
				fmt.Fprint(out, " ", port)
			}
			fmt.Fprintln(out)
		}
	}
	fmt.Fprintln(out, readingMark, "end")
	return out.Flush()
}

func (r *Reading) writePort(out io.Writer, at fabric.PortRef, p *fabric.Port, line func(string, fabric.PortRef)) {
	if p.Tables != nil && (r.Fabric.IsEndPort(at) || p.Peer.Valid() && (p.Info.PartitionEnforcementInbound || p.Info.PartitionEnforcementOutbound)) {
		keys := p.Tables.PKeys
		for len(keys) > 0 && keys[len(keys)-1].Base() == 0 {
			keys = keys[:len(keys)-1]
		}
		for chunk := range slices.Chunk(keys, keysPerLine) {
			line("pkeys", at)
			for _, key := range chunk {
				fmt.Fprint(out, " ", key)
			}
			fmt.Fprintln(out)
		}
	}
	if counters := r.Counters(at); p.Peer.Valid() && counters != (iba.CounterValues{}) {
		line("counters", at)
		for c, value := range counters {
			if value != 0 {
				fmt.Fprintf(out, " %v=%d", iba.Counter(c), value)
			}
		}
		fmt.Fprintln(out)
	}
}

func (r *Reading) writeLFT(out io.Writer, sw fabric.NodeIndex) {
	if int(sw) >= len(r.Routes.LFT) {
		return
	}
	guid, first := r.Fabric.Nodes[sw].Info.NodeGUID.String(), 0
	for block := range slices.Chunk(r.Routes.LFT[sw], iba.LFTBlockSize) {
		if slices.ContainsFunc(block, func(exit uint8) bool { return exit != fabric.NoRoute }) {
			fmt.Fprintf(out, "%s lft %s 0 %d %x\n", readingMark, guid, first, block)
		}
		first += iba.LFTBlockSize
	}
}

// Saved returns the unicast tables in the form that other files give them.
func (r *Reading) Saved() *fabric.SavedRoutes {
	saved := &fabric.SavedRoutes{Tables: map[iba.GUID][]uint8{}, FirstLID: map[iba.GUID]iba.LID{}}
	for sw, n := range r.Fabric.Switches() {
		saved.Tables[n.Info.NodeGUID] = r.Routes.LFT[sw]
	}
	for _, p := range r.Fabric.EndPorts() {
		saved.FirstLID[p.GUID] = p.LID
	}
	return saved
}
