package sim_test

import (
	"math"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/mad"
)

// perfRequest is addressed to the switch "right".
func perfRequest(method iba.Method, id iba.AttributeID, value attribute) mad.Packet {
	h := iba.PerfHeader{Header: iba.Header{BaseVersion: 1, Class: iba.ClassPerf, ClassVersion: 1, Method: method, Attribute: id}}
	return mad.Packet{Address: mad.Address{LID: iba.LID(right), QP: 1}, Data: value.Append(h.Append(nil))}
}

func (r *rig) perf(method iba.Method, id iba.AttributeID, value attribute) iba.Status {
	return r.call(perfRequest(method, id, value), value)
}

func TestCountersSaturateAndClear(t *testing.T) {
	active(t, func(r *rig) {
		r.console(`Traffic "b"[1] 4e9`)
		r.console(`Rate "right"[1] symbolerrorcounter 0.5`)
		r.Traffic.AddCounter(at(right, 2), iba.SymbolErrorCounter, 100)
		time.Sleep(10 * time.Second)
		narrow, wide := iba.PortCounters{PortSelect: iba.AllPorts}, iba.PortCountersExtended{PortSelect: 1}
		r.perf(iba.MethodGet, iba.AttrPortCounters, &narrow)
		equal(t, "narrow data", narrow.PortRcvData, math.MaxUint32)
		equal(t, "errors of all ports", narrow.SymbolErrorCounter, 105)

		narrow.Select(iba.PortRcvData)
		r.perf(iba.MethodSet, iba.AttrPortCounters, &narrow)
		r.perf(iba.MethodGet, iba.AttrPortCountersExtended, &wide)
		equal(t, "cleared data", narrow.PortRcvData, 0)
		equal(t, "errors that were not selected", narrow.SymbolErrorCounter, 105)
		equal(t, "wide data", wide.PortRcvData, 1e10)

		r.Unlink(at(b, 1))
		time.Sleep(time.Minute)
		r.perf(iba.MethodGet, iba.AttrPortCountersExtended, &wide)
		equal(t, "data over a dead link", wide.PortRcvData, 1e10)
		equal(t, "LinkDownedCounter", wide.LinkDownedCounter, 1)
		equal(t, "a missing port", r.perf(iba.MethodGet, iba.AttrPortCounters, &iba.PortCounters{PortSelect: 21}), iba.StatusInvalidField)
	})
}

func TestOldAgentThatRedirects(t *testing.T) {
	active(t, func(r *rig) {
		r.Setup.SetPerfAgent(right, sim.PerfAgent{Level: sim.PerfBasic, Redirect: true})
		var info iba.ClassPortInfo
		equal(t, "on QP1", r.call(perfRequest(iba.MethodGet, iba.AttrPortCounters, new(iba.PortCounters)), &info), iba.StatusRedirect)
		for id, want := range map[iba.AttributeID]iba.Status{iba.AttrPortCounters: 0, iba.AttrPortCountersExtended: iba.StatusUnsupportedAttribute} {
			request := perfRequest(iba.MethodGet, id, new(iba.PortCounters))
			request.LID, request.QP = info.RedirectLID, info.RedirectQP
			equal(t, "redirected", r.call(request, new(iba.PortCounters)), want)
		}
	})
}

func TestSample(t *testing.T) {
	active(t, func(r *rig) {
		r.Traffic.SetTraffic(at(right, 1), 4e6)
		control := iba.PortSamplesControl{PortSelect: 1, SampleInterval: 500_000, Tag: 7, CounterSelect: [15]uint16{iba.SampleRcvData, iba.SampleXmitData}}
		r.perf(iba.MethodSet, iba.AttrPortSamplesControl, &control)
		equal(t, "status", control.SampleStatus, iba.SampleRunning)
		control.Tag = 8
		r.perf(iba.MethodSet, iba.AttrPortSamplesControl, &control)

		time.Sleep(time.Duration(control.SampleInterval) * control.TickTime())
		var result iba.PortSamplesResult
		r.perf(iba.MethodGet, iba.AttrPortSamplesResult, &result)
		equal(t, "result", result, iba.PortSamplesResult{Tag: 7, Counter: [15]uint32{0, 500_000}})
	})
}
