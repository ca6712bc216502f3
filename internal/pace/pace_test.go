package pace

import (
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/agenda"
)

// A bench is a wire on which each device answers after its own delay, or with none never.
type bench struct {
	*Pacer[int]
	agenda           *agenda.Agenda
	delay            func(device uint64) time.Duration
	overdue          int
	sendsAt          map[time.Time]int
	answered, failed map[uint64]time.Duration
}

var start = time.Unix(0, 0)

func newBench(delay func(uint64) time.Duration) *bench {
	b := &bench{agenda: agenda.New(start), delay: delay, sendsAt: map[time.Time]int{}, answered: map[uint64]time.Duration{}, failed: map[uint64]time.Duration{}}
	b.Pacer = New[int](b, start, 0)
	return b
}

func (b *bench) Transmit(c *Call[int], tid uint32) bool {
	b.sendsAt[b.agenda.Now()]++
	if delay := b.delay(c.Device); delay > 0 {
		b.agenda.After(delay, func() {
			if b.Find(tid) != nil {
				b.answered[c.Device] = b.agenda.Now().Sub(start)
				b.Answered(c, tid)
			}
		})
	}
	return true
}

func (b *bench) GiveUp(c *Call[int], _ int) { b.failed[c.Device] = b.agenda.Now().Sub(start) }
func (b *bench) Overdue(*Call[int])         { b.overdue++ }
func (*bench) Late(uint64, bool)            {}

func (b *bench) run() {
	for b.Stats().Open > 0 {
		b.Send()
		b.agenda.SetNow(b.agenda.Now().Add(100 * time.Microsecond))
		b.SetNow(b.agenda.Now())
		b.agenda.RunDue()
		b.Expire()
	}
}

func TestSilentAndSlowDevicesHoldUpOnlyThemselves(t *testing.T) {
	const devices = 600
	b := newBench(func(device uint64) time.Duration {
		return [...]time.Duration{0, 40 * time.Millisecond, 200 * time.Microsecond, 200 * time.Microsecond}[device%4]
	})
	for device := range uint64(devices) {
		b.Add(&Call[int]{Device: device})
	}
	b.run()
	for device := range uint64(devices) {
		answered, failed := b.answered[device], b.failed[device]
		if silent := device%4 == 0; silent && (failed < 800*time.Millisecond || failed > 1200*time.Millisecond) || !silent && (answered == 0 || answered > 250*time.Millisecond) {
			t.Fatalf("device %d was answered after %v, and given up after %v", device, answered, failed)
		}
	}
}

func TestALongCallIsCalledOverdueOnceAndNotRepeatedEarly(t *testing.T) {
	b := newBench(func(device uint64) time.Duration {
		return [...]time.Duration{time.Millisecond, 900 * time.Millisecond}[device]
	})
	for device := range uint64(2) {
		b.Add(&Call[int]{Device: device, Timeout: time.Second})
		b.run()
	}
	if b.overdue != 1 || b.Stats().Sent != 2 {
		t.Errorf("%d reports of an overdue call, and %d sends", b.overdue, b.Stats().Sent)
	}
}

func TestCallsThatFallDueTogetherAreNotSentTogether(t *testing.T) {
	b := newBench(func(uint64) time.Duration { return 0 })
	for range 100 {
		b.Add(&Call[int]{Urgent: true})
	}
	b.run()
	delete(b.sendsAt, start)
	for at, sends := range b.sendsAt {
		if sends > b.Stats().Window {
			t.Fatalf("%d retries at %v", sends, at.Sub(start))
		}
	}
}

func TestARepairPassesAnAuditWhichDoesNotStarve(t *testing.T) {
	b := newBench(func(uint64) time.Duration { return 200 * time.Microsecond })
	for device := range uint64(2000) {
		b.Add(&Call[int]{Device: device, Priority: [...]Priority{Audit, Repair}[device/1000]})
	}
	b.run()
	if firstAudit, laterAudit, lastRepair := b.answered[0], b.answered[200], b.answered[1999]; firstAudit > lastRepair || laterAudit < lastRepair {
		t.Errorf("audits were answered after %v and %v, and the last repair after %v", firstAudit, laterAudit, lastRepair)
	}
}
