package partition

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// star is a switch with hosts whose port GUIDs are 1, 2 and so on. The manager is on the first.
func star(hosts int, hostRoom, switchRoom uint16) *fabric.Fabric {
	f := fabric.New()
	sw := f.Add(iba.NodeInfo{NodeType: iba.NodeSwitch, NumPorts: uint8(hosts), NodeGUID: 0x1000, PortGUID: 0x1000, PartitionCap: 64})
	f.Edit(sw).Switch.PartitionEnforcementCap = switchRoom
	for i := 1; i <= hosts; i++ {
		port := fabric.PortRef{Node: f.Add(iba.NodeInfo{NodeType: iba.NodeCA, NumPorts: 1, NodeGUID: iba.GUID(0x100 + i), PartitionCap: hostRoom}), Num: 1}
		f.SetGUID(port, iba.GUID(i))
		f.Link(port, fabric.PortRef{Node: sw, Num: uint8(i)})
	}
	f.Origin = f.ByPortGUID(1)
	return f
}

func parse(t testing.TB, text string, opts Options) *Policy {
	t.Helper()
	file, err := textfile.Decode("p.conf", strings.NewReader(text), textfile.DefaultLimit)
	if err != nil {
		t.Fatal(err)
	}
	policy, err := Parse(file, opts, nil)
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func tableOf(plan *Plan, port fabric.PortRef, size int, past ...iba.PKey) []iba.PKey {
	table := make([]iba.PKey, size)
	plan.Table(table, fabric.Endpoint{PortRef: port}, past)
	return table[:used(table)]
}

func TestTables(t *testing.T) {
	for _, c := range []struct {
		name, text string
		both       bool
		want       map[iba.GUID][]iba.PKey
	}{
		{"without a default rule", "a=1: 2=full, 3;", false,
			map[iba.GUID][]iba.PKey{1: {0xffff}, 2: {0x7fff, 0x8001}, 3: {0x7fff, 0x0001}, 0x1000: {0x7fff}}},
		{"the manager stays full", "Default=0x7fff: ALL=limited;", false, map[iba.GUID][]iba.PKey{1: {0xffff}, 2: {0x7fff}}},
		{"the last word holds", "a=0x8005, defmember=full: 2, ALL_CAS=limi, 3; b=5: ALL_SWITCHES=full, SELF=full;", false,
			map[iba.GUID][]iba.PKey{1: {0xffff, 0x8005}, 2: {0x7fff, 0x0005}, 3: {0x7fff, 0x8005}, 0x1000: {0x7fff, 0x8005}}},
		{"both needs the option", "a=1: 2=both;", false, map[iba.GUID][]iba.PKey{2: {0x7fff, 0x8001}}},
		{"both", "a=1: 2=both;", true, map[iba.GUID][]iba.PKey{2: {0x7fff, 0x0001, 0x8001}}},
		{"indx0", "a=1: 2, 3; b=2, indx0: 2=full, 3; b=2: 3;", false, map[iba.GUID][]iba.PKey{2: {0x8002, 0x0001, 0x7fff}, 3: {0x7fff, 0x0001, 0x0002}}},
		{"generated keys", "x=1: NONE; a: 2; b,ipoib: 3; a: 3; 0x10: 2, ALL_VCAS, ALL_ROUTERS;", false, map[iba.GUID][]iba.PKey{2: {0x7fff, 2, 0x10}, 3: {0x7fff, 2, 3}}},
		{"as people save it", "\ufeff# title\r\n\r\nMy Name = 0XA , IPoIB, rate=3 mtu=4 :\r\n\t0X2 = full # note\r\n\tall_switches,\r\n;", false,
			map[iba.GUID][]iba.PKey{2: {0x7fff, 0x800a}, 3: {0x7fff}, 0x1000: {0x7fff, 0x000a}}},
	} {
		f := star(3, 64, 64)
		plan := Resolve(f, parse(t, c.text, Options{AllowBoth: c.both}), nil)
		for guid, want := range c.want {
			if got := tableOf(plan, f.ByPortGUID(guid), 64); !slices.Equal(got, want) {
				t.Errorf("%s: port %v has %v, want %v", c.name, guid, got, want)
			}
		}
	}
}

func TestErrorsNameThePlaceAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":                               "p.conf:1:1: the file defines no partition",
		"a=1: 2=ful;":                               `p.conf:1:8: unknown membership "ful"`,
		"a=1: 2=;":                                  `p.conf:1:8: unknown membership ""`,
		"a=1: 2=FULL;":                              `p.conf:1:8: membership "FULL" is ambiguous`,
		"a=1, defmember=all: 2;":                    `p.conf:1:16: unknown membership "all"`,
		"a=1: 2;\nb=2: 0x12":                        `p.conf:2:1: partition "b" has no closing ";"`,
		"a=1: 2\nb=2: 3;":                           `p.conf:2:1: unknown member "b"`,
		"a=1: 2 3;":                                 `p.conf:1:8: expected "," or ";" after a member, found "3"`,
		"a=0x10000: 2;":                             "p.conf:1:3: P_Key: 0x10000 is not between 0x0 and 0xffff",
		"a=1: 0x2g;":                                `p.conf:1:6: port GUID: "0x2g" is not a number`,
		"a=1: 0;":                                   "p.conf:1:6: port GUID: 0 is not between",
		"a=1, ipiob: 2;":                            `p.conf:1:6: unknown flag "ipiob"`,
		"a=1, mtu=4096: 2;":                         `p.conf:1:10: mtu takes a code, not "4096": write mtu=5`,
		"a=1, mtu=2K: 2;":                           `p.conf:1:10: mtu takes a code, not "2K": write mtu=4`,
		"a=1, mtu=4092: 2;":                         `p.conf:1:10: mtu takes a code, not "4092": write mtu=5`,
		"a=1, mtu=9000: 2;":                         "p.conf:1:10: mtu: 9000 is not between 1 and 5",
		"a=1, rate=56: 2;":                          `p.conf:1:11: rate takes a code, not "56": write rate=12`,
		"a=1, rate=2.5Gb/s: 2;":                     `p.conf:1:11: rate takes a code, not "2.5Gb/s": write rate=2`,
		"a=1, rate=HDR: 2;":                         `p.conf:1:11: rate takes a code, not "HDR": write rate=17`,
		"Our partitions\na=1: 2;":                   `p.conf:1:15: expected "," and a flag, or ":"`,
		"a: 2;\nb=1: 3;":                            `p.conf:2:1: P_Key 0x0001 was generated for partition "a"`,
		"a=1:\n mgid=fe80::1\n;":                    `p.conf:2:7: "fe80::1" is not a multicast GID`,
		"a=1:\n mgid=ff12:401b:8002::1\n;":          "p.conf:2:7: the IP group has P_Key 0x8002",
		"a=1:\n mgid=ff12:401b::1,mtu=5\n;":         "p.conf:2:7: an IP group must have its partition's rate=3 and mtu=4",
		"a=1: mgid=ff12::1;\nb=2: mgid=ff12::1;":    `p.conf:2:11: group ff12::1 is already in partition "a"`,
		"a=1:" + strings.Repeat("ALL,", 9000) + ";": "more than the limit of 8192",
	} {
		_, err := Parse(textfile.File{Name: "p.conf", Text: text}, Options{}, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestGroups(t *testing.T) {
	const text = "a=5, ipoib, mtu=5, rate=7, sl=2, scope=2, scope=5, TClass=9:\n mgid=ff12:401b::ffff:ffff,Q_Key=7\n ALL;\n" +
		"a=5, sl=2:\n mgid=ff12:601b::1\n mgid=ff10::7, sl=1, Q_Key=0xbeef, FlowLabel=3, scope=8;"
	gid := func(text string) (g iba.GID) {
		if err := g.UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
		return g
	}
	want := []Group{
		{MGID: gid("ff12:401b:8005::ffff:ffff"), PKey: 0x8005, QKey: 0xb1b, MTU: 5, Rate: 7, SL: 2, TClass: 9, Scope: 2},
		{MGID: gid("ff15:401b:8005::ffff:ffff"), PKey: 0x8005, QKey: 0xb1b, MTU: 5, Rate: 7, SL: 2, TClass: 9, Scope: 5, HopLimit: 255},
		{MGID: gid("ff12:601b:8005::1"), PKey: 0x8005, QKey: 0xb1b, MTU: 4, Rate: 3, SL: 2, Scope: 2},
		{MGID: gid("ff18::7"), PKey: 0x8005, QKey: 0xbeef, MTU: 4, Rate: 3, SL: 1, FlowLabel: 3, Scope: 8, HopLimit: 255},
	}
	if diff := cmp.Diff(want, parse(t, text, Options{QoS: true}).Named("a").Groups); diff != "" {
		t.Error(diff)
	}
	if part := parse(t, text, Options{}).Named("a"); part.SL != 0 || part.Groups[0].SL != 0 {
		t.Errorf("without QoS the partition has SL %d, and its broadcast group %d", part.SL, part.Groups[0].SL)
	}
}

func TestIsolates(t *testing.T) {
	for text, want := range map[string]bool{
		OpenStatement:                          false,
		"Default=0x7fff: 2=limited, ALL=full;": false,
		"Default=0x7fff: ALL=full, 2=limited;": true,
		"Default=0x7fff: ALL_CAS=full;":        true,
		OpenStatement + "a=1: 2;":              true,
	} {
		if got := parse(t, text, Options{}).Isolates(); got != want {
			t.Errorf("%s: isolates is %v", text, got)
		}
	}
}

func TestGeneratedKeysSurviveAReload(t *testing.T) {
	old := parse(t, "a: 2; b: 3;", Options{})
	policy, err := Parse(textfile.File{Text: "c: 2; b: 3;"}, Options{}, old)
	if err != nil {
		t.Fatal(err)
	}
	if b, c := policy.Named("b").Key, policy.Named("c").Key; b != 2 || c != 3 {
		t.Errorf("b has key %v and c %v; want b's old 2, and for c the unused 3", b, c)
	}
}

func TestSlotsAreKept(t *testing.T) {
	f := star(2, 64, 64)
	host := f.ByPortGUID(2)
	var past []iba.PKey
	for _, step := range []struct {
		text string
		size int
		want []iba.PKey
	}{
		{"c=3: 2; e=5: 2;", 4, []iba.PKey{0x7fff, 3, 5}},
		{"c=3: 2=full;", 4, []iba.PKey{0x7fff, 0x8003}},
		{"a=1: 2; c=3: 2;", 4, []iba.PKey{0x7fff, 3, 0, 1}}, // a queue pair of e may still name slot 2
		{"a=1: 2; c=3: 2; e=5: 2;", 4, []iba.PKey{0x7fff, 3, 5, 1}},
		{"a=1: 2; b=2: 2; e=5: 2;", 4, []iba.PKey{0x7fff, 2, 5, 1}},
	} {
		got := tableOf(Resolve(f, parse(t, step.text, Options{}), nil), host, step.size, past...)
		if !slices.Equal(got, step.want) {
			t.Fatalf("%s: got %v, want %v", step.text, got, step.want)
		}
		past = Remember(past, got)
	}
	if got := tableOf(Resolve(f, parse(t, "e=5: 2;", Options{Repack: true}), nil), host, 4, past...); !slices.Equal(got, []iba.PKey{0x7fff, 5}) {
		t.Errorf("repacked: %v", got)
	}
}

func TestSmallTablesNarrowAndAreReported(t *testing.T) {
	const text = "a=1: 2; b=2: 2; c=3: 2; d=4, indx0: 2;"
	f := star(2, 64, 3)
	host := f.ByPortGUID(2)
	f.EditPort(host).Tables = &fabric.PortTables{PKeys: []iba.PKey{0x7fff, 3}}
	plan, guard := Resolve(f, parse(t, text, Options{EnforceIn: true}), nil), f.PortName(f.Port(host).Peer)
	if diff := cmp.Diff([]Overflow{{fabric.Endpoint{PortRef: host}, 3, []iba.PKey{1, 2}, guard}}, slices.Collect(plan.Overflows())); diff != "" {
		t.Error(diff)
	}
	for overflow := range plan.Overflows() {
		if said := overflow.String(); !strings.Contains(said, guard+", has room for 3 keys of 5") || !strings.Contains(said, "part_enforce off") {
			t.Errorf("a small table in the switch: %s", said)
		}
	}
	own := slices.Collect(Resolve(star(2, 3, 64), parse(t, text, Options{EnforceIn: true}), nil).Overflows())
	if len(own) != 1 || !strings.HasPrefix(own[0].String(), "its P_Key table has room for 3 keys of 5") {
		t.Errorf("a small table in the host: %v", own)
	}
	if plan.Membership(host, 1) != None || plan.Membership(host, 3) != Limited {
		t.Errorf("the port has %v", plan.Keys(host))
	}
	if got := slices.Collect(Resolve(f, parse(t, text, Options{}), nil).Overflows()); len(got) > 0 {
		t.Errorf("a switch that does not enforce limits its host: %v", got)
	}
}

func TestGrants(t *testing.T) {
	f := star(3, 64, 64)
	f.SetGuests(f.ByPortGUID(3), &fabric.Guests{Aliases: []iba.GUID{0, 0, 0xa11a5}})
	policy := parse(t, "a=1: 2=full;", Options{})
	plan := Resolve(f, policy, []Grant{{PKey: 1, GUID: 2}, {PKey: 9, GUID: 2, Terms: Terms{Full: true, Index0: true, IPoIB: true}}, {PKey: 9, GUID: 77},
		{PKey: 9, GUID: 0xa11a5, Terms: Terms{Index0: true, Host: 3}}})
	for guid, want := range map[iba.GUID][]iba.PKey{1: {0xffff}, 2: {0x8009, 1, 0x7fff}, 3: {0x7fff, 9}} {
		if got := tableOf(plan, f.ByPortGUID(guid), 64); !slices.Equal(got, want) {
			t.Errorf("port %v has %v, want %v", guid, got, want)
		}
	}
	if len(plan.Partition(9).Groups) != 1 || len(policy.Partitions) != 2 {
		t.Errorf("the plan has groups %v, and the policy %d partitions", plan.Partition(9).Groups, len(policy.Partitions))
	}
}

// The lookups and the counts of Reach agree with comparing every key of every pair.
func TestLookupsAgreeWithTheTables(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		const hosts = 5
		var text strings.Builder
		for range rapid.IntRange(1, 8).Draw(rt, "statements") {
			fmt.Fprintf(&text, "p=%s: %s=%s;", rapid.SampledFrom([]string{"1", "2", "0x100", "0x7fff"}).Draw(rt, "key"),
				rapid.SampledFrom([]string{"ALL", "1", "2", "3", "4"}).Draw(rt, "who"), rapid.SampledFrom([]string{"full", "limited", "both"}).Draw(rt, "how"))
		}
		f := star(hosts, 64, 64)
		plan := Resolve(f, parse(t, text.String(), Options{AllowBoth: true}), nil)
		var ports []fabric.PortRef
		pairs := 0
		for a := range f.Hosts() {
			for _, b := range ports {
				want := slices.ContainsFunc(plan.Keys(a), func(key iba.PKey) bool { return slices.ContainsFunc(plan.Keys(b), key.Admits) })
				key, got := plan.of(a).Shared(plan.of(b))
				if got != want || got && (!plan.of(a).CanTalk(plan.of(b), key) || !slices.ContainsFunc(plan.Keys(b), key.Admits)) {
					rt.Fatalf("%v and %v share %v, %v", plan.Keys(a), plan.Keys(b), key, got)
				}
				if want {
					pairs++
				}
			}
			ports = append(ports, a)
		}
		if got := plan.Reach(ports).Pairs(); got != pairs {
			rt.Fatalf("%d pairs, want %d", got, pairs)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("Default=0x7fff, ipoib, mtu=5 : ALL=full, 0x2=both;\nb, indx0, defmember=full:\n mgid=ff12:401b::1,sl=1\n SELF; # x")
	net := star(3, 4, 2)
	f.Fuzz(func(t *testing.T, text string) {
		policy, err := Parse(textfile.File{Text: text}, Options{AllowBoth: true, EnforceIn: true}, nil)
		if err != nil {
			if place, ok := errors.AsType[*textfile.Error](err); !ok || place.Line < 1 || place.Column < 1 {
				t.Fatalf("no place in %v", err)
			}
			return
		}
		plan := Resolve(net, policy, nil)
		for port := range net.Hosts() {
			if table := tableOf(plan, port, 4); len(table) != len(plan.Keys(port)) || plan.Membership(port, iba.DefaultPKey) == None {
				t.Fatalf("keys %v, table %v", plan.Keys(port), table)
			}
		}
	})
}
