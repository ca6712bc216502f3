package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/doctor"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

func broadcastWith(t *testing.T, flags string) func(*sm.Config) {
	return func(c *sm.Config) {
		var err error
		c.Settings.Partitions, err = partition.Parse(textfile.File{Name: "p", Text: "Default=0x7fff, ipoib, " + flags + ": ALL=full;"}, c.Settings.Partitions.Options, nil)
		if err != nil {
			t.Fatal(err)
		}
	}
}

// successor starts a standby, and stops the master.
func (r *rig) successor(host string, configure func(*sm.Config)) *rig {
	next := serve(r.t, r.Subnet, host, configure)
	time.Sleep(time.Minute)
	r.manager.Stop()
	next.manager.Await("the takeover", func() bool { return next.manager.Status().Up })
	return next
}

func (r *rig) findingOf(kind string) string {
	findings := r.findings()
	if i := slices.IndexFunc(findings, func(f doctor.Finding) bool { return f.Kind == kind }); i >= 0 {
		return findings[i].Line() + findings[i].Remedy
	}
	return ""
}

// joinIPoIB joins the broadcast group, and then another with its parameters, as Linux does.
func joinIPoIB(t *testing.T, h *satest.Host) (broadcast iba.MCMemberRecord) {
	t.Helper()
	broadcast, status := h.JoinBroadcast()
	allHosts := broadcast
	copy(allHosts.MGID[12:], []byte{0, 0, 0, 1})
	if _, second := h.Member(iba.MethodSet, satest.JoinIPoIB, allHosts); status != 0 || second != 0 {
		t.Fatalf("the joins got %v and %v", status, second)
	}
	return broadcast
}

func TestAGroupThatOutlastsItsPolicyIsFoundAndChanged(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		member, other := satest.Attach(t, r.Network, r.Port("H-3:1")), satest.Attach(t, r.Network, r.Port("H-5:1"))
		joinIPoIB(t, member)
		joinIPoIB(t, other)
		r = r.successor("H-7", broadcastWith(t, "mtu=5")).successor("H-0", broadcastWith(t, "mtu=5"))
		if found := r.findingOf("group_outdated"); !strings.Contains(found, "ff12:401b:ffff::ffff:ffff has MTU 2048, not 4096") || !strings.Contains(found, "heddle groups --apply") {
			t.Fatalf("the finding is %q", found)
		}
		asked := func(host string) int { return r.PortStatus(r.Port(host)).Reregistrations }
		ofMember, ofBystander := asked("H-3:1"), asked("H-4:1")
		applied := call[api.AppliedGroups](r, "POST /api/v1/groups/apply {}")
		if len(applied.Groups) != 2 || applied.Ports != 2 || asked("H-3:1") != ofMember+1 || asked("H-4:1") != ofBystander {
			t.Errorf("got %+v, and the wrong hosts were asked to join again", applied)
		}
		r = r.successor("H-7", broadcastWith(t, "mtu=5"))
		group := joinIPoIB(t, member)
		reached := r.Inject(sim.Datagram{From: member.Ref(), DLID: group.MLID, Bytes: 4096}).Receivers
		if group.MTU != iba.MTU4096 || len(reached) != 1 || r.findingOf("group_outdated") != "" {
			t.Errorf("the group has MTU %v, and reaches %v", group.MTU, reached)
		}
	})
}

func TestAChangeOfAGroupLeavesNoMemberBehindUnlessForced(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		r.Defects.Degrade(r.Port("H-5:1"), iba.Width4x, iba.SDR)
		time.Sleep(time.Second)
		fast, slow := satest.Attach(t, r.Network, r.Port("H-3:1")), satest.Attach(t, r.Network, r.Port("H-5:1"))
		joinIPoIB(t, fast)
		joinIPoIB(t, slow)
		r = r.successor("H-7", broadcastWith(t, "rate=7"))
		refusal := r.send("POST /api/v1/groups/apply {}")
		if refusal.Code != http.StatusConflict || !strings.Contains(refusal.Body.String(), "H-5 port 1 could not follow") || joinIPoIB(t, slow).Rate != 3 {
			t.Fatalf("status %d: %s", refusal.Code, refusal.Body)
		}
		call[api.AppliedGroups](r, `POST /api/v1/groups/apply {"force": true}`)
		group := joinIPoIB(t, fast)
		time.Sleep(time.Minute)
		if reached := r.Inject(sim.Datagram{From: fast.Ref(), DLID: group.MLID}).Receivers; group.Rate != 7 || len(reached) > 0 {
			t.Errorf("the group has rate %v, and reaches %v", group.Rate, reached)
		}
	})
}

func TestSendingToAnAbsentIPGroupIsNoFault(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		h := satest.Attach(t, r.Network, r.Port("H-3:1"))
		refused := func(mgid iba.GID, state iba.JoinState) {
			if _, status := h.Member(iba.MethodSet, satest.JoinBroadcast, iba.MCMemberRecord{MGID: mgid, PKey: 0xffff, JoinState: state}); status == 0 {
				t.Fatalf("%v was created", mgid)
			}
		}
		for _, state := range []iba.JoinState{iba.JoinFull, iba.JoinSendOnlyNonMember} {
			refused(iba.GID{0xff, 0x12, 0x60, 0x1b, 0xff, 0xff, 15: 2}, state)
			refused(iba.GID{0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 15: 0x16}, state)
		}
		if found := r.findingOf("join_refused"); found != "" || strings.Contains(r.manager.Log(), "refused a join") {
			t.Errorf("it is logged, or the finding %q", found)
		}
		absent := satest.Broadcast
		absent[5] = 0x10
		refused(absent, iba.JoinFull)
		if found := r.findingOf("join_refused"); !strings.Contains(found, "no ipoib flag") {
			t.Errorf("a missing broadcast group is %q", found)
		}
	})
}
