package rehearsal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// readCapture returns the MADs of a trace.
func readCapture(t *testing.T, path string) (mads [][]byte) {
	const fileHeader, recordHeader, beforeMAD = 24, 16, 16 + 28
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for rest := content[fileHeader:]; len(rest) > 0; {
		size := recordHeader + int(binary.LittleEndian.Uint32(rest[8:]))
		mads, rest = append(mads, rest[recordHeader+beforeMAD:][:iba.MADSize]), rest[size:]
	}
	return mads
}

func tshark(t *testing.T, args ...string) []string {
	out, err := exec.Command(testkit.Need(t, "tshark"), args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(strings.Lines(string(out)))
}

// numbers returns the values of a field, or of each element of an array.
func numbers(v reflect.Value) (all []uint64) {
	switch v.Kind() {
	case reflect.Array:
		for i := range v.Len() {
			all = append(all, numbers(v.Index(i))...)
		}
		return all
	case reflect.Bool:
		return map[bool][]uint64{true: {1}, false: {0}}[v.Bool()]
	}
	return []uint64{v.Uint()}
}

type decoder interface{ Decode([]byte) error }

// wiresharkNames are its attributes, with our layouts.
var wiresharkNames = map[iba.AttributeID]struct {
	name   string
	layout decoder
}{
	iba.AttrNodeDescription: {"nodedescription", new(iba.NodeDescription)}, iba.AttrNodeInfo: {"nodeinfo", new(iba.NodeInfo)},
	iba.AttrSwitchInfo: {"switchinfo", new(iba.SwitchInfo)}, iba.AttrPortInfo: {"portinfo", new(iba.PortInfo)},
	iba.AttrPKeyTable: {"p_keytable", new(iba.PKeyTable)}, iba.AttrSLtoVL: {"sltovlmappingtable", new(iba.SLtoVL)},
	iba.AttrVLArbitration: {"vlarbitrationtable", new(iba.VLArbitration)}, iba.AttrLFT: {"linearforwardingtable", new(iba.LinearForwardingTable)},
	iba.AttrMFT: {"multicastforwardingtable", new(iba.MulticastForwardingTable)}, iba.AttrSMInfo: {"sminfo", new(iba.SMInfo)},
	iba.AttrNotice: {"notice", new(iba.Notice)}, iba.AttrPathRecord: {"pathrecord", new(iba.PathRecord)}, iba.AttrMCMemberRecord: {"mcmemberrecord", new(iba.MCMemberRecord)},
}

// ourField returns what our layout has for one of Wireshark's fields, or nil if that is no number of ours.
func ourField(layout decoder, field string) (values []uint64) {
	each := func(all []uint64, step int, part func(uint64) uint64) []uint64 {
		for i := 0; i < len(all); i += step {
			values = append(values, part(all[i]))
		}
		return values
	}
	same, v := func(n uint64) uint64 { return n }, reflect.ValueOf(layout).Elem()
	switch field {
	case "port", "portmask":
		return numbers(v.Field(0))
	case "p_keybase":
		return each(numbers(v.Field(0)), 1, func(key uint64) uint64 { return key & 0x7fff })
	case "membershiptype":
		return each(numbers(v.Field(0)), 1, func(key uint64) uint64 { return key >> 15 })
	case "sltovlhighbits":
		return each(numbers(v.Field(0)), 2, same)
	case "sltovllowbits":
		return each(numbers(v.Field(0))[1:], 2, same)
	case "vl", "weight":
		for _, entry := range layout.(*iba.VLArbitration).Entries {
			values = append(values, map[string]uint64{"vl": uint64(entry.VL), "weight": uint64(entry.Weight)}[field])
		}
		return values
	}
	name := strings.ReplaceAll(field, "_", "")
	if ours, differs := map[string]string{
		"portphysicalstate": "physicalstate", "enhancedportzero": "enhancedport0", "optimizedsltovlmappingprogramming": "optimizedsltovl", "smstate": "state",
		"producertypevendorid": "producertype", "trapnumberdeviceid": "trapnumber", "noticetoggle": "toggle", "noticecount": "count",
	}[name]; differs {
		name = ours
	} else if _, isPort := layout.(*iba.PortInfo); isPort && name == "guid" {
		name = "gidprefix"
	}
	if found := v.FieldByNameFunc(func(ours string) bool { return strings.EqualFold(ours, name) }); found.IsValid() && found.Kind() != reflect.Array {
		return numbers(found)
	}
	return nil
}

func TestWiresharkReadsATraceAsWeDo(t *testing.T) {
	t.Parallel()
	const key = "\x11\x22\x33\x44\x55\x66\x77\x88"
	s, path := serve(t, "fattree2:4"), filepath.Join(t.TempDir(), "trace.pcap")
	options := testkit.WriteFile(t, "opensm.conf", fmt.Sprintf("qos TRUE\nm_key 0x%x\nsm_key 0x%[1]x\nsa_key 0x%[1]x\n", key))
	manager := s.StartManager(s.Exec(s.guid(s.first), testkit.Heddle(t), "sm", "-F", options, "--trace", path))
	manager.WaitFor("SUBNET UP")
	s.tool("sminfo -y 0x%x", key)
	for _, table := range []string{"-p", "-g", "PIR", "SMIR"} {
		s.tool("saquery --smkey 0x%x %s", key, table)
	}
	s.Exec(s.guid(s.last), "osmtest", "-f", "m", "-l", os.DevNull).Run()                  // for its joins, whatever it makes of our keys
	s.Exec(s.guid(s.last), "ibportstate", "-y", "0x5", "-D", "0,1", "4", "disable").Run() // a wrong key, for a trap
	s.Console("Unlink %q[3]", "leaf2")
	manager.WaitFor("routes are in order")
	manager.Stop()

	if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(key)) {
		t.Error("the trace holds a key")
	}
	if bad := tshark(t, "-r", path, "-Y", "_ws.malformed || _ws.expert.severity >= warning || !infiniband.mad"); len(bad) > 0 {
		t.Errorf("%d packets are malformed, such as %s", len(bad), bad[0])
	}
	var fields []string
	args := []string{"-r", path, "-T", "fields"}
	for _, line := range tshark(t, "-G", "fields") {
		words := strings.Split(line, "\t")
		for _, known := range wiresharkNames {
			if field, ok := strings.CutPrefix(words[2], "infiniband."+known.name+"."); ok && !strings.Contains(field, ".") && !slices.Contains(fields, words[2]) {
				fields, args = append(fields, words[2]), append(args, "-e", words[2])
			}
		}
	}
	mads, rows, compared := readCapture(t, path), tshark(t, args...), map[string]int{}
	if len(rows) != len(mads) {
		t.Fatalf("Wireshark has %d of %d packets", len(rows), len(mads))
	}
	for i, message := range mads {
		var h iba.SAHeader
		h.Decode(message)
		known, data := wiresharkNames[h.Attribute], message[iba.SMPDataOffset:]
		isSA := h.Class == iba.ClassSA // its lower attributes are records, with the numbers of SMPs
		if isSA {
			data = message[iba.SAHeaderSize:]
		}
		if known.layout == nil || h.Class == iba.ClassPerf || isSA && (h.RMPP.Segment > 1 || h.Attribute < iba.AttrPathRecord) || known.layout.Decode(data) != nil {
			continue
		}
		for column, text := range strings.Split(strings.TrimSuffix(rows[i], "\n"), "\t") {
			field, ok := strings.CutPrefix(fields[column], "infiniband."+known.name+".")
			if description, is := known.layout.(*iba.NodeDescription); ok && is && text == description.Text() {
				compared[known.name]++
			}
			if !ok || text == "" || ourField(known.layout, field) == nil {
				continue
			}
			var theirs []uint64
			for word := range strings.SplitSeq(strings.NewReplacer("True", "1", "False", "0").Replace(text), ",") {
				n, _ := strconv.ParseUint(word, 0, 64)
				theirs = append(theirs, n)
			}
			// It shows half of a multicast block, and every record of a table.
			ours := ourField(known.layout, field)
			if n := min(len(ours), len(theirs)); !slices.Equal(ours[:n], theirs[:n]) {
				t.Fatalf("packet %d has %s = %v for Wireshark, and %v for us", i+1, fields[column], theirs, ours)
			}
			compared[known.name]++
		}
	}
	if len(compared) != len(wiresharkNames) {
		t.Errorf("only these were compared: %v", slices.Sorted(maps.Keys(compared)))
	}
}
