package perf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// sampleGrace is how long after its end a sample may take to be reported done.
const sampleGrace = 2 * time.Second

// A Sample is what a port's own timer counted in one short interval.
type Sample struct {
	Time      time.Time         `json:"time"`
	Seconds   float64           `json:"seconds"`
	Counts    map[string]uint32 `json:"counts" doc:"By counter name. Data is in words of 4 bytes, and waiting in ticks"`
	Saturated bool              `json:"saturated,omitempty" doc:"A count is too low: sample for a shorter time"`
}

// sampled are the quantities that every agent offers, in the order of their select values.
var sampled = [...]iba.Counter{iba.PortXmitData, iba.PortRcvData, iba.PortXmitPkts, iba.PortRcvPkts, iba.PortXmitWait}

// Sample has a port count its traffic for one interval. It changes none of the running counters.
func (m *Monitor) Sample(ctx context.Context, snapshot *subnet.Snapshot, port fabric.PortRef, interval time.Duration) (Sample, error) {
	if m.cfg.Subnet() == nil || snapshot.Routing == nil {
		return Sample{}, ErrNotMaster
	}
	p := m.newPoll(ctx, snapshot)
	m.mu.Lock()
	t := m.state(p.Fabric.Nodes[port.Node]).target(p.Fabric, port)
	m.mu.Unlock()

	control := iba.PortSamplesControl{PortSelect: port.Num}
	if err := p.call(t, iba.MethodGet, iba.AttrPortSamplesControl, &control); err != nil {
		return Sample{}, fmt.Errorf("Get(PortSamplesControl): %w", err)
	}
	tick := control.TickTime()
	switch {
	case control.SampleStatus != iba.SampleDone:
		return Sample{}, errors.New("the node is taking another sample")
	case interval/tick > math.MaxUint32:
		return Sample{}, fmt.Errorf("the port samples for at most %v", tick*math.MaxUint32)
	}
	tag, ticks, counters := uint16(rand.Uint32()), max(interval/tick, 1), sampleCounters(&control)
	control.PortSelect, control.Tag, control.SampleStart, control.SampleInterval = port.Num, tag, 0, uint32(ticks)
	control.CounterSelect = [len(control.CounterSelect)]uint16{}
	for i := range counters {
		control.CounterSelect[i] = iba.SampleXmitData + uint16(i)
	}
	sample := Sample{Time: time.Now(), Seconds: (ticks * tick).Seconds(), Counts: map[string]uint32{}}
	if err := p.call(t, iba.MethodSet, iba.AttrPortSamplesControl, &control); err != nil {
		return Sample{}, fmt.Errorf("Set(PortSamplesControl): %w", err)
	}
	result, err := p.awaitSample(ctx, t, tag, interval)
	if err != nil {
		return Sample{}, err
	}
	for i, c := range sampled[:counters] {
		sample.Counts[c.String()] = result.Counter[i]
		sample.Saturated = sample.Saturated || uint64(result.Counter[i]) >= 1<<min(16+4*control.CounterWidth, 32)-1
	}
	return sample, nil
}

// sampleCounters is how many of the sampled quantities the agent can count at once.
func sampleCounters(control *iba.PortSamplesControl) int {
	const maskBits, masks = 3, 9
	count := 1
	for count < len(sampled) && control.CounterMasks1to9>>(maskBits*(masks-count))&1 != 0 {
		count++
	}
	return count
}

func (p *poll) awaitSample(ctx context.Context, t target, tag uint16, interval time.Duration) (*iba.PortSamplesResult, error) {
	deadline := time.Now().Add(interval + sampleGrace)
	for wait := interval; time.Now().Before(deadline); wait = time.Millisecond + interval/10 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		var result iba.PortSamplesResult
		switch err := p.call(t, iba.MethodGet, iba.AttrPortSamplesResult, &result); {
		case err != nil:
			return nil, fmt.Errorf("Get(PortSamplesResult): %w", err)
		case result.Tag != tag:
			return nil, errors.New("someone else is sampling the node")
		case result.SampleStatus == iba.SampleDone:
			return &result, nil
		}
	}
	return nil, errors.New("the sample did not end")
}

// call is ask, waiting for the answer.
func (p *poll) call(t target, method iba.Method, id iba.AttributeID, value attribute) (err error) {
	p.newExchange(t).ask(method, id, value, func(e error) { err = e })
	_ = p.batch.Wait() // the callback has had the same error
	return err
}
