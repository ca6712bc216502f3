package sa_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/mad"
)

// register gives a host a membership, a service, a subscription and an alias.
func (r *rig) register(h *satest.Host) {
	r.t.Helper()
	r.join(h, ipGroup(1, iba.JoinFull))
	service := iba.ServiceRecord{ID: 1, GID: h.GID(), PKey: 0xffff, Key: [2]iba.Key{3, 4}}
	copy(service.Name[:], "it's\nodd")
	r.expect("service", ask(h, iba.MethodSet, iba.AttrServiceRecord, serviceMask, &service).Status, 0)
	r.expect("subscription", ask(h, iba.MethodSet, iba.AttrInformInfo, 0, subscription(iba.TrapLinkIntegrity)).Status, 0)
	_, status := setAlias(h, 1, 0)
	r.expect("alias", status, 0)
}

func (r *rig) contents() *state.Contents {
	contents, err := state.Decode(r.m.SA().Export())
	if err != nil {
		r.t.Fatal(err)
	}
	return contents
}

func TestNoHostUndoesWhatAnotherMade(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		owner, other, third := r.hosts[4], r.hosts[9], r.hosts[14]
		r.register(owner)
		own, proxied := ipGroup(1, iba.JoinFull), ipGroup(2, iba.JoinFull)
		own.PortGID, proxied.PortGID = owner.GID(), owner.GID()
		r.join(third, proxied)
		service := &iba.ServiceRecord{ID: 1, GID: owner.GID(), PKey: 0xffff}
		alias := &iba.GUIDInfoRecord{LID: owner.LID()}
		// The default SA_Key is known to all, so it must not be enough.
		for _, key := range []iba.Key{0, 1} {
			r.expect("leave", askWithKey(other, key, iba.MethodDelete, iba.AttrMCMemberRecord, satest.Leave, &own).Status, iba.SARequestInvalid)
			r.expect("rejoin", askWithKey(other, key, iba.MethodSet, iba.AttrMCMemberRecord, satest.JoinIPoIB, &own).Status, iba.SARequestInvalid)
			r.expect("a proxy's leave", askWithKey(other, key, iba.MethodDelete, iba.AttrMCMemberRecord, satest.Leave, &proxied).Status, iba.SARequestInvalid)
			r.expect("overwrite", askWithKey(other, key, iba.MethodSet, iba.AttrServiceRecord, serviceMask, service).Status, iba.SADenied)
			r.expect("delete", askWithKey(other, key, iba.MethodDelete, iba.AttrServiceRecord, serviceMask, service).Status, iba.SADenied)
			r.expect("alias", askWithKey(other, key, iba.MethodDelete, iba.AttrGUIDInfoRecord, 0x23, alias).Status, iba.SADenied)
		}
		r.leave(third, proxied)
		// A membership that the port has confirmed is its own.
		r.join(third, proxied)
		r.join(owner, proxied)
		_, status := third.Member(iba.MethodDelete, satest.Leave, proxied)
		r.expect("the former proxy's leave", status, iba.SARequestInvalid)
	})
}

func TestTheKey(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		owner, admin := r.hosts[4], r.hosts[9]
		r.register(owner)
		r.expect("a wrong key", askWithKey(admin, 1, iba.MethodGet, iba.AttrClassPortInfo, 0, &iba.ClassPortInfo{}).Status, satest.Unanswered)
		if n := strings.Count(r.m.Log(), "from H-9 port 1: its SA_Key is wrong"); n != 1 {
			t.Errorf("eleven tries with a wrong key are logged %d times", n)
		}
		for key, want := range map[iba.Key]string{0: ":: [0 0]", secretKey: owner.GID().String() + " [3 4]"} {
			group := ipGroup(1, 0)
			member := satest.Decode[iba.MCMemberRecord](askWithKey(admin, key, iba.MethodGet, iba.AttrMCMemberRecord, iba.MCMemberRecordMGID, &group))
			service := satest.Decode[iba.ServiceRecord](askWithKey(admin, key, iba.MethodGet, iba.AttrServiceRecord, 0, &iba.ServiceRecord{}))
			if got := fmt.Sprintf("%v [%d %d]", member[0].PortGID, uint64(service[0].Key[0]), uint64(service[0].Key[1])); got != want {
				t.Errorf("with key %v: got %s, want %s", key, got, want)
			}
		}
		own := ipGroup(1, iba.JoinFull)
		own.PortGID = owner.GID()
		r.expect("a leave with the key", askWithKey(admin, secretKey, iba.MethodDelete, iba.AttrMCMemberRecord, satest.Leave, &own).Status, 0)
	}, withSecretKey)
}

func TestASourceGIDMustBeTheSenders(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		h := r.hosts[4]
		alias, _ := setAlias(h, 1, 0)
		request := satest.Request{Method: iba.MethodGet, Attribute: iba.AttrClassPortInfo}
		for guid, dropped := range map[iba.GUID]uint64{h.GUID(): 0, alias: 0, r.hosts[5].GUID(): 1} {
			before := r.m.SA().Counters().Dropped["forged_gid"]
			r.m.SA().Receive([]mad.Packet{{
				Address: mad.Address{LID: h.LID(), QP: 1, HasGRH: true, GRH: mad.GRH{GID: iba.MakeGID(iba.DefaultSubnetPrefix, guid)}},
				Data:    request.MAD(99),
			}})
			if got := r.m.SA().Counters().Dropped["forged_gid"] - before; got != dropped {
				t.Errorf("with source GUID %v, %d requests were dropped", guid, got)
			}
		}
	})
}

func TestTheEnhancedTrustModel(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		h := r.hosts[4]
		proxied := ipGroup(1, iba.JoinFull)
		proxied.PortGID = r.hosts[5].GID()
		_, aliasStatus := setAlias(h, 1, 0)
		_, pathStatus := h.Resolve(proxied.PortGID)
		r.expect("a path", pathStatus, 0)
		r.expect("an alias", aliasStatus, satest.Unanswered)
		r.expect("nodes", ask(h, iba.MethodGetTable, iba.AttrNodeRecord, 0, &iba.NodeRecord{}).Status, satest.Unanswered)
		r.expect("nodes with the key", askWithKey(h, secretKey, iba.MethodGetTable, iba.AttrNodeRecord, 0, &iba.NodeRecord{}).Status, 0)
		r.expect("all paths", ask(h, iba.MethodGetTable, iba.AttrPathRecord, iba.PathRecordSGID, &iba.PathRecord{SGID: h.GID()}).Status, satest.Unanswered)
		r.expect("a proxy join", ask(h, iba.MethodSet, iba.AttrMCMemberRecord, satest.JoinIPoIB, &proxied).Status, satest.Unanswered)
		for n, want := range []iba.Status{0, 0, iba.SANoResources} {
			_, status := h.Member(iba.MethodSet, satest.JoinIPoIB, ipGroup(n+1, iba.JoinFull))
			r.expect("a join", status, want)
			r.expect("a service", ask(h, iba.MethodSet, iba.AttrServiceRecord, serviceMask, &iba.ServiceRecord{ID: uint64(n), GID: h.GID(), PKey: 0xffff}).Status, want)
			r.expect("a subscription", ask(h, iba.MethodSet, iba.AttrInformInfo, 0, subscription(iba.TrapNumber(128+n))).Status, want)
		}
		r.join(h, ipGroup(1, iba.JoinFull))
	}, withSecretKey, func(s *config.Settings) {
		s.SAEnhancedTrustModel, s.ETMAllowProxy, s.ETMAllowGUIDInfo = true, false, false
		s.ETMMaxGroups, s.ETMMaxServices, s.ETMMaxSubscriptions = 2, 2, 2
	})
}

func TestTheRateThreshold(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		request := satest.Request{Method: iba.MethodGet, Attribute: iba.AttrClassPortInfo, Tries: 1}
		r.hosts[4].Send(slices.Repeat([][]byte{request.MAD(1)}, 15)...)
		r.expect("another host", r.hosts[5].Ask(request).Status, 0)
		time.Sleep(100 * time.Millisecond)
		r.expect("the same host later", r.hosts[4].Ask(request).Status, 0)
		if got := r.m.SA().Counters().Dropped["over_rate"]; got != 5 {
			t.Errorf("%d of 15 requests were dropped at a threshold of 10", got)
		}
	}, func(s *config.Settings) { s.SARateThreshold = 10 })
}

func TestPartitionsHideAndExpel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "fattree2:8")
		a, b, outsider := r.hosts[4], r.hosts[9], r.hosts[14]
		policy := func(members ...iba.GUID) setting {
			return withPartitions(t, fmt.Sprintf("blue=0x10, ipoib, defmember=full : %s;", strings.Trim(strings.ReplaceAll(fmt.Sprint(members), " ", ","), "[]")))
		}
		r.start(policy(a.GUID(), b.GUID()))
		blue := iba.MCMemberRecord{MGID: satest.Broadcast, PKey: 0x8010, JoinState: iba.JoinFull}
		blue.MGID[4], blue.MGID[5] = 0x80, 0x10
		for h, want := range map[*satest.Host]iba.Status{a: 0, b: 0, outsider: iba.SARequestInvalid} {
			_, status := h.Member(iba.MethodSet, satest.JoinBroadcast, blue)
			r.expect("a join", status, want)
		}
		for h, want := range map[*satest.Host]string{a: "3 1 1", outsider: "2 0 0"} {
			nodes := ask(h, iba.MethodGetTable, iba.AttrNodeRecord, 0, &iba.NodeRecord{})
			groups := ask(h, iba.MethodGetTable, iba.AttrMCMemberRecord, 0, &iba.MCMemberRecord{})
			paths := ask(h, iba.MethodGetTable, iba.AttrPathRecord, iba.PathRecordSGID|iba.PathRecordDGID, &iba.PathRecord{SGID: a.GID(), DGID: b.GID()})
			if got := fmt.Sprint(len(nodes.Records()), len(groups.Records()), len(paths.Records())); got != want {
				t.Errorf("LID %d sees %s nodes, groups and paths, want %s", h.LID(), got, want)
			}
		}
		r.reload(policy(a.GUID()))
		if groups := r.m.SA().Groups(); len(groups[0].Members) != 1 || groups[0].Members[0].GUID != a.GUID() {
			t.Errorf("after a port has left the partition, its group is %v", groups)
		}
	})
}

// damaged makes requests that name a victim, and overwrites random bytes of half of them.
func damaged(random *rand.Rand, victim *satest.Host) []byte {
	member, unsubscribe := ipGroup(1+random.IntN(3), iba.JoinState(random.IntN(16))), subscription(iba.TrapLinkIntegrity)
	member.PortGID, unsubscribe.Subscribe = victim.GID(), uint8(random.IntN(2))
	request := []satest.Request{
		{Attribute: iba.AttrMCMemberRecord, Mask: satest.JoinIPoIB, Record: member.Append(nil)},
		{Attribute: iba.AttrServiceRecord, Mask: serviceMask, Record: (&iba.ServiceRecord{ID: 1, GID: victim.GID(), PKey: 0xffff}).Append(nil)},
		{Attribute: iba.AttrInformInfo, Record: unsubscribe.Append(nil)},
		{Attribute: iba.AttrGUIDInfoRecord, Mask: 0x23, Record: (&iba.GUIDInfoRecord{LID: victim.LID()}).Append(nil)},
		{Attribute: iba.AttrPathRecord, Mask: iba.ComponentMask(random.IntN(1 << 23)), Record: (&iba.PathRecord{SGID: victim.GID(), DGID: member.MGID}).Append(nil)},
		{Attribute: iba.AttrMultiPathRecord, Mask: 3 << 19, Record: (&iba.MultiPathRecord{SGIDCount: 1, DGIDCount: uint8(random.Uint32())}).Append(nil)},
		{Attribute: iba.AttributeID(random.IntN(0x40)), Mask: iba.ComponentMask(random.IntN(8)), Record: []byte{0, byte(random.IntN(50)), 1, 1}},
	}[random.IntN(7)]
	request.Method = []iba.Method{iba.MethodGet, iba.MethodSet, iba.MethodDelete, iba.MethodGetTable, iba.MethodGetMulti}[random.IntN(5)]
	data := request.MAD(random.Uint32())
	for range random.IntN(2) * random.IntN(6) {
		data[2+random.IntN(120)] = byte(random.Uint32())
	}
	return data
}

func TestAFloodOfBadRequestsChangesNothingOfAnothers(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		victim, flooder, random := r.hosts[4], r.hosts[9], rand.New(rand.NewPCG(1, 2))
		r.register(victim)
		before := r.m.SA().Export()
		for range 40 {
			batch := make([][]byte, 500)
			for i := range batch {
				batch[i] = damaged(random, victim)
			}
			flooder.Send(batch...)
			began := time.Now()
			_, pathStatus := victim.Resolve(r.hosts[20].GID())
			r.expect("a path during the flood", pathStatus, 0)
			r.expect("a table during the flood", ask(victim, iba.MethodGetTable, iba.AttrNodeRecord, 0, &iba.NodeRecord{}).Status, 0)
			r.join(victim, ipGroup(1, iba.JoinFull))
			if time.Since(began) >= 100*time.Millisecond {
				t.Fatal("a request had to be repeated")
			}
			synctest.Wait()
		}
		settle()
		after := r.m.SA().Export()
		for _, kept := range before {
			if !slices.ContainsFunc(after, func(r state.Record) bool { return r.Key == kept.Key && slices.Equal(r.Value, kept.Value) }) {
				t.Errorf("record %x has changed", kept.Key)
			}
		}
		r.Check(r.m)
	}, withSecretKey)
}

func FuzzRequests(f *testing.F) {
	for _, attribute := range []iba.AttributeID{iba.AttrPathRecord, iba.AttrMCMemberRecord, iba.AttrServiceRecord, iba.AttrGUIDInfoRecord, iba.AttrSLtoVLRecord} {
		for _, method := range []iba.Method{iba.MethodGetTable, iba.MethodSet} {
			group := ipGroup(1, iba.JoinFull)
			data := (&satest.Request{Method: method, Attribute: attribute, Mask: 1, Record: group.Append(nil)}).MAD(1)
			f.Add(data)
			f.Add(data[:60])
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, "fattree2:4").start()
			r.m.SA().Receive([]mad.Packet{{Address: mad.Address{LID: r.hosts[1].LID(), QP: 1}, Data: data}})
			settle()
			_, status := r.hosts[2].JoinBroadcast()
			r.expect("a join afterwards", status, 0)
		})
	})
}

// A master that has the secret may still be of another version, or faulty.
func FuzzRestoredRecords(f *testing.F) {
	group := ipGroup(1, iba.JoinFull)
	group.MLID = iba.MinMulticastLID + 5
	for _, entry := range []state.Entry{
		state.Group{MCMemberRecord: group}, state.Member{MGID: group.MGID, GUID: 5, State: iba.JoinFull},
		state.Service{Left: 9}, state.Subscription{Port: 5}, state.Alias{Port: 5, Index: 1, GUID: 6},
	} {
		record := state.Change{Entry: entry}.Record()
		f.Add(record.Key, record.Value)
	}
	f.Fuzz(func(t *testing.T, key string, value []byte) {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, "fattree2:4").start()
			r.m.SA().Restore([]state.Record{{Key: key, Value: value}})
			r.m.Reroute()
			settle()
			_, status := r.hosts[2].JoinBroadcast()
			r.expect("a join afterwards", status, 0)
		})
	})
}
