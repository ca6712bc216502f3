package history

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

var quiet = slog.New(slog.DiscardHandler)

func TestMergingInAnyOrderGivesTheSame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := Open("", 1, quiet), Open("", 2, quiet)
		a.Acknowledge("both", &Acknowledgement{Note: "first"})
		a.Acknowledge("undone", &Acknowledgement{})
		b.KeepTotals(7, 1, "totals")
		time.Sleep(time.Second)
		b.Acknowledge("both", &Acknowledgement{Note: "second"})
		b.Acknowledge("undone", nil)
		fromA := a.ForStandby().Export()
		a.Merge(b.ForStandby().Export())
		b.Merge(fromA)
		acks := a.Acknowledgements()
		if !maps.Equal(a.ForStandby().Export(), b.ForStandby().Export()) || len(acks) != 1 || acks["both"].Note != "second" || a.Totals(7, 1) != "totals" {
			t.Errorf("one has %q, and the other %q", a.ForStandby().Export(), b.ForStandby().Export())
		}
	})
}

func TestSizeAndAgeAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "history")
		m := Open(path, 1, quiet)
		for i := range 5000 {
			m.Acknowledge(fmt.Sprint(i), &Acknowledgement{})
			time.Sleep(time.Millisecond)
		}
		m.Merge(map[string]string{"Afuture": fmt.Sprint(time.Now().Add(2*day).UnixNano(), " {}"), "Zunknown": "1 {}", "": ""})
		if err := m.Save(); err != nil {
			t.Fatal(err)
		}
		if acks := Open(path, 1, quiet).Acknowledgements(); len(acks) > 4096 || len(acks) < 3800 || acks["4999"] == nil || acks["0"] != nil || acks["future"] != nil {
			t.Errorf("%d are kept", len(acks))
		}
		time.Sleep(31 * day)
		if err := Open(path, 1, quiet).Save(); err != nil {
			t.Fatal(err)
		}
		if records, err := readRecords(path + ".db"); len(records) > 0 || err != nil {
			t.Errorf("a month later, %d are on disk: %v", len(records), err)
		}
	})
}

func TestADamagedFileCostsOnlyTheHistory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	m := Open(path, 1, quiet)
	for i := range 500 {
		m.Acknowledge(fmt.Sprint(i), &Acknowledgement{Note: "a note"})
	}
	if err := m.Save(); err != nil {
		t.Fatal(err)
	}
	sound, _ := os.ReadFile(path + ".db")
	for seed := range uint64(40) {
		random, damaged := rand.New(rand.NewPCG(seed, 0)), []byte(string(sound))
		if seed%2 == 0 {
			damaged = damaged[:random.IntN(len(damaged)/2)]
		}
		for range len(damaged) / 200 {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		}
		path := filepath.Join(t.TempDir(), "history")
		if err := os.WriteFile(path+".db", damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		m := Open(path, 1, quiet)
		m.Acknowledge("new", &Acknowledgement{})
		_ = m.Save() // it may only now come upon the damage
		if err := m.Save(); err != nil || Open(path, 1, quiet).Acknowledgements()["new"] == nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

func TestALossIsKeptThoughANewSurveyLacksItsNode(t *testing.T) {
	whole, err := topo.Load("fattree2:4")
	if err != nil {
		t.Fatal(err)
	}
	host := whole.ByPortGUID(lastHost(whole))
	tracker := flap.Tracker{Log: quiet}
	tracker.Lost(time.Now(), whole, []fabric.Link{{A: whole.Port(host).Peer, B: host}}, 0, nil)
	surveyed := fabric.New()
	for _, n := range whole.Switches() {
		surveyed.Add(n.Info)
	}
	m := Open("", 1, quiet)
	m.Observe(&subnet.Snapshot{Fabric: whole.Clone(), Taken: time.Now()}, nil)
	after := &subnet.Snapshot{Fabric: surveyed.Clone(), Taken: time.Now()}
	m.Observe(after, tracker.Losses())
	if _, losses := m.Recall(after); losses[flap.EndOf(whole, host)] == nil {
		t.Errorf("the loss of %s is forgotten", whole.Name(host.Node))
	}
}

func FuzzRecords(f *testing.F) {
	whole, err := topo.Load("fattree2:4")
	if err != nil {
		f.Fatal(err)
	}
	cut := whole.Clone()
	cut.Remove(cut.Port(cut.ByPortGUID(lastHost(cut))).Peer.Node)
	whole, cut = whole.Clone(), cut.Clone()
	sample := Open("", 1, quiet)
	sample.Observe(&subnet.Snapshot{Fabric: whole, Taken: time.Now()}, nil)
	sample.Observe(&subnet.Snapshot{Fabric: cut, Taken: time.Now()}, nil)
	sample.store.each(lossRecord, func(key, value string, _ time.Time) { f.Add(key, value) })
	f.Add("E1", `{"message":"\u001b[2J"}`)
	f.Fuzz(func(t *testing.T, key, value string) {
		m, journal := Open("", 1, quiet), event.NewJournal()
		m.Merge(map[string]string{key: fmt.Sprint(time.Now().UnixNano(), " ", value)})
		m.Observe(&subnet.Snapshot{Fabric: whole}, nil)
		recalled, losses := m.Recall(&subnet.Snapshot{Fabric: whole})
		for _, loss := range losses.All() {
			loss.IsDown(recalled.Fabric)
		}
		m.recallEvents(journal)
		events, _ := journal.After(0)
		if len(m.Flaps())+len(m.Replacements())+len(m.Acknowledgements()) > 2 || len(events) > 0 && strings.ContainsRune(events[0].Message, '\x1b') {
			t.Error("one record has become several, or is unsafe to print")
		}
	})
}

func lastHost(f *fabric.Fabric) (guid iba.GUID) {
	for _, p := range f.Hosts() {
		guid = p.GUID
	}
	return guid
}
