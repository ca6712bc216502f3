package rehearsal

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// writes are what one manager's trace shows it to have set.
type writes struct {
	// final is the last value of each field, by place, attribute and field.
	final map[[3]string]string
	// order is, by place, the kinds of Set in the order of their first use.
	order map[string][]string
}

func (w *writes) add(place, kind, detail string, fields map[string]string) {
	if !slices.Contains(w.order[place], kind) {
		w.order[place] = append(w.order[place], kind)
	}
	for field, value := range fields {
		w.final[[3]string{place + detail, strings.Fields(kind)[0], field}] = value
	}
}

func fieldsOf(layout decoder, data []byte) map[string]string {
	layout.Decode(data)
	fields := map[string]string{}
	for field, value := range reflect.ValueOf(layout).Elem().Fields() {
		if field.IsExported() {
			fields[field.Name] = fmt.Sprint(value)
		}
	}
	return fields
}

// traceWrites brings a cold fabric up, and sorts the Sets by the port that they are for.
func traceWrites(t *testing.T, spec, options, cache string, manager ...string) writes {
	s, path := serve(t, spec), filepath.Join(t.TempDir(), "trace.pcap")
	cmd := s.Exec(s.guid(s.first), manager[0], append(manager[1:], "-F", testkit.WriteFile(t, "opensm.conf", options), "-o")...)
	cmd.Args = slices.Insert(cmd.Args, slices.Index(cmd.Args, "exec")+1, "--trace", path)
	cmd.Dir = cache
	if p := s.StartManager(cmd); p.Wait() != 0 {
		t.Fatal(p.Log())
	}
	w, asked := writes{map[[3]string]string{}, map[string][]string{}}, map[uint64]iba.SMP{}
	for _, message := range readCapture(t, path) {
		var smp iba.SMP
		smp.Decode(message)
		if smp.Class == iba.ClassDirectedSMP && smp.Method == iba.MethodSet {
			asked[smp.TID] = smp
		}
		set, answered := asked[smp.TID]
		if !answered || smp.Method != iba.MethodGetResp || smp.Outcome() != 0 {
			continue
		}
		at := s.first
		for _, exit := range set.InitialPath[1 : set.HopCount+1] {
			at = s.Port(fabric.PortRef{Node: at.Node, Num: exit}).Peer
		}
		kind, detail, fields := set.Attribute.SMName(), "", map[string]string{"block": fmt.Sprintf("%x", smp.Data)}
		num, asks := uint8(set.Modifier), false
		switch set.Attribute {
		case iba.AttrPortInfo:
			fields = fieldsOf(new(iba.PortInfo), smp.Data[:])
			delete(fields, "LocalPortNum")
			delete(fields, "ClientReregister")
			sent := fieldsOf(new(iba.PortInfo), set.Data[:])
			kind, asks = kind+" "+sent["PortState"], sent["ClientReregister"] == "true"
		case iba.AttrSwitchInfo:
			num, fields = 0, fieldsOf(new(iba.SwitchInfo), smp.Data[:])
			if fieldsOf(new(iba.SwitchInfo), set.Data[:])["LinearFDBTop"] == "0" {
				continue // it only clears PortStateChange
			}
			delete(fields, "PortStateChange")
		case iba.AttrPKeyTable:
			num, detail = uint8(set.Modifier>>16), fmt.Sprint(" block ", uint16(set.Modifier))
		case iba.AttrSLtoVL:
			detail = fmt.Sprint(" input ", set.Modifier>>8)
		case iba.AttrVLArbitration:
			detail = fmt.Sprint(" block ", set.Modifier>>16)
		default:
			num, detail = 0, fmt.Sprintf(" block %#x", set.Modifier)
		}
		if s.Nodes[at.Node].IsSwitch() {
			at.Num = num
		}
		place := s.role(at) + "/" + s.PortName(at)
		w.add(place, kind, detail, fields)
		if asks {
			w.add(place, "ClientReregister", "", nil)
		}
	}
	return w
}

func (s *site) role(at fabric.PortRef) string {
	switch {
	case at == s.first:
		return "own port"
	case !s.Nodes[at.Node].IsSwitch():
		return "host"
	case at.Num == 0:
		return "switch"
	}
	return "switch port"
}

// differences names each kind of difference once, with an example.
func differences(theirs, ours writes) map[string]string {
	found := map[string]string{}
	role := func(place string) string { return place[:strings.Index(place, "/")] }
	for _, key := range slices.Concat(slices.Collect(maps.Keys(theirs.final)), slices.Collect(maps.Keys(ours.final))) {
		a, b := theirs.final[key], ours.final[key]
		switch what := role(key[0]) + ": " + key[1]; {
		case a == "":
			found[what+" by heddle alone"] = key[0]
		case b == "":
			found[what+" by OpenSM alone"] = key[0]
		case a != b:
			found[what+"."+key[2]] = fmt.Sprintf("%s has %s from OpenSM, and %s", key[0], a, b)
		}
	}
	for place, a := range theirs.order {
		b := ours.order[place]
		for i, first := range a {
			if !slices.Contains(b, first) {
				found[role(place)+": "+first+" by OpenSM alone"] = place
			}
			for _, later := range a[i+1:] {
				if at := slices.Index(b, later); at >= 0 && at < slices.Index(b, first) {
					found[role(place)+": "+later+" before "+first] = place
				}
			}
		}
		for _, kind := range b {
			if !slices.Contains(a, kind) {
				found[role(place)+": "+kind+" by heddle alone"] = place
			}
		}
	}
	return found
}

func TestEachDifferenceFromOpenSMsSetsIsExplained(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(testkit.Root(t), "docs/bring-up.md"))
	if err != nil {
		t.Fatal(err)
	}
	partitions := testkit.WriteFile(t, "partitions.conf", "Default=0x7fff, ipoib : ALL=full;\nblue=0x10 : ALL_CAS=limited;\n")
	for spec, options := range map[string]string{
		"fattree2:4":   "routing_engine ftree\n",
		"random:5,3,2": "routing_engine updn\nqos TRUE\nlmc 1\npartition_config_file " + partitions + "\n",
	} {
		cache := t.TempDir() // so that heddle gives out the same LIDs
		theirs, ours := traceWrites(t, spec, options, cache, testkit.Need(t, "opensm")), traceWrites(t, spec, options, cache, testkit.Heddle(t), "sm")
		for kind, example := range differences(theirs, ours) {
			if !strings.Contains(string(manual), "`"+kind+"`") {
				t.Errorf("%s: the manual lacks `%s`: %s", spec, kind, example)
			}
		}
	}
}
