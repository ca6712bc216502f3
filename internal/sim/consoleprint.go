package sim

import (
	"fmt"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

func printing(print func(*Network, *strings.Builder)) func(*Network, *arguments) action {
	return func(n *Network, _ *arguments) action {
		return func(out *strings.Builder) error {
			print(n, out)
			return nil
		}
	}
}

func printViolations(n *Network, out *strings.Builder) {
	all := n.Violations()
	for _, v := range all {
		fmt.Fprintln(out, v)
	}
	fmt.Fprintf(out, "violations: %d\n", len(all))
}

func printStats(n *Network, out *strings.Builder) {
	s := n.Stats()
	fmt.Fprintf(out, "SMPs: %d (%d Sets), traps: %d, lost: %d (%d for want of a VL15 buffer)\n", s.SMPs, s.Sets, s.Traps, s.Lost, s.Overflows)
}

func parseDump(n *Network, args *arguments) action {
	only := optional(args, (*arguments).node)
	return func(out *strings.Builder) error {
		n.guard.lock()
		defer n.guard.unlock()
		for _, d := range n.guard.devices[1:] {
			if only == 0 || only == d.index {
				d.dump(out)
			}
		}
		return nil
	}
}

func (d *device) dump(out *strings.Builder) {
	fmt.Fprintf(out, "%v %q %v %s", d.info.NodeType, d.label, d.info.NodeGUID, d.name())
	if d.off {
		out.WriteString(" (off)")
	}
	for num := range d.ports {
		p := &d.ports[num]
		if num == 0 && d.sw == nil {
			continue
		}
		fmt.Fprintf(out, "\n  [%d] %v/%v", num, p.info.PortState, p.info.PhysicalState)
		if p.isEndPort() {
			fmt.Fprintf(out, " LID %d LMC %d", p.info.LID, p.info.LMC)
		}
		if p.isUp() && p.peer != nil {
			fmt.Fprintf(out, " %v%v to %v", p.info.LinkWidthActive, p.speed, p.peer)
		}
	}
	out.WriteString("\n")
}

func parseRoute(n *Network, args *arguments) action {
	slid, dlid := number[iba.LID](args), number[iba.LID](args)
	key, sl := optional(args, number[iba.PKey]), optional(args, func(a *arguments) uint64 { return a.upTo(15) })
	return func(out *strings.Builder) error {
		n.guard.lock()
		from := n.guard.devices.owner(slid)
		n.guard.unlock()
		if !from.Valid() {
			return fmt.Errorf("no port has LID %d", slid)
		}
		journey := n.Inject(Datagram{From: from.PortRef, VPort: from.VPort, DLID: dlid, SL: iba.SL(sl), PKey: key})
		n.guard.lock()
		defer n.guard.unlock()
		for _, hop := range journey.Hops {
			fmt.Fprintf(out, "leaves %v on VL %d\n", n.guard.devices.port(hop.Exit), hop.VL)
		}
		for _, drop := range journey.Drops {
			fmt.Fprintf(out, "dropped at %v: %s\n", n.guard.devices.port(drop.At), drop.Cause)
		}
		for _, receiver := range journey.Receivers {
			fmt.Fprintf(out, "arrives at %v\n", n.guard.devices.port(receiver))
		}
		for _, guid := range journey.Guests {
			fmt.Fprintf(out, "arrives at the virtual port %v\n", guid)
		}
		return nil
	}
}
