package sm_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/smtest"
)

func TestFollowingAnotherMasterWidensNothing(t *testing.T) {
	follow := func(s *site, file string) *smtest.Manager {
		s.write("first.conf", "red=1: <2>=full, <3>; blue=2, indx0: <4>;")
		master := s.Up("H-0", s.files("-P", s.dir+"/first.conf", "-p", "9"))
		if file != "" {
			s.write("partitions.conf", file)
		}
		standby := warmStandby(s.Subnet, master, "H-1", s.files())
		if err := master.Stop(); err != nil {
			s.t.Fatal(err)
		}
		standby.Await("the takeover", func() bool { return standby.Status().Up })
		return standby
	}
	expect := func(s *site, m *smtest.Manager, withheld string, want map[int][]iba.PKey) {
		s.t.Helper()
		time.Sleep(time.Second)
		for host, keys := range want {
			if held := slices.DeleteFunc(s.table(s.hosts[host]), func(key iba.PKey) bool { return key == 0 }); !slices.Equal(held, keys) {
				s.t.Errorf("host %d holds %v, want %v", host, held, keys)
			}
		}
		if alarm := m.Status().Alarms["partitions_withheld"]; (alarm == "") != (withheld == "") || !strings.Contains(alarm, withheld) {
			s.t.Errorf("the alarm is %q, want %q", alarm, withheld)
		}
	}
	inSite(t, "fattree:8", sim.Options{}, func(_ *testing.T, s *site) {
		expect(s, follow(s, ""), "kept as they were found", map[int][]iba.PKey{1: {0xffff}, 2: {0x7fff, 0x8001}, 4: {0x0002, 0x7fff}, 5: {0x7fff}})
	})
	inSite(t, "fattree:8", sim.Options{}, func(t *testing.T, s *site) {
		const wider = "red=1, defmember=full: <2>, <3>, <4>;"
		m := follow(s, wider)
		if err := m.Grant(t.Context(), partition.Grant{PKey: 9}, []iba.GUID{s.Plan.Port(s.hosts[5]).GUID}); err != nil {
			t.Fatal(err)
		}
		expect(s, m, "2 ports more", map[int][]iba.PKey{2: {0x7fff, 0x8001}, 3: {0x7fff, 0x0001}, 4: {0x7fff}, 5: {0x7fff, 9}})
		s.write("partitions.conf", wider+"\n")
		m.Reload()
		expect(s, m, "", map[int][]iba.PKey{3: {0x7fff, 0x8001}, 4: {0x7fff, 0x8001}})
	})
}
