package qos

import (
	"math"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

// A service ID is the base of a port space plus a TCP port.
const (
	sdpServices = 0x0001_0000
	tcpServices = 0x0106_0000
	rdsPort     = 18634
	iserPort    = 3260
)

// ulps reads lines of the form "protocol[, criterion values] : SL".
func (p *parser) ulps(b *block) error {
	for _, f := range b.fields {
		level := &Level{Name: f.name.text}
		if err := code(&level.SL, &level.HasSL, 0, 15)(f.value); err != nil {
			return err
		}
		if f.name.keyword() == "default" {
			p.fallback = level
			continue
		}
		r, err := ulpRule(f.name)
		if err != nil {
			return err
		}
		r.level = level
		p.add(r)
	}
	return nil
}

func ulpRule(what piece) (r *rule, err error) {
	protocol, rest, _ := what.cut(",")
	criterion, values, _ := rest.cut(" \t")
	r = &rule{}
	ports := func(base uint64) error {
		err := values.spans(&r.services, math.MaxUint16)
		for i, s := range r.services {
			r.services[i] = span{base + s.low, base + s.high}
		}
		return err
	}
	guids := func() []*portGroup {
		g := &portGroup{}
		err = values.spans(&g.guids, math.MaxUint64)
		g.guids = merged(g.guids)
		return []*portGroup{g}
	}
	switch strings.TrimSpace(protocol.keyword() + " " + criterion.keyword()) {
	case "sdp":
		r.services = ranges{{sdpServices, sdpServices + math.MaxUint16}}
	case "rds":
		r.services = ranges{{tcpServices + rdsPort, tcpServices + rdsPort}}
	case "iser":
		r.services = ranges{{tcpServices + iserPort, tcpServices + iserPort}}
	case "ipoib":
		r.keys = ranges{{uint64(iba.DefaultPKey), uint64(iba.DefaultPKey)}}
	case "sdp port-num":
		err = ports(sdpServices)
	case "rds port-num", "iser port-num":
		err = ports(tcpServices)
	case "ipoib pkey", "any pkey":
		err = values.keys(&r.keys)
	case "any service-id":
		err = values.spans(&r.services, math.MaxUint64)
	case "srp target-port-guid", "any target-port-guid":
		r.destinations = guids()
	case "any source-port-guid":
		r.sources = guids()
	case "any source-target-port-guid":
		r.sources, r.eitherEnd = guids(), true
		r.destinations = r.sources
	default:
		err = what.errorf("unknown rule %v: expected default; sdp, rds or iser [, port-num]; ipoib [, pkey]; srp, target-port-guid; "+
			"or any, with service-id, pkey, source-port-guid, target-port-guid or source-target-port-guid", what)
	}
	return r, err
}
