package sm_test

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/pflag"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

// A site is a simulated fabric with a folder of configuration files.
type site struct {
	*smtest.Subnet
	t     *testing.T
	dir   string
	hosts []fabric.PortRef
}

func newSite(t *testing.T, spec string, opts sim.Options) *site {
	s := &site{Subnet: smtest.New(t, spec, opts), t: t, dir: t.TempDir()}
	for host := range s.Plan.Hosts() {
		s.hosts = append(s.hosts, host)
	}
	return s
}

// expand turns <n> into the GUID of host n.
func (s *site) expand(text string) string {
	for i, host := range s.hosts[:min(len(s.hosts), 8)] {
		text = strings.ReplaceAll(text, fmt.Sprintf("<%d>", i), s.Plan.Port(host).GUID.String())
	}
	return text
}

func (s *site) write(name, text string) {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(s.expand(text)), 0o644); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) load(previous *config.Settings, flags ...string) (*config.Settings, error) {
	source, set := &config.Source{Dirs: []string{s.dir}}, pflag.NewFlagSet("sm", pflag.ContinueOnError)
	source.Register(set)
	if err := set.Parse(flags); err != nil {
		return nil, err
	}
	settings, err := source.Load(previous)
	if err == nil {
		settings.CacheDir, settings.DumpDir = "", ""
	}
	return settings, err
}

// files configures a manager from the site's folder.
func (s *site) files(flags ...string) func(*sm.Config) {
	return func(cfg *sm.Config) {
		s.t.Helper()
		var err error
		cfg.Settings, err = s.load(nil, flags...)
		if err != nil {
			s.t.Fatal(err)
		}
		first := cfg.Settings
		cfg.Reload = func() (*config.Settings, error) { return s.load(first, flags...) }
	}
}

// inSite runs a test in fake time, away from the system's state files.
func inSite(t *testing.T, spec string, opts sim.Options, test func(*testing.T, *site)) {
	t.Setenv("OSM_CACHE_DIR", t.TempDir())
	synctest.Test(t, func(t *testing.T) { test(t, newSite(t, spec, opts)) })
}

// reload does what SIGHUP does, and returns the Sets that follow.
func (s *site) reload(m *smtest.Manager, each func()) (all []sim.Set) {
	s.OnSet(func(set sim.Set) {
		all = append(all, set)
		if each != nil {
			each()
		}
	})
	defer s.OnSet(nil)
	m.Resweep(true)
	time.Sleep(time.Second)
	return all
}

func (s *site) table(port fabric.PortRef) []iba.PKey {
	table := s.PortStatus(port).PKeys
	for len(table) > 0 && table[len(table)-1].Base() == 0 {
		table = table[:len(table)-1]
	}
	return table
}

func (s *site) keys(port fabric.PortRef) []iba.PKey {
	return slices.Sorted(slices.Values(slices.DeleteFunc(s.table(port), func(key iba.PKey) bool { return key == 0 })))
}

func (s *site) expectKeys(host int, want ...iba.PKey) {
	s.t.Helper()
	port := s.hosts[host]
	guard := s.Plan.Port(port).Peer
	if got := s.table(port); !slices.Equal(got, want) {
		s.t.Errorf("host %d holds %v, want %v", host, got, want)
	}
	if info := s.PortStatus(guard).Info; !slices.Equal(s.keys(guard), s.keys(port)) || !info.PartitionEnforcementInbound || !info.PartitionEnforcementOutbound {
		s.t.Errorf("the switch port of host %d holds %v, and enforces %v and %v", host, s.keys(guard), info.PartitionEnforcementInbound, info.PartitionEnforcementOutbound)
	}
}

const tenants = "Default=0x7fff, ipoib: ALL=limited;\nred=1, defmember=full: <1>, <2>;\nblue=2, defmember=full: <3>, <4>=limited;\n"

func TestNoHostIsLetInBeforeItsKeysAreEnforced(t *testing.T) {
	inSite(t, "fattree2:8", sim.Options{Seed: 3, Loss: 0.1}, func(t *testing.T, s *site) {
		s.write("partitions.conf", tenants)
		s.OnSet(func(sim.Set) {
			for _, host := range s.hosts[1:] {
				guard := s.PortStatus(s.Plan.Port(host).Peer)
				if guard.Info.PortState == iba.PortActive && (!guard.Info.PartitionEnforcementInbound || slices.Contains(guard.PKeys, 0xffff)) {
					t.Errorf("%s is Active while its switch port holds %v", s.Plan.PortName(host), guard.PKeys[:3])
				}
			}
		})
		m := s.Up("", s.files())
		s.Defects.SetUnreliability(0, 0, 0)
		time.Sleep(time.Minute)
		s.Reboot(s.hosts[4].Node)
		time.Sleep(time.Minute)
		s.Check(m)
		s.expectKeys(0, 0xffff)
		s.expectKeys(1, 0x7fff, 0x8001)
		s.expectKeys(4, 0x7fff, 0x0002)
		s.expectKeys(5, 0x7fff)
	})
}

func TestAReloadWritesOnlyTheDifferenceInASafeOrder(t *testing.T) {
	inSite(t, "fattree2:8", sim.Options{}, func(t *testing.T, s *site) {
		s.write("partitions.conf", tenants)
		m := s.Up("", s.files("-Q"))
		time.Sleep(time.Minute)
		if written := s.reload(m, nil); len(written) > 0 {
			t.Fatalf("a reload of the same files made %d Sets, first %+v", len(written), written[0])
		}
		// Hosts 2 and 3 swap partitions, so under neither policy can they talk.
		s.write("partitions.conf", strings.NewReplacer("<2>", "<3>", "<3>", "<2>").Replace(tenants))
		written := s.reload(m, func() {
			for _, key := range s.keys(s.hosts[2]) {
				if slices.ContainsFunc(s.keys(s.hosts[3]), key.Admits) {
					t.Errorf("hosts 2 and 3 are both in %v", key)
				}
			}
		})
		for _, set := range written {
			port := set.Port
			if port.Num == 0 {
				port = s.Plan.Nodes[port.Node].Ports[set.Modifier>>16&0xff].Peer
			}
			if set.Attribute != iba.AttrPKeyTable || port != s.hosts[2] && port != s.hosts[3] {
				t.Errorf("a Set of %s went to %s", set.Attribute.SMName(), s.Plan.PortName(set.Port))
			}
		}
		s.expectKeys(2, 0x7fff, 0, 0x8002)
		s.write("partitions.conf", tenants)
		s.reload(m, nil)
		s.expectKeys(2, 0x7fff, 0x8001)

		s.write("opensm.conf", "part_enforce out\nqos_ca_sl2vl 1,1\n")
		s.reload(m, nil)
		f, _ := s.ReadBack()
		host := f.Port(s.hosts[2])
		if info := f.Port(host.Peer).Info; info.PartitionEnforcementInbound || !info.PartitionEnforcementOutbound || host.Tables.SLtoVL[0].VL != [16]iba.VL{1, 1} {
			t.Errorf("after a change of options, the switch port has %v and the host %v", &info, host.Tables.SLtoVL)
		}
		s.Check(m)
	})
}

func TestAFileThatVanishesRaisesAnAlarm(t *testing.T) {
	inSite(t, "fattree:8", sim.Options{}, func(t *testing.T, s *site) {
		s.write("partitions.conf", tenants)
		m := s.Up("", s.files())
		os.Remove(filepath.Join(s.dir, "partitions.conf"))
		time.Sleep(time.Minute)
		if alarm := m.Status().Alarms["configuration"]; !strings.Contains(alarm, "partitions.conf: no such file") {
			t.Errorf("the alarm is %q", alarm)
		}
		if written := s.reload(m, nil); len(written) > 0 {
			t.Errorf("%d Sets", len(written))
		}
		// As with OpenSM, an edit takes effect when the fabric next changes.
		s.write("partitions.conf", tenants+"red=1: <5>;")
		time.Sleep(time.Minute)
		s.expectKeys(5, 0x7fff)
		s.Reboot(s.hosts[5].Node)
		time.Sleep(time.Minute)
		s.expectKeys(5, 0x7fff, 1)
		if len(m.Status().Alarms) > 0 {
			t.Errorf("alarms: %v", m.Status().Alarms)
		}
	})
}

func TestTakingOverAPartitionedFabric(t *testing.T) {
	inSite(t, "fattree:8", sim.Options{}, func(t *testing.T, s *site) {
		s.write("partitions.conf", tenants)
		s.Up("", s.files("-Q")).Stop()
		s.Setup.SetPKeys(s.hosts[1], 0x7fff, 0, 0, 0x8001)
		written := sets(s.Subnet)
		err := s.Start("").Wait()
		if _, refused := errors.AsType[*program.UnexplainedError](err); !refused || len(*written) > 0 {
			t.Fatalf("without a file: %v, after %d Sets", err, len(*written))
		}

		s.write("next.conf", tenants+"blue=2: <1>;")
		cfg := sm.Config{Log: slog.New(slog.DiscardHandler)}
		s.files("--dry-run", "-Q", "--sm_sl", "1", "-P", filepath.Join(s.dir, "next.conf"))(&cfg)
		cfg.Port, err = s.Attach("", nil)
		if err != nil {
			t.Fatal(err)
		}
		p, err := sm.New(cfg).DryRun(t.Context())
		if err != nil || len(*written) > 0 {
			t.Fatalf("dry run: %v, after %d Sets", err, len(*written))
		}
		if p.Hosts != 8 || p.NewLIDs+p.Activated+p.MovedRoutes+len(p.MovedLIDs)+len(p.QoS) > 0 || p.LiveRoutes == 0 ||
			len(p.PKeys) != 2 || p.PKeys[0] != "H-1 port 1 gains 0x0002" || !slices.Contains(p.Settings, "H-1 port 1: MasterSMSL 0 to 1") {
			t.Errorf("dry run: %+v", p)
		}

		s.Up("", s.files("-Q"))
		s.expectKeys(1, 0x7fff, 0, 0, 0x8001)
		for _, set := range *written {
			if slices.Contains([]iba.AttributeID{iba.AttrPKeyTable, iba.AttrSLtoVL, iba.AttrVLArbitration, iba.AttrLFT}, set.Attribute) {
				t.Fatalf("the takeover wrote %s", set.Attribute.SMName())
			}
		}
	})
}

func TestATableThatIsTooSmallIsReportedByHost(t *testing.T) {
	inSite(t, "fattree:8", sim.Options{}, func(t *testing.T, s *site) {
		var text strings.Builder
		for key := 1; key <= 300; key++ {
			fmt.Fprintf(&text, "p%d=%d: <2>=full;\n", key, key)
		}
		s.write("partitions.conf", text.String())
		m := s.Up("", s.files())
		s.expectKeys(2, s.table(s.hosts[2])...)
		if !strings.Contains(m.Log(), "H-2 port 1: the P_Key table of its switch port, leaf1 port 1, has room for 32") {
			t.Error("no report")
		}
	})
}

func TestQoSKeepsTheLanesOfTheRouting(t *testing.T) {
	inSite(t, "torus:5,5,1,1", sim.Options{}, func(t *testing.T, s *site) {
		s.write("opensm.conf", "qos TRUE\nrouting_engine dfsssp\nuse_optimized_slvl TRUE\nqos_sl2vl 0,0,0,0,0,0,0,0\nqos_vlarb_low 0:1\nqos_vlarb_high 0:1\n")
		m := s.Up("", s.files())
		if m.Snapshot().Routing.Routes.Lanes == nil {
			t.Fatal("the routing uses one lane")
		}
		s.Check(m)
	})
}

func TestAStandbyWithAWiderFileWidensNothing(t *testing.T) {
	inSite(t, "fattree:8", sim.Options{}, func(t *testing.T, s *site) {
		s.write("partitions.conf", tenants)
		s.write("wider.conf", tenants+"red=1: <5>=full;")
		wider := filepath.Join(s.dir, "wider.conf")
		master := s.Up("", s.files("-p", "9"))
		standby := s.Start("H-7", s.files("-P", wider))
		standby.Await("a warning", func() bool { return strings.Contains(standby.Log(), "is configured differently (partitions)") })
		master.Kill()
		standby.Await("SUBNET UP", func() bool { return standby.Status().Up })
		s.Reboot(s.hosts[5].Node)
		s.reload(standby, nil)
		s.expectKeys(5, 0x7fff)
		if !strings.Contains(standby.Status().Alarms["partitions_withheld"], "H-5 port 1 is not given 0x8001") {
			t.Errorf("alarms: %v", standby.Status().Alarms)
		}
		if err := os.Chtimes(wider, time.Time{}, time.Now()); err != nil {
			t.Fatal(err)
		}
		s.reload(standby, nil)
		s.expectKeys(5, 0x7fff, 0x8001)
		if standby.Status().Alarms["partitions_withheld"] != "" {
			t.Errorf("alarms: %v", standby.Status().Alarms)
		}
	})
}

// HEDDLE_TEST_PARTITIONED=fattree3:36,12 runs this on 3,888 hosts.
func TestMovingOneHostAmongAThousandPartitions(t *testing.T) {
	inSite(t, cmp.Or(os.Getenv("HEDDLE_TEST_PARTITIONED"), "fattree2:16"), sim.Options{}, func(t *testing.T, s *site) {
		const moved = 7
		policy := func(shift int) string {
			members := make([][]string, 1000)
			for i, host := range s.hosts {
				for n := range 16 {
					key := 3*i + 61*n
					if i == moved {
						key += shift
					}
					members[key%1000] = append(members[key%1000], s.Plan.Port(host).GUID.String())
				}
			}
			var text strings.Builder
			for key, guids := range members {
				fmt.Fprintf(&text, "p%d=%[1]d, defmember=full: %s;\n", key+1, strings.Join(guids, ", "))
			}
			return text.String()
		}
		s.write("partitions.conf", policy(0))
		m := s.Up("", s.files())
		time.Sleep(time.Minute)
		s.write("partitions.conf", policy(1))
		written, guard := s.reload(m, nil), s.Plan.Port(s.hosts[moved]).Peer
		for _, set := range written {
			if set.Attribute != iba.AttrPKeyTable || set.Port != s.hosts[moved] && (set.Port.Node != guard.Node || uint8(set.Modifier>>16) != guard.Num) {
				t.Errorf("a Set of %s went to %s", set.Attribute.SMName(), s.Plan.PortName(set.Port))
			}
		}
		if keys := s.keys(s.hosts[moved]); len(keys) != 17 || !slices.Contains(keys, 0x8000+3*moved+2) || !slices.Equal(keys, s.keys(guard)) {
			t.Errorf("after %d Sets the host holds %v, and its switch port %v", len(written), keys, s.keys(guard))
		}
		t.Logf("%d Sets", len(written))
	})
}
