package campaign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

var tenants = []iba.PKey{0x10, 0x11}

// strayKey is in no policy.
const strayKey iba.PKey = 0x8666

// A level is a membership of a partition. A drain is none or full.
type level uint8

const (
	none level = iota
	limited
	full
)

func (l level) String() string { return [...]string{"none", "limited", "full"}[l] }

func levelIn(table []iba.PKey, key iba.PKey) level {
	switch {
	case slices.Contains(table, key|iba.FullMember):
		return full
	case slices.Contains(table, key):
		return limited
	}
	return none
}

// A place is a host's seat in a partition or, with no key, a cable.
type place struct {
	port fabric.PortRef
	key  iba.PKey
}

// An office is the files that all managers read, and the record of the API calls.
type office struct {
	dir     string
	policy  map[place]level
	damaged bool // the file is; policy is the last good one
	ledger  ledger
}

var operatorEvents = []event{changePolicy, damagePolicy, grant, grant, drain, rotateKeys, resweep}

func (w *world) openOffice(d dice) {
	w.office = office{dir: w.t.TempDir(), policy: map[place]level{}, ledger: ledger{}}
	options := w.options + "exit_on_fatal FALSE\n" // or a stall at the start would end a manager, as it should
	if strings.Contains(options, "torus-2QoS") {
		guid := func(name string) iba.GUID {
			f := w.cabling.Load()
			return f.Nodes[slices.IndexFunc(f.Nodes, func(n *fabric.Node) bool { return n.Description == name })].Info.NodeGUID
		}
		w.write("torus.conf", fmt.Sprintf("torus 6 6 6\nxp_link %[1]v %v\nyp_link %[1]v %[3]v\nzp_link %[1]v %[4]v\n", guid("t0-0-0"), guid("t1-0-0"), guid("t0-1-0"), guid("t0-0-1")))
		options += "torus_config " + filepath.Join(w.office.dir, "torus.conf") + "\n"
	}
	if w.protection > 0 {
		w.write("secret", strings.Repeat("5e", 32))
		options += fmt.Sprintf("m_key_per_port TRUE\nkey_secret_file %s\nm_key_protection_level %d\nm_key_lease_period 30\n",
			filepath.Join(w.office.dir, "secret"), w.protection)
	}
	w.write("opensm.conf", options)
	if w.partitioned {
		w.editPolicy(d, len(w.ports))
	}
}

func (w *world) write(name, text string) {
	path := filepath.Join(w.office.dir, name)
	if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, time.Now(), time.Now())); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) editPolicy(d dice, edits int) {
	for range edits {
		w.office.policy[place{pick(d, w.ports...), pick(d, tenants...)}] = pick(d, none, limited, full, full)
	}
	w.savePolicy()
}

func (w *world) policyText() string {
	text := "Default=0x7fff, ipoib : ALL=full" + w.cloud.confinement(w) + ";\n"
	for _, key := range tenants {
		text += fmt.Sprintf("tenant%d=%#x, ipoib : NONE", key, uint16(key))
		for _, port := range w.ports {
			if l := w.office.policy[place{port, key}]; l != none {
				text += fmt.Sprintf(", %v=%v", w.guid(port), l)
			}
		}
		text += ";\n"
	}
	return text
}

func (w *world) savePolicy() {
	for at, l := range w.office.policy {
		w.cloud.give(at, l)
	}
	w.note("save the partition file")
	w.office.damaged = false
	w.write("partitions.conf", w.policyText())
	w.hangUp()
}

// hangUp has every manager read its files, as SIGHUP does.
func (w *world) hangUp() {
	for _, m := range w.managers {
		if m.Manager != nil {
			m.Reload()
		}
	}
}

func changePolicy(w *world, d dice) {
	if w.partitioned {
		w.editPolicy(d, 1+d.IntN(4))
	}
}

func damagePolicy(w *world, d dice) {
	if !w.partitioned {
		return
	}
	// A manager that has yet to read the last good file could not keep it in force.
	for _, m := range w.managers {
		if m.Manager != nil && !w.office.damaged && m.Settings().Stale() {
			return
		}
	}
	text := w.policyText()
	text = pick(d, "", text[:len(text)-2], text+"all=0x10 : ALL=ful;\n")
	w.note("damage the partition file")
	w.office.damaged = true
	w.write("partitions.conf", text)
	w.hangUp()
}

// call makes an API call, if the manager that d picks or one after it takes calls.
func (w *world) call(d dice, do func(context.Context, *manager)) {
	for i, start := 0, d.IntN(len(w.managers)); i < len(w.managers); i++ {
		if m := w.managers[(start+i)%len(w.managers)]; m.Manager != nil && m.Status().Up {
			ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
			defer cancel()
			do(ctx, m)
			return
		}
	}
}

// record enters a call's outcome in the ledger.
func (w *world) record(m *manager, at place, l level, err error) {
	w.recordIn(w.office.ledger, m, at, l, err)
}

func (w *world) recordIn(book ledger, m *manager, at place, l level, err error) {
	w.sleep(0)
	w.note("API of %v: %s, key %#x, becomes %v: %v", m, w.name(at.port), uint16(at.key), l, err)
	var witnesses managerSet
	switch {
	case errors.As(err, new(subnet.Refusal)):
		return
	case err == nil:
		witnesses = m.bit
	}
	for _, p := range w.parts {
		if p.present&witnesses != 0 && !w.disturbed.Load() {
			witnesses = p.present
		}
	}
	book.enter(at, l, m.bit, witnesses)
}

func grant(w *world, d dice) {
	// Few places, so that calls often meet at one.
	at, l := place{pick(d, w.hosts[:2]...).port, pick(d, tenants...)}, pick(d, none, limited, full)
	guids := []iba.GUID{w.guid(at.port)}
	if !w.partitioned {
		return
	}
	w.cloud.give(at, l)
	w.call(d, func(ctx context.Context, m *manager) {
		if l == none {
			w.record(m, at, l, m.Revoke(ctx, at.key, guids))
		} else {
			w.record(m, at, l, m.Grant(ctx, partition.Grant{PKey: at.key, Terms: partition.Terms{Full: l == full}}, guids))
		}
	})
}

// schedule starts or ends a job. That must harm nothing, whatever else is going on.
func schedule(w *world, d dice) {
	job := plan.Job{ID: pick(d, "a", "b", "c"), Strides: []int{1 + d.IntN(3)}}
	for _, i := range d.Perm(len(w.ports))[:d.IntN(len(w.ports)+1)] {
		job.Ranks = append(job.Ranks, []iba.GUID{w.guid(w.ports[i])})
	}
	w.call(d, func(ctx context.Context, m *manager) {
		if len(job.Ranks) < len(w.ports)/3 {
			w.note("API of %v: end job %s: %v", m, job.ID, m.EndJob(ctx, job.ID))
		} else {
			w.note("API of %v: start job %s on %d ports: %v", m, job.ID, len(job.Ranks), m.StartJob(ctx, job))
		}
	})
}

func drain(w *world, d dice) {
	at, l := place{port: pick(d, w.trunks[:3]...)}, pick(d, none, full, full)
	guid := w.cabling.Load().Nodes[at.port.Node].Info.NodeGUID
	w.call(d, func(ctx context.Context, m *manager) {
		if f := m.Snapshot().Fabric; l == none {
			w.record(m, at, l, m.Undrain(ctx, changes.Subject{GUID: guid, Port: at.port.Num}))
		} else if sw := f.ByNodeGUID(guid); sw != 0 {
			w.record(m, at, l, m.Drain(ctx, f, fabric.PortRef{Node: sw, Num: at.port.Num}, "", false))
		}
	})
}

func rotateKeys(w *world, d dice) {
	if w.protection == 0 {
		return
	}
	w.call(d, func(ctx context.Context, m *manager) {
		before := w.net.PortStatus(m.port).Info.MKey
		epoch, err := m.RotateKeys(ctx)
		w.sleep(0)
		w.note("API of %v: rotate the keys to epoch %d: %v", m, epoch, err)
		// A manager that is away may still be counted on, and then the rotation is rightly refused.
		whole := !w.disturbed.Load() && !w.divided.Load() && w.running() == 1<<len(w.managers)-1
		if whole && (err != nil || w.net.PortStatus(m.port).Info.MKey == before) {
			w.t.Fatalf("a rotation on a sound fabric left the old key: %v", err)
		}
	})
}

func resweep(w *world, d dice) {
	how := d.IntN(3)
	w.call(d, func(_ context.Context, m *manager) {
		w.note("API of %v: %s", m, [...]string{"sweep", "heavy sweep", "reroute"}[how])
		if how == 2 {
			m.Reroute()
		} else {
			m.Resweep(how == 1)
		}
	})
}

// confirmWithheld does what an alarm asks for. A new master cannot know whether
// its predecessor took a membership away on purpose, and so leaves that to the operator.
func (w *world) confirmWithheld() {
	for _, m := range w.managers {
		if m.Manager == nil {
			continue
		}
		switch alarms, alarm := m.Status().Alarms, m.Status().Alarms["partitions_withheld"]; {
		case strings.Contains(alarm, "grant them again"):
			w.grantAgain(m)
		case alarm != "" || alarms["partitions_kept"] != "":
			w.savePolicy()
		case alarms["changes"] != "" && w.cloud != nil:
			m.stop()
			m.start()
		}
	}
}

func (w *world) grantAgain(m *manager) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, c := range m.Changes() {
		if p := w.cloud.pod(c.GUID); p != nil && c.IsMember() {
			w.callForPod(ctx, m, p, full)
		} else if at, l := (place{w.cabling.Load().ByPortGUID(c.GUID), c.PKey}), limited; c.IsMember() && at.port.Valid() {
			if c.Full {
				l = full
			}
			w.record(m, at, l, m.Grant(ctx, partition.Grant{PKey: c.PKey, Terms: partition.Terms{Full: c.Full}}, []iba.GUID{c.GUID}))
		}
	}
}
