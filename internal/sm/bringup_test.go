package sm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// oddities has a two-port adapter, a router, parallel links, a switch cabled to
// itself, 65 ports and an enhanced port 0.
const oddities = `
Ca 1 "first"
[1] "a"[1]

Ca 2 "dual"
[1] "a"[2]
[2] "b"[65]

Rt 1 "router"
[1] "b"[1]

Switch 8 "a" # "a" enhanced port 0 lid 0 lmc 0
[1] "first"[1]
[2] "dual"[1]
[3] "b"[3]
[4] "b"[4]
[7] "a"[8]
[8] "a"[7]

Switch 65 "b"
[1] "router"[1]
[3] "a"[3]
[4] "a"[4]
[65] "dual"[2]
`

const backToBack = `
Ca 1 "left"
[1] "right"[1]

Ca 1 "right"
[1] "left"[1]
`

// sets counts the Sets that devices answer from now on.
func sets(s *smtest.Subnet) *[]sim.Set {
	all := new([]sim.Set)
	s.OnSet(func(set sim.Set) { *all = append(*all, set) })
	return all
}

// expectQuiet checks that neither the periodic sweep nor a heavy one has anything to write.
func expectQuiet(t *testing.T, s *smtest.Subnet, m *smtest.Manager) {
	t.Helper()
	time.Sleep(25 * time.Second)
	written := sets(s)
	m.Resweep(true)
	time.Sleep(25 * time.Second)
	s.OnSet(nil)
	if len(*written) > 0 {
		t.Errorf("a further sweep made %d Sets, first %+v", len(*written), (*written)[0])
	}
}

// cables describes a fabric by GUIDs, which do not depend on the order of discovery.
func cables(f *fabric.Fabric) (all []string) {
	for _, n := range f.Present() {
		for num, p := range n.Ports {
			if p.Peer.Valid() {
				all = append(all, fmt.Sprint(n.Info.NodeGUID, num, n.Description, p.Width, p.Speed, f.Nodes[p.Peer.Node].Info.NodeGUID, p.Peer.Num))
			}
		}
	}
	slices.Sort(all)
	return all
}

func expectSameCables(t *testing.T, s *smtest.Subnet, m *smtest.Manager) {
	t.Helper()
	actual, _ := s.Part(m)
	got, want := cables(m.Snapshot().Fabric), cables(actual)
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			t.Fatalf("the manager sees %d cable ends, not %d; they differ at %v and %v", len(got), len(want), got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
		}
	}
}

func TestBringUp(t *testing.T) {
	fabrics := [][2]string{
		{"fattree:8"}, {"fattree2:12"}, {"fattree3:8,cut=0.05,shuffle"}, {"torus:3,3,3,2"}, {"dragonfly+:3,8"}, {"random:24,4,2,shuffle"},
		{"fattree2:8", "spine1"}, {testkit.WriteFile(t, "oddities", oddities)}, {testkit.WriteFile(t, "oddities", oddities), "a"},
		{testkit.WriteFile(t, "oddities", oddities), "dual:2"}, {testkit.WriteFile(t, "back-to-back", backToBack)},
	}
	samples, _ := filepath.Glob(filepath.Join(testkit.Root(t), "../shared/samples/fabrics/*"))
	for _, sample := range samples {
		fabrics = append(fabrics, [2]string{sample})
	}
	if more := os.Getenv("HEDDLE_TEST_FABRICS"); more != "" {
		for spec := range strings.FieldsSeq(more) {
			fabrics = append(fabrics, [2]string{spec})
		}
	}
	for _, c := range fabrics {
		for _, loss := range []float64{0, 0.05} {
			t.Run(fmt.Sprint(filepath.Base(c[0]), c[1], "/loss=", loss), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s := smtest.New(t, c[0], sim.Options{Seed: 1, Loss: loss})
					m := s.Up(c[1])
					s.Defects.SetUnreliability(0, 0, 0)
					if loss > 0 { // a port that lost every try is a finding until the next sweep
						time.Sleep(15 * time.Second)
					}
					s.Check(m)
					expectSameCables(t, s, m)
					if findings := m.Snapshot().Findings; len(findings) > 0 {
						t.Errorf("findings on a healthy fabric: %v", findings)
					}
					expectQuiet(t, s, m)
					t.Logf("up after %v and %+v", m.Status().BringUp, m.Status().SMPs)
				})
			})
		}
	}
}

func TestEachLinkIsProbedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, probes := smtest.New(t, "fattree3:8,shuffle", sim.Options{VL15Buffers: -1}), 0 // a lost answer has to be asked for again
		for i := range s.Plan.Present() {
			s.Defects.SetTamper(i, func(request iba.Header, _ []byte) bool {
				if request.Attribute == iba.AttrNodeInfo {
					probes++
				}
				return true
			})
		}
		s.Up("")
		if links := len(cables(s.Plan)) / 2; probes != links+1 {
			t.Errorf("%d links took %d probes besides our own port's; %+v", links, probes-1, s.Stats())
		}
	})
}

func TestLMC(t *testing.T) {
	for lmc := range uint8(8) {
		synctest.Test(t, func(t *testing.T) {
			s := smtest.New(t, "fattree2:4", sim.Options{})
			m := s.Up("", func(c *sm.Config) { c.Settings.LMC = lmc })
			s.Check(m)
			f, _ := s.ReadBack()
			for r, p := range f.Hosts() {
				if p.Info.LMC != lmc || p.Info.LID%(1<<lmc) != 0 {
					t.Errorf("at LMC %d, %s has LID %d and LMC %d", lmc, f.PortName(r), p.Info.LID, p.Info.LMC)
				}
			}
		})
	}
}

func TestRunningOutOfLIDsLeavesSomeHostsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:28", sim.Options{}) // 392 hosts, where 383 ranges fit
		m := s.Up("", func(c *sm.Config) { c.Settings.LMC = 7 })
		if alarm, findings := m.Status().Alarms["lids"], m.Snapshot().Findings; !strings.Contains(alarm, "out of LIDs: 9 ports") || len(findings) != 9 {
			t.Errorf("alarm %q, %d findings", alarm, len(findings))
		}
		f, _ := s.ReadBack()
		active := map[iba.LID]bool{}
		for _, p := range f.Hosts() {
			if p.Info.PortState == iba.PortActive {
				active[p.Info.LID] = true
			}
		}
		if len(active) != 383 {
			t.Errorf("%d hosts are Active under LIDs of their own, want 383", len(active))
		}
	})
}

func TestFaultyPlacesAreFindingsAndTheRestComesUp(t *testing.T) {
	for name, c := range map[string]struct {
		plant func(*smtest.Subnet)
		kind  fabric.FindingKind
		place string
		hosts int
	}{
		"silent host":  {func(s *smtest.Subnet) { s.Defects.Silence(s.Port("H-5").Node, true) }, fabric.SilentPort, "leaf1 port 2", 31},
		"silent spine": {func(s *smtest.Subnet) { s.Defects.Silence(s.Port("spine0").Node, true) }, fabric.SilentPort, "leaf3 port 5", 32},
		"twin hosts": {func(s *smtest.Subnet) {
			s.Setup.SetGUID(s.Port("H-9:1"), s.Plan.Port(s.Port("H-1:1")).GUID)
		}, fabric.DuplicateGUID, "leaf2 port 2", 31},
		"twin spines": {func(s *smtest.Subnet) {
			s.Setup.SetGUID(s.Port("spine2"), s.Plan.Nodes[s.Port("spine0").Node].Info.NodeGUID)
		}, fabric.DuplicateGUID, "leaf5 port 7", 32},
		"host that takes no Set": {func(s *smtest.Subnet) {
			s.Setup.EditPortInfo(s.Port("H-5:1"), func(info *iba.PortInfo) { info.MKey, info.MKeyProtectBits = 7, 1 })
		}, fabric.Refused, "H-5 port 1", 31},
		"nonsense": {func(s *smtest.Subnet) {
			s.Defects.SetTamper(s.Port("H-5").Node, func(_ iba.Header, reply []byte) bool { reply[iba.SMPDataOffset+2] = 9; return true })
		}, fabric.BadDevice, "leaf1 port 2", 31},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := smtest.New(t, "fattree2:8", sim.Options{})
				c.plant(s)
				m := s.Up("")
				snapshot, hosts := m.Snapshot(), 0
				for _, p := range snapshot.Fabric.Hosts() {
					if p.Info.PortState == iba.PortActive {
						hosts++
					}
				}
				named := slices.ContainsFunc(snapshot.Findings, func(found fabric.Finding) bool {
					return found.Kind == c.kind && strings.Contains(found.Text, c.place)
				})
				if !named || hosts != c.hosts {
					t.Errorf("%d hosts are up, want %d and %s at %s among %v", hosts, c.hosts, c.kind, c.place, snapshot.Findings)
				}
				lines := strings.Count(m.Log(), "event="+string(c.kind))
				time.Sleep(time.Minute)
				if later := strings.Count(m.Log(), "event="+string(c.kind)); later != lines {
					t.Errorf("%d log lines about it became %d", lines, later)
				}
				if c.kind != fabric.Refused { // the device rightly records our wrong key
					s.Check(m)
				}
			})
		})
	}
}

func TestRestartDisturbsNothing(t *testing.T) {
	for _, spec := range []string{"fattree3:8,shuffle", "random:24,4,2"} {
		synctest.Test(t, func(t *testing.T) {
			s := smtest.New(t, spec, sim.Options{})
			m := s.Up("")
			for r := range s.Plan.Switches() { // routes that a fresh computation would not give
				if r%7 == 0 {
					s.Unlink(fabric.PortRef{Node: r, Num: 5})
				}
			}
			time.Sleep(time.Minute)
			m.Kill()
			before, _ := s.ReadBack()
			written := sets(s)
			m = s.Up("")
			time.Sleep(time.Minute)
			s.OnSet(nil)
			s.Check(m)
			after, _ := s.ReadBack()
			for r, p := range before.EndPorts() {
				if now := after.Port(r).Info; now.LID != p.Info.LID || now.PortState != p.Info.PortState {
					t.Errorf("%s changed from %v to %v", before.PortName(r), p.Info, now)
				}
			}
			if i := slices.IndexFunc(*written, func(set sim.Set) bool { return set.Attribute == iba.AttrLFT }); i >= 0 {
				t.Errorf("the restart wrote a route: %+v", (*written)[i])
			}
		})
	}
}

func TestStoredLIDsSurviveAColdStart(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "guid2lid")
	lidOf := func(host string) (lid iba.LID, guid iba.GUID, log string) {
		synctest.Test(t, func(t *testing.T) {
			s := smtest.New(t, "fattree:8", sim.Options{})
			m := s.Up("", func(c *sm.Config) { c.Settings.CacheDir = dir })
			f, _ := s.ReadBack()
			if err := m.Stop(); err != nil {
				t.Fatal(err)
			}
			lid, guid, log = f.Port(s.Port(host)).Info.LID, f.Port(s.Port(host)).GUID, m.Log()
		})
		return lid, guid, log
	}
	_, guid, _ := lidOf("H-3:1")
	if err := os.WriteFile(path, fmt.Appendf(nil, "0x5 0x9 0x8\r\n%v 0x0123 0x0123\r\n0x77 0x200 0x200", guid), 0o644); err != nil {
		t.Fatal(err)
	}
	lid, _, log := lidOf("H-3:1")
	stored, _ := os.ReadFile(path)
	if lid != 0x123 || !strings.Contains(log, "guid2lid:1: LIDs 9 to 8 are reversed") || !strings.Contains(string(stored), "0x0000000000000077 0x0200 0x0200\n\n") {
		t.Errorf("LID %#x, log:\n%s\nfile:\n%s", lid, log, stored)
	}
}

func TestSecondManagerWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree2:8", sim.Options{})
		first := s.Up("H-0", func(c *sm.Config) { c.Settings.Priority = 5 })
		time.Sleep(time.Minute)
		written := sets(s)
		second := s.Start("H-9")
		time.Sleep(time.Minute)
		s.OnSet(nil)
		if len(*written) > 0 || second.Status().State != iba.SMStandby || first.Status().State != iba.SMMaster {
			t.Errorf("%d Sets; the managers are %v and %v", len(*written), first.Status().State, second.Status().State)
		}
	})
}
