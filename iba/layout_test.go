package iba_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
)

type layout interface {
	Decode([]byte) error
	Append([]byte) []byte
	fmt.Stringer
}

func layouts() []layout {
	return []layout{
		new(iba.Header), new(iba.SMP), new(iba.RMPPHeader), new(iba.SAHeader), new(iba.PerfHeader), new(iba.Vendor2Header),
		new(iba.ClassPortInfo), new(iba.NodeDescription), new(iba.NodeInfo), new(iba.SwitchInfo), new(iba.SMInfo),
		new(iba.PortInfo), new(iba.MellanoxPortInfo), new(iba.LinearForwardingTable), new(iba.MulticastForwardingTable),
		new(iba.PKeyTable), new(iba.GUIDInfo), new(iba.SLtoVL), new(iba.VLArbitration), new(iba.VLWeight),
		new(iba.Notice), new(iba.GIDDetails), new(iba.LinkStateDetails), new(iba.PortDetails), new(iba.LocalChangeDetails),
		new(iba.BadMKeyDetails), new(iba.BadKeyDetails),
		new(iba.PortCounters), new(iba.PortCountersExtended), new(iba.PortSamplesControl), new(iba.PortSamplesResult),
		new(iba.PortExtendedSpeedsCounters), new(iba.PortInfoExtended), new(iba.NVIDIAHeader), new(iba.GeneralInfo),
		new(iba.AccessRegister), new(iba.PDDR), new(iba.ModuleInfo), new(iba.LinkDownInfo), new(iba.PPCNT), new(iba.BER),
		new(iba.PhyStatistics), new(iba.MSGI), new(iba.MTCAP), new(iba.MTMP), new(iba.MFCR), new(iba.MFSM), new(iba.FORE),
		new(iba.NodeRecord), new(iba.PortInfoRecord), new(iba.SLtoVLRecord), new(iba.SwitchInfoRecord), new(iba.LFTRecord),
		new(iba.MFTRecord), new(iba.SMInfoRecord), new(iba.LinkRecord), new(iba.GUIDInfoRecord), new(iba.PKeyTableRecord),
		new(iba.VLArbitrationRecord), new(iba.PathRecord), new(iba.MultiPathRecord), new(iba.MCMemberRecord),
		new(iba.SMPCapabilities), new(iba.AdaptiveRoutingInfo), new(iba.PrivateLFTInfo), new(iba.ExtendedNodeInfo), new(iba.HierarchyInfo), new(iba.ExtendedPortInfo), new(iba.SwitchCongestion),
		new(iba.CongestionInfo), new(iba.CongestionKeyInfo), new(iba.CongestionDelay), new(iba.SwitchCongestionSetting),
		new(iba.CACongestionSetting), new(iba.CACongestionEntry), new(iba.CongestionControlTable),
		new(iba.VirtualizationInfo), new(iba.VPortState), new(iba.VPortInfo), new(iba.VNodeInfo),
		new(iba.ServiceRecord), new(iba.InformInfo), new(iba.InformInfoRecord),
	}
}

func nameOf(l layout) string { return reflect.TypeOf(l).Elem().Name() }

func blank(l layout) layout { return reflect.New(reflect.TypeOf(l).Elem()).Interface().(layout) }

func TestEveryLayoutIsTested(t *testing.T) {
	files, _ := filepath.Glob("*_gen.go")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range regexp.MustCompile(`func \(x \*(\w+)\) Decode`).FindAllStringSubmatch(string(text), -1) {
			if !slices.ContainsFunc(layouts(), func(l layout) bool { return nameOf(l) == m[1] }) {
				t.Errorf("add %s to layouts()", m[1])
			}
		}
	}
}

func TestCodecsDoNotAllocate(t *testing.T) {
	wire, room := bytes.Repeat([]byte{0xa5}, iba.MADSize), make([]byte, 0, iba.MADSize)
	for _, l := range layouts() {
		if allocations := testing.AllocsPerRun(10, func() { l.Decode(wire); l.Append(room) }); allocations != 0 {
			t.Errorf("%s: %v allocations", nameOf(l), allocations)
		}
	}
}

// FuzzDecode checks that a layout keeps every bit that is not reserved, in its place, and no other.
func FuzzDecode(f *testing.F) {
	random := rand.NewChaCha8([32]byte{})
	for size := range iba.MADSize + 2 {
		wire := make([]byte, size)
		random.Read(wire)
		f.Add(wire)
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		for _, l := range layouts() {
			l.Decode(bytes.Repeat([]byte{0xff}, iba.MADSize))
			want := l.Append(nil)
			err := l.Decode(wire)
			if short := len(wire) < len(want); short != errors.Is(err, iba.ErrShort) {
				t.Fatalf("%s: %d bytes gave %v", nameOf(l), len(wire), err)
			} else if short {
				continue
			}
			for i := range want {
				want[i] &= wire[i]
			}
			dirty := bytes.Repeat([]byte{0xff}, 2*iba.MADSize)
			if got := l.Append(dirty[:1])[1:]; !bytes.Equal(got, want) || l.String() == "" {
				t.Fatalf("%s: %x became %x, want %x", nameOf(l), wire, got, want)
			}
		}
	})
}

func TestCountersKeepTheirNames(t *testing.T) {
	for c := range iba.NumCounters {
		var values iba.CounterValues
		values[c] = 1 << 40
		var narrow iba.PortCounters
		var wide iba.PortCountersExtended
		narrow.SetValues(values)
		wide.SetValues(values)
		narrow.Select(c)
		wide.Select(c)
		if got := reflect.ValueOf(wide).FieldByName(c.String()).Uint(); got != values[c] || wide.Values() != values {
			t.Errorf("extended %v is %d", c, got)
		}
		values[c] = c.NarrowLimit()
		if field := reflect.ValueOf(narrow).FieldByName(c.String()); narrow.Values() != values || field.IsValid() && field.Uint() != values[c] {
			t.Errorf("%v did not stick at %d: %v", c, values[c], narrow)
		}
		for other := range iba.NumCounters {
			if wide.Selects(other) != (other == c) || narrow.Selects(other) != (other == c && c.NarrowLimit() != 0) {
				t.Errorf("selecting %v is confused with %v", c, other)
			}
		}
	}
}

func TestRatesCompareByValue(t *testing.T) {
	for _, c := range []struct {
		width iba.Width
		speed iba.Speed
		code  iba.Rate
	}{
		{iba.Width1x, iba.SDR, 2}, {iba.Width4x, iba.SDR, 3}, {iba.Width12x, iba.SDR, 4}, {iba.Width1x, iba.DDR, 5},
		{iba.Width4x, iba.QDR, 7}, {iba.Width4x, iba.FDR, 12}, {iba.Width2x, iba.FDR, 19}, {iba.Width4x, iba.EDR, 16},
		{iba.Width4x, iba.HDR, 17}, {iba.Width4x, iba.NDR, 21}, {iba.Width4x, iba.XDR, 23}, {iba.Width12x, iba.NDR, 24},
	} {
		if got := iba.RateAtMost(c.width.Lanes()*c.speed.LaneMbps(), iba.MaxRate); got != c.code {
			t.Errorf("%v%v has rate code %d, want %d", c.width, c.speed, got, c.code)
		}
	}
}
