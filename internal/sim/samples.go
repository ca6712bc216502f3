package sim

import (
	"math"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// sampler is what every device says of its sampling mechanism: five counters of 32 bits, and a tick of 1 µs.
var sampler = iba.PortSamplesControl{Tick: 249, CounterWidth: 4, CounterMask0: 1, CounterMasks1to9: 0o111100000}

var sampled = [...]iba.Counter{
	iba.SampleXmitData: iba.PortXmitData, iba.SampleRcvData: iba.PortRcvData, iba.SampleXmitPkts: iba.PortXmitPkts,
	iba.SampleRcvPkts: iba.PortRcvPkts, iba.SampleXmitWait: iba.PortXmitWait,
}

// A sample measures the steady traffic that a port has when it is asked for.
type sample struct {
	control    iba.PortSamplesControl
	start, end time.Time
	result     [15]uint32
}

func (s *sample) status(now time.Time) iba.SampleStatus {
	switch {
	case s == nil || !now.Before(s.end):
		return iba.SampleDone
	case now.Before(s.start):
		return iba.SampleStarted
	}
	return iba.SampleRunning
}

func (a *pma) samplesControl(d *device, set bool, data []byte) iba.Status {
	var asked iba.PortSamplesControl
	asked.Decode(data)
	if set && d.sample.status(a.clock.now) == iba.SampleDone {
		ports := d.selected(asked.PortSelect)
		if len(ports) != 1 {
			return iba.StatusInvalidField
		}
		d.sample = a.startSample(&ports[0], &asked)
	}
	control := sampler
	control.PortSelect = asked.PortSelect
	if d.sample != nil {
		control = d.sample.control
	}
	control.SampleStatus = d.sample.status(a.clock.now)
	control.Append(data[:0])
	return 0
}

func (a *pma) startSample(p *port, asked *iba.PortSamplesControl) *sample {
	s := &sample{control: sampler}
	s.control.PortSelect, s.control.Tag, s.control.CounterSelect = asked.PortSelect, asked.Tag, asked.CounterSelect
	s.control.SampleStart, s.control.SampleInterval = asked.SampleStart, asked.SampleInterval
	length := time.Duration(asked.SampleInterval) * sampler.TickTime()
	s.start = a.clock.now.Add(time.Duration(asked.SampleStart) * sampler.TickTime())
	s.end = s.start.Add(length)
	for i, quantity := range asked.CounterSelect[:len(sampled)-1] {
		if !p.isUp() || quantity == 0 || int(quantity) >= len(sampled) {
			continue
		}
		a.meter.loads.review()
		held := a.meter.own(p)
		rate := a.meter.loads.routedRate(p, held, sampled[quantity])
		for _, f := range held.flows {
			if f.counter == sampled[quantity] {
				rate += f.perSecond
			}
		}
		s.result[i] = uint32(min(math.Round(rate*length.Seconds()), math.MaxUint32))
	}
	return s
}

func (a *pma) samplesResult(d *device) iba.PortSamplesResult {
	result := iba.PortSamplesResult{SampleStatus: d.sample.status(a.clock.now)}
	if d.sample != nil {
		result.Tag = d.sample.control.Tag
		if result.SampleStatus == iba.SampleDone {
			result.Counter = d.sample.result
		}
	}
	return result
}
