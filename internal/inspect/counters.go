package inspect

import (
	"math"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/perf"
)

// A Meter describes what ports have counted.
type Meter struct {
	Fabric  *fabric.Fabric
	Monitor *perf.Monitor
}

// Counters are one port's.
type Counters struct {
	Place
	PolledAt   time.Time         `json:"polled_at"`
	Totals     map[string]uint64 `json:"totals" doc:"Under perfquery's names. Data is in words of 4 bytes. A counter that the port lacks is absent"`
	MostErrors uint64            `json:"most_errors" doc:"The highest total among the error counters, without the link reset of this manager's bring-up"`
	Saturated  []string          `json:"saturated,omitempty" doc:"Counters that have stopped at their limit, so that their totals are too low"`
	Xmit       float64           `json:"xmit_bytes_per_second"`
	Rcv        float64           `json:"rcv_bytes_per_second"`
	Stalled    float64           `json:"stalled" doc:"Of the time that the port had data to send, the least share that it could not"`
	Redirect   *Redirect         `json:"redirect,omitempty"`
	History    []perf.Load       `json:"history,omitempty" doc:"Shares of the link at the latest polls; only where one node is asked for"`
}

// A Redirect is where a port has its counters read.
type Redirect struct {
	LID iba.LID `json:"lid"`
	QP  uint32  `json:"qp"`
}

// MostErrors is the highest total among a port's error counters.
func (m Meter) MostErrors(r fabric.PortRef) uint64 {
	reading, _ := m.Monitor.Read(m.Fabric, r)
	return m.mostErrors(r, reading.Totals)
}

func (m Meter) mostErrors(r fabric.PortRef, totals iba.CounterValues) (most uint64) {
	if p := m.Fabric.Port(r); p.Reset || p.Peer.Valid() && m.Fabric.Port(p.Peer).Reset {
		totals[iba.LinkDownedCounter] = max(totals[iba.LinkDownedCounter], 1) - 1
	}
	for c := range iba.NumCounters {
		if perf.IsError(c) {
			most = max(most, totals[c])
		}
	}
	return most
}

// Counters returns a port's counters, if it was ever polled.
func (m Meter) Counters(r fabric.PortRef, withHistory bool) (Counters, bool) {
	reading, polled := m.Monitor.Read(m.Fabric, r)
	if !polled {
		return Counters{}, false
	}
	counters := Counters{Place: *PlaceOf(m.Fabric, r), PolledAt: reading.At, Totals: make(map[string]uint64, iba.NumCounters), MostErrors: m.mostErrors(r, reading.Totals)}
	if m.Fabric.Port(r).Peer.Valid() {
		counters.Xmit, counters.Rcv, counters.Stalled = reading.Xmit, reading.Rcv, reading.Stalled
	}
	for c := range iba.NumCounters {
		if reading.Valid.Has(c) {
			counters.Totals[c.String()] = reading.Totals[c]
		}
		if reading.Saturated.Has(c) {
			counters.Saturated = append(counters.Saturated, c.String())
		}
	}
	if to := m.Monitor.Redirect(m.Fabric, r); to != nil {
		counters.Redirect = &Redirect{to.LID, to.QP}
	}
	if withHistory {
		counters.History = reading.History()
	}
	return counters, true
}

func (m Meter) loadPercent(a, b fabric.PortRef) int32 {
	return int32(math.Round(100 * max(m.Monitor.Load(m.Fabric, a), m.Monitor.Load(m.Fabric, b))))
}
