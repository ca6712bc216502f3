package dump

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A virtualTable is one table of the list of virtual ports.
type virtualTable struct {
	name, header string
	rows         bytes.Buffer
	count        int
}

func (t *virtualTable) add(format string, args ...any) {
	fmt.Fprintf(&t.rows, format+"\n", args...)
	t.count++
}

// WriteVirtual replaces the list of virtual ports, in the layout of NVIDIA's manager. It writes nothing, and is false, if no port has the feature on and always is unset.
func WriteVirtual(path string, f *fabric.Fabric, now time.Time, always bool) (written bool, err error) {
	ports := &virtualTable{name: "PORTS", header: "PortGUID, LID, IndexCap, IndexTop"}
	nodes := &virtualTable{name: "VNODES", header: "VNodeGUID, NumPorts, VNodeDesc"}
	virtual := &virtualTable{name: "VPORTS", header: "PortGUID, Index, VPortGUID, VNodeGUID, VPortNum, State, IsLidRequired, VPortLidIndex, VPortLid, ActiveLid"}
	listed := map[iba.GUID]bool{}
	for r, p := range f.Hosts() {
		if p.Guests == nil || !p.Guests.Virtualization.Enabled {
			continue
		}
		ports.add("%v, %d, %d, %d", p.GUID, p.LID, p.Guests.Virtualization.Capacity, p.Guests.Virtualization.Top)
		for _, v := range p.Guests.Virtual {
			if !listed[v.Node.NodeGUID] {
				listed[v.Node.NodeGUID] = true
				nodes.add(`%v, %d, "%s"`, v.Node.NodeGUID, v.Node.NumPorts, strings.NewReplacer(`"`, "'", ",", ";").Replace(textfile.Printable(v.Description)))
			}
			virtual.add("%v, %d, %v, %v, %d, %d, %d, %d, %d, %d", p.GUID, v.Index, v.Info.PortGUID, v.Node.NodeGUID, v.Node.LocalPortNum, uint8(v.Info.State),
				map[bool]int{true: 1}[v.Info.NeedsLID], v.Info.LIDIndex, v.Info.LID, f.LIDOf(fabric.Endpoint{PortRef: r, VPort: v.Index}))
		}
	}
	if ports.count == 0 && !always {
		return false, nil
	}
	return true, replace(path, func(w *bufio.Writer) { writeTables(w, now, ports, nodes, virtual) })
}

// writeTables puts an index first, whose numbers have a fixed width so that its own size is known.
func writeTables(w *bufio.Writer, now time.Time, tables ...*virtualTable) {
	const (
		indexHead = "START_INDEX_TABLE\nName, Offset, Size, Line, Rows\n"
		indexRow  = "%-11s, %11d, %11d, %11d, %11d\n"
		indexEnd  = "END_INDEX_TABLE\n\n"
	)
	title := fmt.Sprintf("# VIRTUALIZATION_SMDB, 1.4, %s\n\n", now.Format(time.DateTime))
	w.WriteString(title + indexHead)
	offset := len(title+indexHead+indexEnd) + len(tables)*len(fmt.Sprintf(indexRow, "", 0, 0, 0, 0))
	line := strings.Count(title+indexHead+indexEnd, "\n") + len(tables) + 1
	var body bytes.Buffer
	for _, t := range tables {
		start := body.Len()
		fmt.Fprintf(&body, "START_%s\n%s\n%sEND_%[1]s\n\n", t.name, t.header, t.rows.Bytes())
		fmt.Fprintf(w, indexRow, t.name, offset+start, body.Len()-start, line, t.count)
		line += t.count + 4
	}
	w.WriteString(indexEnd)
	w.Write(body.Bytes())
}
