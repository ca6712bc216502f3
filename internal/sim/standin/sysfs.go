package standin

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// adapterName is the one adapter that a program sees.
const adapterName = "sim0"

// A tree is the part of the file system that the stand-in replaces, by absolute path.
type tree map[string]entry

type entryKind uint8

const (
	attributeEntry entryKind = iota
	directoryEntry
	umadEntry
	issmEntry
)

type entry struct {
	kind entryKind
	text string // of an attribute
	port int    // of a device
}

// replaced reports whether a clean, absolute path lies in the tree's part of the file system.
func replaced(name string) bool {
	return strings.HasPrefix(name, abi.AdapterDir) || // with the classes whose names begin so
		name == abi.DeviceDir || strings.HasPrefix(name, abi.DeviceDir+"/")
}

func (t tree) add(name string, e entry) {
	t[name] = e
	if dir := path.Dir(name); replaced(dir) && t[dir].kind != directoryEntry {
		t.add(dir, entry{kind: directoryEntry})
	}
}

func (t tree) show(dir, name, format string, args ...any) {
	t.add(dir+"/"+name, entry{text: fmt.Sprintf(format, args...) + "\n"})
}

// newTree describes a host. One without ports has ib_umad and no adapter.
func newTree(ports []portStatus) tree {
	t := tree{abi.AdapterDir: {kind: directoryEntry}}
	t.show(abi.ClassDir, "abi_version", "%d", abi.Version)
	adapter := abi.AdapterDir + "/" + adapterName
	for i, p := range ports {
		if i == 0 {
			t.addAdapter(adapter, &p)
		}
		t.addPort(fmt.Sprintf("%s/ports/%d", adapter, p.Number), &p)
		for prefix, kind := range map[string]entryKind{"/umad": umadEntry, "/issm": issmEntry} {
			device := prefix + strconv.Itoa(i)
			t.add(abi.DeviceDir+device, entry{kind: kind, port: i})
			t.show(abi.ClassDir+device, "ibdev", adapterName)
			t.show(abi.ClassDir+device, "port", "%d", p.Number)
		}
	}
	return t
}

func (t tree) addAdapter(dir string, p *portStatus) {
	t.show(dir, "node_type", "%d: %v", p.Node.NodeType, p.Node.NodeType)
	t.show(dir, "node_guid", "%s", groups(uint64(p.Node.NodeGUID)))
	t.show(dir, "sys_image_guid", "%s", groups(uint64(p.Node.SystemImageGUID)))
	t.show(dir, "node_desc", "%s", p.Description)
	t.show(dir, "hca_type", "simulated")
	t.show(dir, "fw_ver", "")
	t.show(dir, "hw_rev", "0x%x", p.Node.Revision)
}

func (t tree) addPort(dir string, p *portStatus) {
	var info iba.PortInfo
	info.Decode(p.Info)
	t.show(dir, "lid", "0x%x", uint16(info.LID))
	t.show(dir, "lid_mask_count", "%d", info.LMC)
	t.show(dir, "sm_lid", "0x%x", uint16(info.MasterSMLID))
	t.show(dir, "sm_sl", "%d", info.MasterSMSL)
	t.show(dir, "cap_mask", "0x%08x", uint32(info.CapabilityMask))
	t.show(dir, "state", "%d: %s", info.PortState, strings.ToUpper(info.PortState.String()))
	t.show(dir, "phys_state", "%d: %v", info.PhysicalState, info.PhysicalState)
	t.show(dir, "link_layer", "InfiniBand")
	speed, lanes := max(p.Speed, iba.SDR), max(info.LinkWidthActive.Lanes(), 1)
	t.show(dir, "rate", "%g Gb/sec (%dX %v)", float64(lanes*speed.LaneMbps())/1000, lanes, speed)
	for i, key := range p.PKeys {
		t.show(dir, "pkeys/"+strconv.Itoa(i), "%v", key)
	}
	for i, guid := range p.GUIDs {
		t.show(dir, "gids/"+strconv.Itoa(i), "%s:%s", groups(info.GIDPrefix), groups(uint64(guid)))
	}
}

func groups(v uint64) string {
	return fmt.Sprintf("%04x:%04x:%04x:%04x", v>>48, uint16(v>>32), uint16(v>>16), uint16(v))
}
