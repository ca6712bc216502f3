package qos

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const policyText = `
qos-ulps
    default : 1 # loses to the level of that name
    sdp, port-num 80-90 : 8
    sdp : 9
    RDS : 10
    iser : 11
    ipoib, pkey 0x8020 : 12
    any, source-target-port-guid GUID5 : 13
end-qos-ulps
port-groups
    port-group
        name: Storage Hosts
        use: anything: at all
        port-guid: 0x1-0x3, GUID1
    end-port-group
    port-group
        name: named
        port-name: "host, two/P1"
    end-port-group
    port-group
        name: tenants
        partition: red
    end-port-group
    port-group
        name: manager
        node-type: SELF, router
    end-port-group
end-port-groups
qos-setup
end-qos-setup
qos-levels
    qos-level
        name: DEFAULT
    end-qos-level
    qos-level
        name: slow
        sl: 2
        mtu-limit: 3
        rate-limit: 5
        packet-life: 8
        path-bits: 1
    end-qos-level
    qos-level
        name: red
        sl: 3
        pkey: 0x8010
    end-qos-level
end-qos-levels
qos-match-rules
    qos-match-rule
        qos-class: 7-9,11
        source: manager
        qos-level-name: slow
    end-qos-match-rule
    qos-match-rule
        source: named
        destination: storage hosts
        qos-level-name: Slow
    end-qos-match-rule
    qos-match-rule
        destination: tenants
        service-id: 0x500
        qos-level-name: red
    end-qos-match-rule
end-qos-match-rules
`

type site struct {
	f      *fabric.Fabric
	hosts  []fabric.PortRef
	parts  *partition.Plan
	policy *Policy
}

func newSite(t testing.TB) *site {
	t.Helper()
	f, err := topo.Load("fattree:8")
	if err != nil {
		t.Fatal(err)
	}
	s := &site{f: f, policy: &Policy{Enabled: true}}
	var guids []string
	for port, p := range f.Hosts() {
		guids = append(guids, fmt.Sprint("GUID", len(s.hosts)), p.GUID.String())
		s.hosts = append(s.hosts, port)
	}
	f.Origin, f.Edit(s.hosts[2].Node).Description = s.hosts[0], "host, two"
	file := func(text string) textfile.File {
		return textfile.File{Text: strings.NewReplacer(guids...).Replace(text)}
	}
	partitions, err := partition.Parse(file("Default=0x7fff: ALL=full; red=0x10, sl=4: GUID3=full, GUID4; blue=0x20, ipoib, sl=5: GUID6, GUID7;"), partition.Options{QoS: true}, nil)
	if err != nil {
		t.Fatal(err)
	}
	s.parts = partition.Resolve(f, partitions, nil)
	s.policy.Rules, err = Parse(file(policyText), partitions)
	if err != nil {
		t.Fatal(err)
	}
	for class := range s.policy.Tables {
		s.policy.Tables[class] = DefaultTables()
	}
	s.policy.Tables[SwitchExternal].SLtoVL.VL[14] = iba.DropVL
	return s
}

func TestDecide(t *testing.T) {
	s := newSite(t)
	service := func(id uint64) Query { return Query{ServiceID: id, HasServiceID: true} }
	for _, c := range []struct {
		from, to int
		q        Query
		key      iba.PKey
		sl       iba.SL
		refusal  Refusal
	}{
		{0, 1, Query{}, 0xffff, 0, ""},
		{0, 1, Query{Class: 8, HasClass: true}, 0xffff, 2, ""},
		{1, 0, Query{Class: 8, HasClass: true}, 0xffff, 0, ""},
		{0, 1, Query{Class: 8}, 0xffff, 0, ""},
		{2, 1, Query{}, 0xffff, 2, ""},
		{2, 1, Query{SL: 3, HasSL: true}, 0, 0, SLNotOfLevel},
		{1, 2, Query{SL: 3, HasSL: true}, 0xffff, 3, ""},
		{1, 2, Query{SL: 14, HasSL: true}, 0, 0, SLDropped},
		{4, 3, Query{}, 0x0010, 4, ""},
		{3, 4, service(0x500), 0x0010, 3, ""},
		{1, 4, service(0x500), 0, 0, KeyNotInLevel},
		{0, 1, service(0x10000 + 85), 0xffff, 8, ""},
		{0, 1, service(0x10000 + 91), 0xffff, 9, ""},
		{0, 1, service(0x10648ca), 0xffff, 10, ""},
		{0, 1, service(0x1060cbc), 0xffff, 11, ""},
		{5, 1, Query{}, 0xffff, 13, ""},
		{1, 5, Query{}, 0xffff, 13, ""},
		{6, 7, Query{PKey: 0x8020, HasPKey: true}, 0, 0, NotInPartition},
	} {
		c.q.Source.PortRef, c.q.Destination.PortRef = s.hosts[c.from], s.hosts[c.to]
		d, refusal := s.policy.Decide(s.f, s.parts, &c.q)
		if refusal != c.refusal || refusal == "" && (d.PKey != c.key || d.SL != c.sl) {
			t.Errorf("%d to %d with %+v: got %v, SL %d, %q; want %v, SL %d, %q", c.from, c.to, c.q, d.PKey, d.SL, refusal, c.key, c.sl, c.refusal)
		}
		if n := testing.AllocsPerRun(3, func() { s.policy.Decide(s.f, s.parts, &c.q) }); n > 0 {
			t.Errorf("%d to %d allocates", c.from, c.to)
		}
	}
}

func TestLimitsAndGroups(t *testing.T) {
	s := newSite(t)
	d, _ := s.policy.Decide(s.f, s.parts, &Query{Source: fabric.Endpoint{PortRef: s.hosts[2]}, Destination: fabric.Endpoint{PortRef: s.hosts[1]}})
	// Rate codes are not in order: 5 is 5 Gb/s and 3 is 10.
	if mtu, rate := d.Level.Limit(5, 3); mtu != 3 || rate != 5 || d.Level.PacketLife != 8 {
		t.Errorf("MTU %v, rate %v, packet life %d", mtu, rate, d.Level.PacketLife)
	}
	if port := (&fabric.Port{LID: 8, LMC: 2}); d.Level.AllowsLID(port, 8) || !d.Level.AllowsLID(port, 9) {
		t.Error("path-bits 1 does not select the port's second LID")
	}
	if groups := s.policy.Groups(s.parts); len(groups) != 1 || groups[0].SL != 12 {
		t.Errorf("groups: %+v", groups)
	}
}

func TestErrorsNameThePlaceAndCause(t *testing.T) {
	level := func(fields string) string {
		return "qos-levels\nqos-level\n" + fields + "\nend-qos-level\nend-qos-levels\n"
	}
	for text, want := range map[string]string{
		"":                                "q:1:1: the policy has no default",
		"Our QoS\n":                       `q:1:1: expected port-groups`,
		"qos-ulps\n default : 0\n":        "q:1:1: qos-ulps has no end-qos-ulps",
		"qos-ulps\n qos-level\n":          `q:2:2: "qos-level" cannot be in the qos-ulps of line 1`,
		"qos-ulps\nsdb : 1\nend-qos-ulps": `q:2:1: unknown rule "sdb"`,
		"qos-ulps\nany, pkey 1,x : 1\nend-qos-ulps": `q:2:13: "x" is not a number`,
		level("name: DEFAULT\n sl: 16"):             "q:4:6: 16 is not between 0 and 15",
		level("name: DEFAULT\nsl: 1\nsl: 2"):        "q:5:1: qos-level has a second sl",
		level("name: DEFAULT\nmtu-limit: 2048"):     `q:4:12: mtu-limit takes a code, not "2048": write mtu-limit: 4`,
		level("name: DEFAULT\nrate-limit: 100"):     `q:4:13: rate-limit takes a code, not "100": write rate-limit: 16`,
		level("name: DEFAULT\nmtu: 1"):              `q:4:1: unknown field "mtu"`,
		level("sl: 1"):                              "q:2:1: qos-level has no name",
		level("name: a") + level("name: A"):         `q:8:7: there is already a qos-level named "A"`,
		"qos-match-rules\nqos-match-rule\nqos-level-name: x\nend-qos-match-rule\nend-qos-match-rules": `q:3:17: there is no qos-level named "x"`,
		"port-groups\nport-group\npartition: x\nend-port-group\nend-port-groups":                      `q:3:12: there is no partition named "x"`,
	} {
		_, err := Parse(textfile.File{Name: "q", Text: text}, partition.Open(partition.Options{}))
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestEveryLaneOfTheRoutingHasATurn(t *testing.T) {
	tables := Tables{High: Arbitration{{VL: 0, Weight: 9}}, Low: Arbitration{{VL: 0, Weight: 1}, {VL: 5, Weight: 2}, {VL: 1, Weight: 0}}}
	blocks := tables.ArbitrationFor(&iba.PortInfo{OperationalVLs: 3, VLArbitrationLowCap: 3, VLArbitrationHighCap: 1}, 0b1111)
	all := append(Arbitration(blocks[0].Entries[:3:3]), blocks[2].Entries[0])
	for vl := range iba.VL(4) {
		if all.turns(vl) != 1 {
			t.Errorf("lane %d has %d turns in %v", vl, all.turns(vl), all)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(strings.NewReplacer("GUID", "0x").Replace(policyText))
	s := newSite(f)
	f.Fuzz(func(t *testing.T, text string) {
		var table Arbitration
		if table.UnmarshalText([]byte(text)) == nil && len(table) > arbitrationEntries {
			t.Fatalf("%d entries", len(table))
		}
		rules, err := Parse(textfile.File{Text: text}, s.parts.Policy())
		if err != nil {
			if place, ok := errors.AsType[*textfile.Error](err); !ok || place.Line < 1 || place.Column < 1 {
				t.Fatalf("no place in %v", err)
			}
			return
		}
		if d, _ := (&Policy{Rules: rules}).Decide(s.f, s.parts, &Query{Source: fabric.Endpoint{PortRef: s.hosts[0]}, Destination: fabric.Endpoint{PortRef: s.hosts[1]}}); d.Level == nil || d.SL > 15 {
			t.Fatalf("decided %+v", d)
		}
	})
}
