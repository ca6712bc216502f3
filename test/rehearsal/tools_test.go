package rehearsal

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// A site is a served fabric, with what the tools should find in it.
type site struct {
	*testkit.Lab
	t *testing.T
	*fabric.Fabric
	// The manager runs on first, and tools on last, which is on another switch.
	first, last fabric.PortRef
}

func serve(t *testing.T, spec string) *site {
	s := &site{Lab: testkit.StartServe(t, spec), t: t, Fabric: load(t, spec)}
	for at, p := range s.Hosts() {
		if !s.first.Valid() {
			s.first = at
		} else if p.Peer.Node != s.Port(s.first).Peer.Node {
			s.last = at
		}
	}
	return s
}

// eachSite runs a test on a generated fabric, and on a real site's where that is at hand.
func eachSite(t *testing.T, test func(*site)) {
	t.Parallel()
	t.Run("fattree", func(t *testing.T) { test(serve(t, "fattree2:8")) })
	t.Run("ndr-dgx", func(t *testing.T) { test(serve(t, testkit.Shared(t, "samples/fabrics/ndr-dgx.topo"))) })
}

func load(t *testing.T, spec string) *fabric.Fabric {
	t.Helper()
	f, err := topo.Load(spec)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func (s *site) guid(at fabric.PortRef) string { return s.Port(at).GUID.String() }

func (s *site) startOpenSM() *testkit.Process {
	opensm := s.StartManager(s.Exec(s.guid(s.first), "opensm", "-F", "/dev/null", "-d2"))
	opensm.WaitFor("SUBNET UP")
	return opensm
}

func (s *site) tool(format string, args ...any) string {
	s.t.Helper()
	words := strings.Fields(fmt.Sprintf(format, args...))
	return s.ExecOutput(s.guid(s.last), words[0], words[1:]...)
}

// discover returns the fabric as ibnetdiscover finds it, with the LIDs that ports hold.
func (s *site) discover() *fabric.Fabric {
	return load(s.t, testkit.WriteFile(s.t, "found.topo", s.tool("ibnetdiscover")))
}

func (s *site) lid(found *fabric.Fabric, at fabric.PortRef) int {
	return int(found.Port(found.ByPortGUID(s.Port(at).GUID)).Info.LID)
}

func wantMatch(t *testing.T, output, format string, args ...any) {
	t.Helper()
	if pattern := fmt.Sprintf(format, args...); !regexp.MustCompile(pattern).MatchString(output) {
		t.Errorf("no %q in:\n%.3000s", pattern, output)
	}
}

func cables(f *fabric.Fabric) (all []string) {
	for _, n := range f.Present() {
		for num, p := range n.Ports {
			if p.Peer.Valid() {
				all = append(all, fmt.Sprintln(n.Info.NodeGUID, n.Info.NodeType, n.Info.NumPorts, n.Description, num, p.GUID,
					p.Width, p.Speed, f.Nodes[p.Peer.Node].Info.NodeGUID, p.Peer.Num))
			}
		}
	}
	slices.Sort(all)
	return all
}

// trace returns the ports by which ibtracert says that a route leaves its nodes,
// and checks that cables lead from those to the destination.
func (s *site) trace(found *fabric.Fabric, from, to fabric.PortRef) (exits []fabric.PortRef) {
	s.t.Helper()
	out, at := s.tool("ibtracert %d %d", s.lid(found, from), s.lid(found, to)), from
	for _, hop := range regexp.MustCompile(`(?m)^\[(\d+)\] ->`).FindAllStringSubmatch(out, -1) {
		num, _ := strconv.Atoi(hop[1])
		exits = append(exits, fabric.PortRef{Node: at.Node, Num: uint8(num)})
		at = s.Port(exits[len(exits)-1]).Peer
	}
	if at != to {
		s.t.Fatalf("the route does not end at %s:\n%s", s.PortName(to), out)
	}
	return exits
}

func TestDiagnostics(t *testing.T) {
	eachSite(t, func(s *site) {
		t := s.t
		wantMatch(t, s.tool("ibstat"), `State: Initializing`)
		s.startOpenSM()
		found := s.discover()
		if diff := cmp.Diff(cables(s.Fabric), cables(found)); diff != "" {
			t.Fatalf("ibnetdiscover found another fabric:\n%.3000s", diff)
		}
		own, smLID := s.Port(s.last), s.lid(found, s.first)
		leaf := s.Nodes[own.Peer.Node]
		leafLID := s.lid(found, fabric.PortRef{Node: own.Peer.Node})

		wantMatch(t, s.tool("ibstat"), `(?s)State: Active.*Rate: %d\n.*Base lid: %d\n.*SM lid: %d\n.*Port GUID: %v`,
			own.Mbps()/1000, s.lid(found, s.last), smLID, own.GUID)
		if got, want := strings.Count(s.tool("iblinkinfo"), "Active/  LinkUp"), len(cables(s.Fabric)); got != want {
			t.Errorf("iblinkinfo shows %d active ports, want %d", got, want)
		}
		wantMatch(t, s.tool("smpquery nodeinfo %d", leafLID), `(?s)NumPorts:\.+%d\n.*\nGuid:\.+%v.*LocalPort:\.+%d\n`,
			leaf.Info.NumPorts, leaf.Info.NodeGUID, own.Peer.Num)
		wantMatch(t, s.tool("smpquery -D nodedesc 0,1"), `\.%s\n`, regexp.QuoteMeta(leaf.Description))
		wantMatch(t, s.tool("sminfo"), `sm lid %d sm guid %#x, .* SMINFO_MASTER`, smLID, uint64(s.Port(s.first).GUID))

		table, uplink := s.tool("ibroute %d", leafLID), s.trace(found, s.last, s.first)[1]
		wantMatch(t, table, `0x%04x %03d : .*%v`, s.lid(found, s.last), own.Peer.Num, own.GUID)
		wantMatch(t, table, `0x%04x %03d : `, smLID, uplink.Num)

		s.Console("PerformanceSet %q[%d] PortCounters.SymbolErrorCounter=7", leaf.Label, own.Peer.Num)
		testkit.Eventually(t, "symbol errors", func() bool {
			return regexp.MustCompile(`SymbolErrorCounter:\.+7\n`).MatchString(s.tool("perfquery %d %d", leafLID, own.Peer.Num))
		})
		s.tool("perfquery -R %d %d", leafLID, own.Peer.Num)
		wantMatch(t, s.tool("perfquery %d %d", leafLID, own.Peer.Num), `SymbolErrorCounter:\.+0\n`)
		wantMatch(t, s.tool("perfquery -x %d %d", leafLID, own.Peer.Num), `PortXmitData:\.+\d`)

		wantMatch(t, s.tool("ibportstate -D 0,1 %d", uplink.Num), `^Switch PortInfo:\n.*\nLinkState:\.+Active`)
		s.tool("ibportstate -D 0,1 %d disable", uplink.Num)
		wantMatch(t, s.tool("smpquery -D portinfo 0,1 %d", uplink.Num), `PhysLinkState:\.+Disabled`)
	})
}

func TestOSMTestAgainstOpenSM(t *testing.T) {
	t.Parallel()
	s := serve(t, "fattree2:4") // it asks for each pair's path in turn
	opensm := s.startOpenSM()
	// Switches repeat their first traps after a second. The sweep that follows would outdate the inventory.
	testkit.Eventually(t, "a quiet OpenSM", func() bool {
		before := opensm.Log()
		time.Sleep(2 * time.Second)
		return opensm.Log() == before
	})
	inventory := t.TempDir() + "/inventory"
	wantMatch(t, s.tool("osmtest -i %s -f c", inventory), `"Create Inventory" PASS`)
	wantMatch(t, s.tool("osmtest -i %s -f a", inventory), `"All Validations" PASS`)
}

func TestALargeTableFromOpenSMArrivesWhole(t *testing.T) {
	t.Parallel()
	s := serve(t, "fattree2:8")
	s.startOpenSM()
	const endPorts = 32 + 12
	if got := strings.Count(s.tool("saquery -t 20000 -p"), "PathRecord dump"); got != endPorts*endPorts {
		t.Errorf("saquery got %d paths, want %d", got, endPorts*endPorts)
	}
}
