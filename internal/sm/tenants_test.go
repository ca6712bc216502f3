package sm_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

const (
	pod   iba.GUID = 0x0200000000000a01
	green iba.PKey = 0x8030
)

// A cloud is a site whose hosts are confined, and where hosts 4 and 5 carry virtual functions.
type cloud struct {
	*site
	caches  map[int]string
	clients map[int]*satest.Host
}

func newCloud(s *site) *cloud { return &cloud{s, map[int]string{}, map[int]*satest.Host{}} }

func (c *cloud) client(host int) *satest.Host {
	if c.clients[host] == nil {
		c.clients[host] = satest.Attach(c.t, c.Network, c.hosts[host])
	}
	return c.clients[host]
}

func inCloud(t *testing.T, test func(*testing.T, *cloud)) {
	inSite(t, "fattree2:4", sim.Options{}, func(t *testing.T, s *site) {
		s.write("partitions.conf", "Default=0x7fff, ipoib: ALL=limited, ALL_SWITCHES=full, SELF=full;\nred=1, defmember=full: <1>, <2>;\n")
		s.write("carriers", "<4>\n<5>\n")
		s.write("opensm.conf", "virt_enabled 2\nvf_carriers_file "+filepath.Join(s.dir, "carriers")+"\n")
		test(t, newCloud(s))
	})
}

func (c *cloud) cache(host int) string {
	if c.caches[host] == "" {
		c.caches[host] = c.t.TempDir()
	}
	return c.caches[host]
}

func (c *cloud) guid(host int) iba.GUID { return c.Plan.Port(c.hosts[host]).GUID }

func (c *cloud) start(host int) *smtest.Manager {
	return c.Start(c.Plan.Name(c.hosts[host].Node), c.files(), keepStateIn(c.cache(host)))
}

// up starts a manager that has to become master, and lets it settle.
func (c *cloud) up(host int) *smtest.Manager {
	m := c.start(host)
	m.Await("SUBNET UP", func() bool { return m.Status().Up })
	time.Sleep(time.Second)
	return m
}

func (c *cloud) grant(m *smtest.Manager, terms partition.Terms, guids ...iba.GUID) {
	c.t.Helper()
	terms.Full = true
	if err := m.Grant(c.t.Context(), partition.Grant{PKey: green, Terms: terms}, guids); err != nil {
		c.t.Fatal(err)
	}
}

func (c *cloud) revoke(m *smtest.Manager, guids ...iba.GUID) {
	c.t.Helper()
	if err := m.Revoke(c.t.Context(), green, guids); err != nil {
		c.t.Fatal(err)
	}
}

func (c *cloud) alias(host int, guid iba.GUID) iba.GUID {
	c.t.Helper()
	held, status := c.client(host).SetAlias(1, guid)
	if status != 0 {
		c.t.Fatalf("host %d is refused with status %#x", host, status)
	}
	time.Sleep(100 * time.Millisecond)
	return held
}

// green lists the hosts whose port, or whose switch port, holds the tenant's key.
func (c *cloud) green() (hosts []int) {
	for i, r := range c.hosts {
		if slices.Contains(c.table(r), green) || slices.Contains(c.table(c.Plan.Port(r).Peer), green) {
			hosts = append(hosts, i)
		}
	}
	return hosts
}

func (c *cloud) expectGreen(when string, hosts ...int) {
	c.t.Helper()
	if got := c.green(); !slices.Equal(got, hosts) {
		c.t.Fatalf("%s, hosts %v are in the partition, want %v", when, got, hosts)
	}
}

// always fails the test if a Set leaves the hosts of the partition other than allowed says.
func (c *cloud) always(allowed func(hosts []int) bool) {
	c.OnSet(func(sim.Set) {
		if hosts := c.green(); !allowed(hosts) {
			c.t.Errorf("for a moment, hosts %v are in the partition", hosts)
		}
	})
}

func (c *cloud) expectFinding(m *smtest.Manager, kind fabric.FindingKind, host int) {
	c.t.Helper()
	time.Sleep(time.Second)
	s := m.Snapshot()
	if !slices.ContainsFunc(s.Findings, func(f fabric.Finding) bool { return f.Kind == kind && s.Fabric.Port(f.Port).GUID == c.guid(host) }) {
		c.t.Errorf("there is no %s among %v", kind, s.Findings)
	}
}

func stateFile(dir string, m *smtest.Manager) string {
	return filepath.Join(dir, "heddle-state-"+m.Status().GUID.String()+".db")
}

func TestAnAliasKeepsItsPartition(t *testing.T) {
	for name, event := range map[string]func(*cloud, *smtest.Manager) *smtest.Manager{
		"a reload": func(c *cloud, m *smtest.Manager) *smtest.Manager { m.Resweep(true); return m },
		"a restart": func(c *cloud, m *smtest.Manager) *smtest.Manager {
			m.Kill()
			return c.up(0)
		},
		"a handover": func(c *cloud, m *smtest.Manager) *smtest.Manager {
			standby := c.start(7)
			time.Sleep(5 * time.Second)
			_ = m.Stop()
			return standby
		},
		"a failover": func(c *cloud, m *smtest.Manager) *smtest.Manager {
			standby := c.start(7)
			time.Sleep(5 * time.Second)
			m.Kill()
			return standby
		},
	} {
		t.Run(name, func(t *testing.T) {
			inCloud(t, func(t *testing.T, c *cloud) {
				m := c.up(0)
				c.alias(4, pod)
				c.grant(m, partition.Terms{}, pod)
				c.always(func(hosts []int) bool { return slices.Equal(hosts, []int{4}) })
				m = event(c, m)
				time.Sleep(time.Minute)
				c.OnSet(nil)
				if held := c.alias(5, pod); held != 0 {
					t.Errorf("a second host is given the alias")
				}
				c.expectGreen("afterwards", 4)
				c.revoke(m, pod)
				c.expectGreen("after its removal")
			})
		})
	}
}

func TestMembershipFollowsAnAlias(t *testing.T) {
	inCloud(t, func(t *testing.T, c *cloud) {
		m := c.up(0)
		c.grant(m, partition.Terms{}, pod)
		c.alias(4, pod)
		c.expectGreen("with the alias after the grant", 4)
		c.always(func(hosts []int) bool { return len(hosts) < 2 })
		c.Defects.SetServiceTime(c.hosts[4].Node, 30*time.Millisecond)
		c.client(4).SetAlias(1, 0)
		c.alias(5, pod)
		time.Sleep(time.Second)
		c.expectGreen("after the move", 5)
	})
}

func TestAConfinedHostBringsInNoGUID(t *testing.T) {
	inCloud(t, func(t *testing.T, c *cloud) {
		m := c.up(0)
		c.grant(m, partition.Terms{}, pod, c.guid(6))
		c.always(func(hosts []int) bool { return !slices.Contains(hosts, 3) })
		c.alias(3, pod)
		c.expectFinding(m, fabric.UntrustedGuest, 3)
		if c.alias(4, pod) != pod {
			t.Error("the confined host keeps the alias from its carrier")
		}
		c.expectGreen("with the alias on its carrier", 4, 6)

		c.PowerOff(c.hosts[6].Node)
		m.Kill()
		m = c.up(0)
		if c.alias(5, c.guid(6)) != 0 {
			t.Error("a carrier is given the GUID of a host that is off")
		}
		c.expectFinding(m, fabric.SecondClaim, 5)

		c.OnSet(nil)
		c.grant(m, partition.Terms{Host: c.guid(3)}, pod+1)
		c.alias(5, pod+1)
		c.alias(3, pod+1)
		if hosts := c.green(); !slices.Contains(hosts, 3) || slices.Contains(hosts, 5) {
			t.Errorf("with a grant that names host 3, hosts %v are in the partition", hosts)
		}
	})
}

func TestRollingRestartsLoseNoCall(t *testing.T) {
	inCloud(t, func(t *testing.T, c *cloud) {
		_ = c.up(7).Stop()
		a := c.up(0)
		c.grant(a, partition.Terms{}, c.guid(3), c.guid(6))
		_ = a.Stop()
		b := c.up(7)
		c.expectGreen("under a manager that never heard of the grants", 3, 6)
		if b.Status().Alarms["partitions_kept"] == "" {
			t.Error("it raises no alarm")
		}
		c.revoke(b, c.guid(3))
		_ = b.Stop()
		b = c.up(7)
		c.expectGreen("after its own restart", 6)
		_ = b.Stop()

		c.always(func(hosts []int) bool { return slices.Equal(hosts, []int{6}) })
		a = c.up(0)
		b = c.start(7)
		time.Sleep(time.Minute)
		_ = a.Stop()
		time.Sleep(time.Minute)
		c.expectGreen("once they have met", 6)
		if alarms := b.Status().Alarms; len(alarms) > 0 || len(b.Changes().Grants()) != 1 {
			t.Errorf("there are the alarms %v, and the grants %v", alarms, b.Changes().Grants())
		}
	})
}

func TestStateBelongsToItsSubnet(t *testing.T) {
	inCloud(t, func(t *testing.T, c *cloud) {
		m := c.up(0)
		c.grant(m, partition.Terms{}, c.guid(3), pod)
		if _, err := drain(t, m, "spine0", false); err != nil {
			t.Fatal(err)
		}
		m.Kill()

		other := smtest.New(t, "fattree2:6", sim.Options{})
		for i := range other.Plan.Present() {
			other.Setup.SetGUID(fabric.PortRef{Node: i}, 0x7000000+iba.GUID(i)<<8)
		}
		other.Setup.SetGUID(other.Port("H-0:1"), 0x7000)
		if stranger := other.Up("", keepStateIn(c.cache(0))); len(stranger.Changes()) > 0 {
			t.Errorf("the manager of another subnet has %v", stranger.Changes())
		}

		c.PowerOff(c.hosts[0].Node)
		c.Setup.SetGUID(c.hosts[0], 0x4242)
		c.PowerOn(c.hosts[0].Node)
		c.always(func(hosts []int) bool { return slices.Equal(hosts, []int{3}) })
		m = c.up(0)
		if m.Status().GUID != 0x4242 || m.Changes().InForce() != 3 || len(m.Status().Alarms) > 0 {
			t.Errorf("with the new adapter %v there are %v, and the alarms %v", m.Status().GUID, m.Changes(), m.Status().Alarms)
		}
	})
}

func TestMembershipsOutlastLostState(t *testing.T) {
	for name, damage := range map[string]func(content []byte) []byte{
		"missing":         nil,
		"empty":           func([]byte) []byte { return nil },
		"first byte lost": func(content []byte) []byte { return content[1:] },
		"another P_Key": func(content []byte) []byte {
			return bytes.ReplaceAll(content, []byte("c\x00\x30"), []byte("c\x00\x31"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			inCloud(t, func(t *testing.T, c *cloud) {
				m := c.up(0)
				c.alias(4, pod)
				c.grant(m, partition.Terms{}, c.guid(3), c.guid(6), pod)
				m.Kill()
				file := stateFile(c.cache(0), m)
				content, err := os.ReadFile(file)
				if err != nil || os.Remove(file) != nil || damage != nil && os.WriteFile(file, damage(content), 0o600) != nil {
					t.Fatal(err)
				}
				c.Setup.SetPKeys(c.hosts[2], 0x7fff, 0x8001, green) // which its switch port does not bear out
				m = c.up(0)
				c.expectGreen("after the start", 3, 4, 6)
				if alarms := m.Status().Alarms; alarms["partitions_kept"] == "" || damage != nil && !strings.Contains(alarms["changes"], file+".damaged-") {
					t.Errorf("the alarms are %v", alarms)
				}
				c.revoke(m, pod)
				c.grant(m, partition.Terms{}, c.guid(3))
				c.expectGreen("after two calls", 3, 6)
				if err := os.Chtimes(filepath.Join(c.dir, "partitions.conf"), time.Now(), time.Now()); err != nil {
					t.Fatal(err)
				}
				c.reload(m, nil)
				c.expectGreen("once the file is saved again", 3)
			})
		})
	}
}

func TestAnEditedFileHoldsAtARestart(t *testing.T) {
	inCloud(t, func(t *testing.T, c *cloud) {
		c.up(0).Kill()
		c.write("partitions.conf", "Default=0x7fff: ALL=limited, SELF=full;\nred=1, defmember=full: <1>;\n")
		c.up(0)
		c.expectKeys(2, 0x7fff)
	})
}

func TestAnUpgradeKeepsTheStoredChanges(t *testing.T) {
	inCloud(t, func(t *testing.T, c *cloud) {
		content, err := os.ReadFile("../changes/testdata/version1.json")
		old := filepath.Join(c.cache(0), "heddle-changes-"+c.guid(0).String()+".json")
		content = []byte(strings.ReplaceAll(string(content), iba.GUID(0xa3).String(), c.guid(3).String()))
		if err != nil || os.WriteFile(old, []byte(strings.ReplaceAll(string(content), `"pkey":16`, `"pkey":48`)), 0o600) != nil {
			t.Fatal(err)
		}
		for range 2 {
			m := c.up(0)
			c.expectGreen("after the upgrade", 3)
			if _, err := os.Stat(old + ".migrated"); err != nil || m.Changes().InForce() != 3 {
				t.Errorf("the changes are %v: %v", m.Changes(), err)
			}
			m.Kill()
		}
	})
}

func TestTheDefaultSAKeyGivesATenantNothing(t *testing.T) {
	inCloud(t, func(t *testing.T, c *cloud) {
		c.up(0)
		master, tenant := c.client(0), c.client(3)
		service := iba.ServiceRecord{ID: 1, GID: master.GID(), PKey: 0xffff, Key: [2]iba.Key{7}}
		master.Ask(satest.Request{Method: iba.MethodSet, Attribute: iba.AttrServiceRecord, Mask: iba.ServiceRecordID | iba.ServiceRecordGID | iba.ServiceRecordKey, Record: service.Append(nil)})
		master.JoinBroadcast()
		for _, attribute := range []iba.AttributeID{iba.AttrNodeRecord, iba.AttrMCMemberRecord, iba.AttrServiceRecord, iba.AttrPKeyTableRecord} {
			ask := func(h *satest.Host, key iba.Key) string {
				return string(slices.Concat(h.Ask(satest.Request{Method: iba.MethodGetTable, Attribute: attribute, Key: key}).Records()...))
			}
			if ask(tenant, 1) != ask(tenant, 0) {
				t.Errorf("the key shows a tenant more of %s", attribute.SAName())
			}
			if shown := ask(master, 1) != ask(master, 0); shown != (attribute == iba.AttrMCMemberRecord || attribute == iba.AttrPKeyTableRecord) {
				t.Errorf("the key shows a full member more of %s: %t", attribute.SAName(), shown)
			}
		}
	})
}
