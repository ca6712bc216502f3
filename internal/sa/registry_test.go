package sa_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/sm"
)

func TestLeasesEndUnlessRenewed(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		h := r.hosts[3]
		service := &iba.ServiceRecord{ID: 1, GID: h.GID(), PKey: 0xffff, Lease: 10}
		for range 2 {
			r.expect("register", ask(h, iba.MethodSet, iba.AttrServiceRecord, serviceMask|iba.ServiceRecordLease, service).Status, 0)
			time.Sleep(9 * time.Second)
			r.expect("within the lease", ask(h, iba.MethodGet, iba.AttrServiceRecord, serviceMask, service).Status, 0)
		}
		time.Sleep(3 * time.Second)
		r.expect("after the lease", ask(h, iba.MethodGet, iba.AttrServiceRecord, serviceMask, service).Status, iba.SANoRecords)
	})
}

func reports(h *satest.Host) (got []string) {
	for settle(); len(h.Reports) > 0; {
		n := <-h.Reports
		var details iba.GIDDetails
		details.Decode(n.Details[:])
		if n.TrapNumber > iba.TrapGroupDeleted {
			details.GID = n.IssuerGID
		}
		got = append(got, fmt.Sprint(n.TrapNumber, " ", details.GID))
	}
	return got
}

func TestReports(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		listener, h, group := r.hosts[3], r.hosts[22], ipGroup(1, iba.JoinFull)
		r.expect("subscribe", ask(listener, iba.MethodSet, iba.AttrInformInfo, 0, subscription(iba.AnyTrap)).Status, 0)
		r.expect("subscribe", ask(h, iba.MethodSet, iba.AttrInformInfo, 0, subscription(iba.TrapBufferOverrun)).Status, 0)
		expect := func(want ...string) {
			t.Helper()
			if got := slices.DeleteFunc(reports(listener), func(s string) bool { return strings.HasPrefix(s, "128 ") }); !slices.Equal(got, want) {
				t.Fatalf("got reports %q, want %q", got, want)
			}
		}
		listener.IgnoreReports(2)
		r.join(h, group)
		expect("66 " + group.MGID.String())
		r.Defects.RaiseTrap(h.Ref(), iba.TrapLinkIntegrity)
		expect("129 " + h.GID().String())
		r.PowerOff(h.Ref().Node)
		expect("65 "+h.GID().String(), "67 "+group.MGID.String())
		r.PowerOn(h.Ref().Node)
		expect("64 " + h.GID().String())
		r.m.SA().Forward(iba.Notice{IsGeneric: true, TrapNumber: iba.TrapBadPKey, IssuerLID: h.LID()})
		r.m.SA().Forward(iba.Notice{IsGeneric: true, TrapNumber: iba.TrapPortOutOfService, IssuerLID: h.LID()})
		expect()
		if got := r.m.SA().Counters(); got.Subscriptions != 1 || got.ReportsLost != 0 {
			t.Errorf("with drop_event_subscriptions: %+v", got)
		}
	}, func(s *config.Settings) { s.DropEventSubscriptions = true })
}

func TestAliases(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		h, other := r.hosts[3], r.hosts[22]
		alias, _ := setAlias(h, 2, 0)
		settle()
		if alias>>32 != 0x00140542 || r.PortStatus(h.Ref()).GUIDs[2] != alias {
			t.Fatalf("the SA assigned %v, and the port holds %v", alias, r.PortStatus(h.Ref()).GUIDs[:3])
		}
		for _, taken := range []iba.GUID{alias, h.GUID()} {
			if got, _ := setAlias(other, 1, taken); got != 0 {
				t.Errorf("another port was given %v", got)
			}
		}
		group := ipGroup(1, iba.JoinFull)
		group.PortGID = iba.MakeGID(iba.DefaultSubnetPrefix, alias)
		if path, _ := other.Resolve(group.PortGID); path.DLID != h.LID() || path.DGID != group.PortGID {
			t.Errorf("the path to the alias is %v", path)
		}
		mlid := r.join(h, group).MLID
		r.join(h, ipGroup(1, iba.JoinFull))
		r.join(other, ipGroup(1, iba.JoinFull))
		r.leave(h, ipGroup(1, iba.JoinFull))
		settle()
		r.delivers(other, mlid, h)
		remove := func() iba.Status {
			return ask(h, iba.MethodDelete, iba.AttrGUIDInfoRecord, 0x43, &iba.GUIDInfoRecord{LID: h.LID()}).Status
		}
		r.expect("removing a member", remove(), iba.SADenied)
		r.leave(h, group)
		r.expect("removing it", remove(), 0)
		settle()
		if r.PortStatus(h.Ref()).GUIDs[2] != 0 {
			t.Error("the port still holds the alias")
		}
	}, func(s *config.Settings) { s.SMAssignedGUID = 0x42 })
}

func byKey(records []state.Record) map[string]string {
	all := map[string]string{}
	for _, r := range records {
		all[r.Key] = string(r.Value)
	}
	return all
}

func TestAnObserverKeepsACopyThatRestores(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		settle()
		standby, release := byKey(r.m.SA().Export()), make(chan error)
		r.m.SA().Observe(func(_ context.Context, changes []state.Record) error {
			maps.Copy(standby, byKey(changes))
			maps.DeleteFunc(standby, func(_, value string) bool { return value == "" })
			return <-release
		})
		a, b, joined := r.hosts[4], r.hosts[25], make(chan iba.Status, 1)
		go func() { _, status := a.JoinBroadcast(); joined <- status }()
		for _, outcome := range []error{errors.New("the standby is silent"), nil} {
			time.Sleep(400 * time.Millisecond)
			if _, status := b.Resolve(a.GID()); status != 0 || len(joined) > 0 {
				t.Fatalf("while the observer waits, a path gets %v and %d joins are acknowledged", status, len(joined))
			}
			release <- outcome
		}
		r.expect("the join", <-joined, 0)
		close(release)
		r.register(a)
		r.register(b)
		r.join(b, ipGroup(2, iba.JoinFull))
		r.leave(b, ipGroup(2, iba.JoinFull))
		settle()
		want := byKey(r.m.SA().Export())
		var records []state.Record
		for key, value := range standby {
			records = append(records, state.Record{Key: key, Value: []byte(value)})
			if len(key)+len(value) >= 200 {
				t.Errorf("a record has %d bytes", len(key)+len(value))
			}
		}
		r.m.Kill()
		r.m = r.Start("H-1", func(c *sm.Config) { c.Settings.NoClientsRereg = true })
		if err := r.m.SA().Restore(records); err != nil {
			t.Fatal(err)
		}
		r.m.Await("SUBNET UP", func() bool { return r.m.Status().Up })
		if got := byKey(r.m.SA().Export()); !maps.Equal(got, want) || len(got) != 11 {
			t.Errorf("the new master has %d records, and the old one had %d:\n%x\n%x", len(got), len(want), got, want)
		}
		settle()
		r.checkGroups()
	})
}

func TestTheDumpIsReadBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		file := filepath.Join(dir, state.DumpName)
		keep := func(s *config.Settings) { s.SADBDump, s.DumpDir, s.SADBFile = true, dir, file }
		r := newRig(t, "fattree2:8").start(keep)
		r.register(r.hosts[4])
		r.register(r.hosts[25])
		describe := func() string {
			c := r.contents()
			for i := range c.Services {
				c.Services[i].Maker = 0
			}
			var groups []string
			for _, g := range r.m.SA().Groups() {
				groups = append(groups, fmt.Sprint(g.MCMemberRecord, g.Static, len(g.Members)))
			}
			return fmt.Sprintf("%v %#v %v %v", groups, c.Services, c.Subscriptions, c.Aliases)
		}
		want := describe()
		r.m.Stop()
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
			t.Fatalf("the dump: %v, %v", info, err)
		}
		r.start(keep)
		if describe() != want {
			t.Errorf("got %s\nwant %s", describe(), want)
		}
		r.m.Stop()
		os.WriteFile(file, []byte("MC Group 0xc000 : mgid=0xzz\n"), 0o600)
		r.start(keep)
		if len(r.m.SA().Groups()) != 1 || !strings.Contains(r.m.Log(), state.DumpName+":1: mgid is not") {
			t.Error("a damaged dump is not reported and passed over")
		}
	})
}
