package smp

import (
	"cmp"
	"errors"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// A Model is a kind of device.
type Model struct {
	Vendor uint32
	Device uint16
}

// Conduct is how the devices of one model have answered.
type Conduct struct {
	Model
	// RoundTrips[n] counts the first tries that were answered in less than 2^n microseconds, and no less than half of that.
	RoundTrips [24]uint64
	Longest    time.Duration
	Repeated   uint64 // answered only after another try
	Unanswered uint64
	Refusals   map[Refusal]uint64
}

// A Refusal is a kind of error that a device has answered with.
type Refusal struct {
	Method    iba.Method
	Attribute iba.AttributeID
	Status    iba.Status
}

// mostKinds bounds the models, and each one's kinds of refusal, as devices can make them up.
const mostKinds = 256

type census map[Model]*Conduct

func (cs census) note(info *iba.NodeInfo, c *call, took time.Duration, err error) {
	model := Model{info.VendorID, info.DeviceID}
	conduct := cs[model]
	if conduct == nil && len(cs) == mostKinds {
		return
	} else if conduct == nil {
		conduct = &Conduct{Model: model, Refusals: map[Refusal]uint64{}}
		cs[model] = conduct
	}
	if err != nil {
		status, refused := errors.AsType[iba.Status](err)
		kind := Refusal{c.Value.method, c.Value.op.Attribute, status}
		if refused && (len(conduct.Refusals) < mostKinds || conduct.Refusals[kind] > 0) {
			conduct.Refusals[kind]++
		}
		if Unanswered(err) {
			conduct.Unanswered++
		}
		return
	}
	if c.Sends() > 1 {
		conduct.Repeated++
		return
	}
	conduct.RoundTrips[min(bits.Len64(uint64(took.Microseconds())), len(conduct.RoundTrips)-1)]++
	conduct.Longest = max(conduct.Longest, took)
}

// Census returns a copy of how each model has answered, once its devices were known.
func (s *Scheduler) Census() (all []Conduct) {
	for _, conduct := range s.census {
		all = append(all, *conduct)
		all[len(all)-1].Refusals = maps.Clone(conduct.Refusals)
	}
	slices.SortFunc(all, func(a, b Conduct) int {
		return cmp.Or(cmp.Compare(a.Vendor, b.Vendor), cmp.Compare(a.Device, b.Device))
	})
	return all
}
