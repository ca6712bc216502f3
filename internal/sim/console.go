package sim

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

// A command reads its arguments and returns what to do, which is done only if all were good.
type command struct {
	name, usage, help string
	parse             func(n *Network, args *arguments) action
}

type action func(out *strings.Builder) error

func silently(do func()) action {
	return func(*strings.Builder) error {
		do()
		return nil
	}
}

// Console carries out one line of the simulator's console, and returns what it prints.
func (n *Network) Console(line string) (string, error) {
	args := splitArguments(n, line)
	if !args.more() || strings.HasPrefix(args.words[0], "#") {
		return "", nil
	}
	name := args.word()
	for _, c := range commands(n) {
		if !strings.EqualFold(c.name, name) {
			continue
		}
		actions, err := c.parseForEach(args)
		var out strings.Builder
		for i := 0; i < len(actions) && err == nil; i++ {
			err = actions[i](&out)
		}
		return out.String(), err
	}
	return "", fmt.Errorf("unknown command %q; try Help", name)
}

// parseForEach reads the line once for each of the places that its first name stands for.
func (c *command) parseForEach(args *arguments) (actions []action, err error) {
	for words := args.words; args.turn == 0 || args.turn < len(args.places); args.turn++ {
		args.words, args.named = words, false
		actions = append(actions, c.parse(args.network, args))
		if args.more() {
			args.fail("unexpected %q", args.word())
		}
		if args.err != nil {
			return nil, fmt.Errorf("%w; usage: %s %s", args.err, c.name, c.usage)
		}
	}
	return actions, nil
}

// ConsoleHelp lists the commands of Console.
func ConsoleHelp() string {
	var text strings.Builder
	for _, c := range commands(new(Network)) {
		fmt.Fprintf(&text, "%-58s %s\n", c.name+" "+c.usage, c.help)
	}
	return text.String()
}

func commands(n *Network) []command {
	return append([]command{
		{"Unlink", `"NODE"[PORT]`, "pull a cable, or all of a node's", onPorts(n.Unlink)},
		{"ReLink", `"NODE"[PORT]`, "put back what was pulled", onPorts(n.Relink)},
		{"Clear", `"NODE"[PORT]`, "unlink, and reset the ports", onPorts(n.Defects.Clear)},
		{"Link", `"NODE"[PORT] "NODE"[PORT]`, "lay a new cable", parseLink},
		{"Degrade", `"NODE"[PORT] [WIDTH] [SPEED]`, "retrain to at most 1x, QDR...; neither: repair", parseDegrade},
		{"Error", `"NODE"[PORT] PERCENT [ATTRIBUTE]`, "lose packets with the link up", parseError},
		{"Unreliable", `LOSS% [DUPLICATE% [DELAY]]`, "harm MADs everywhere", parseUnreliable},
		{"PowerOff", `"NODE"`, "switch a node off", onNode(n.PowerOff)},
		{"PowerOn", `"NODE"`, "switch it on, cold", onNode(n.PowerOn)},
		{"Reboot", `"NODE"`, "both", onNode(n.Reboot)},
		{"Silence", `"NODE" on|off`, "hang its management processor", onSwitchable(n.Defects.Silence)},
		{"Slow", `"NODE" TIME`, "make it take that long over each SMP", parseSlow},
		{"Conduct", `"NODE" ATTRIBUTE obeys|refuses|discards|ignores`, "make it stubborn about one attribute", parseConduct},
		{"LoseTraps", `"NODE" on|off`, "lose its traps", onSwitchable(n.Defects.LoseTraps)},
		{"Stall", `"NODE" on|off`, "freeze the programs attached to it", onSwitchable(n.Defects.Stall)},
		{"Trap", `"NODE"[PORT] 128|129|130|131|144`, "raise a trap", parseTrap},
		{"Garble", `"NODE" PERCENT`, "damage its replies; 0 ends a Lie too", parseGarble},
		{"Lie", `"NODE" ATTRIBUTE OFFSET BYTE`, "falsify one byte of an attribute", parseLie},
		{"Guid", `"NODE"[PORT] GUID`, "change a node's or a port's GUID", parseGUID},
		{"Describe", `"NODE" "TEXT"`, "change its description", parseDescribe},
		{"Baselid", `"NODE"[PORT] LID [LMC]`, "change a LID behind the manager's back", parseBaseLID},
		{"Forward", `"SWITCH" LID PORT...`, "change a forwarding entry likewise", parseForward},
		{"PKeys", `"NODE"[PORT] PKEY...`, "change a P_Key table likewise", parsePKeys},
		{"PerformanceSet", `"NODE"[PORT] ATTRIBUTE.COUNTER=VALUE`, "set a counter", parsePerformanceSet},
		{"Rate", `"NODE"[PORT] COUNTER PER-SECOND`, "make a counter grow", parseRate},
		{"Traffic", `"NODE"[PORT] BYTES-PER-SECOND`, "send steady traffic; a host's follows the routes", parseTraffic},
		{"Load", `PERCENT`, "have every host send that share of its link", parseLoad},
		{"Redirect", `"NODE" on|off`, "redirect performance requests", onSwitchable(n.Setup.redirect)},
		{"Route", `FROM-LID TO-LID [PKEY [SL]]`, "send a data packet and show its way", parseRoute},
		{"Dump", `["NODE"]`, "show nodes and their ports", parseDump},
		{"Violations", "", "list the rules that managers broke", printing(printViolations)},
		{"Stats", "", "count SMPs and losses", printing(printStats)},
	}, slices.Concat(hardwareCommands(), virtualCommands())...)
}

func parseLink(n *Network, args *arguments) action {
	a, b := args.port(), args.port()
	return func(*strings.Builder) error { return n.Link(a, b) }
}

func parseDegrade(n *Network, args *arguments) action {
	at := args.ports()
	width, _ := choose(args, iba.Width1x, iba.Width2x, iba.Width4x, iba.Width8x, iba.Width12x)
	speed, _ := choose(args, iba.SDR, iba.DDR, iba.QDR, iba.FDR10, iba.FDR, iba.EDR, iba.HDR, iba.NDR, iba.XDR)
	return silently(func() { n.Defects.Degrade(at, width, speed) })
}

func parseError(n *Network, args *arguments) action {
	at, rate, attribute := args.ports(), args.percent(), optional(args, number[iba.AttributeID])
	return silently(func() { n.Defects.SetLossRate(at, rate, attribute) })
}

func parseUnreliable(n *Network, args *arguments) action {
	loss, duplicate, delay := args.percent(), optional(args, (*arguments).percent), optional(args, (*arguments).duration)
	return silently(func() { n.Defects.SetUnreliability(loss, duplicate, delay) })
}

func parseSlow(n *Network, args *arguments) action {
	node, each := args.node(), args.duration()
	return silently(func() { n.Defects.SetServiceTime(node, each) })
}

func parseConduct(n *Network, args *arguments) action {
	node, attribute := args.node(), number[iba.AttributeID](args)
	conduct, ok := choose(args, Obeys, Refuses, Discards, Ignores)
	if !ok {
		args.fail("say what the node is to do")
	}
	return silently(func() { n.Defects.SetConduct(node, attribute, conduct) })
}

func parseTrap(n *Network, args *arguments) action {
	at, trap := args.port(), number[iba.TrapNumber](args)
	if trap != iba.TrapLocalChange && (trap < iba.TrapLinkState || trap > iba.TrapFlowControl) {
		args.fail("trap %d cannot be raised by hand", trap)
	}
	return silently(func() { n.Defects.RaiseTrap(at, trap) })
}

func parseGarble(n *Network, args *arguments) action {
	node, rate := args.node(), args.percent()
	return silently(func() { n.Defects.Garble(node, rate) })
}

func parseLie(n *Network, args *arguments) action {
	node, attribute := args.node(), number[iba.AttributeID](args)
	offset, value := args.upTo(iba.SMPDataSize-1), number[uint8](args)
	return silently(func() {
		n.Defects.SetTamper(node, func(request iba.Header, reply []byte) bool {
			if request.Class.IsSMP() && request.Attribute == attribute {
				reply[iba.SMPDataOffset+offset] = value
			}
			return true
		})
	})
}

func parseGUID(n *Network, args *arguments) action {
	at, guid := args.ports(), number[iba.GUID](args)
	return silently(func() { n.Setup.SetGUID(at, guid) })
}

func parseDescribe(n *Network, args *arguments) action {
	node, text := args.node(), strings.Trim(args.word(), `"`)
	return silently(func() { n.Setup.Describe(node, text) })
}

func parseBaseLID(n *Network, args *arguments) action {
	at, lid := args.endPort(), iba.LID(args.upTo(uint64(iba.MaxUnicastLID)))
	hasLMC, lmc := args.more(), optional(args, func(a *arguments) uint64 { return a.upTo(7) })
	return silently(func() {
		n.Setup.EditPortInfo(at, func(info *iba.PortInfo) {
			info.LID = lid
			if hasLMC {
				info.LMC = uint8(lmc)
			}
		})
	})
}

func parseForward(n *Network, args *arguments) action {
	sw, lid, exits := args.node(), iba.LID(args.upTo(uint64(iba.MaxMulticastLID))), rest(args, number[uint8])
	if args.err == nil && n.guard.devices[sw].sw == nil {
		args.fail("only a switch forwards")
	}
	if lid.IsMulticast() {
		return silently(func() { n.Setup.SetMulticastExits(sw, lid, exits...) })
	}
	if len(exits) != 1 {
		args.fail("a unicast LID takes one port")
	}
	return silently(func() { n.Setup.SetExit(sw, lid, exits[0]) })
}

func parsePKeys(n *Network, args *arguments) action {
	at, keys := args.port(), rest(args, number[iba.PKey])
	return silently(func() { n.Setup.SetPKeys(at, keys...) })
}

// parsePerformanceSet sets one of a port's two sets of counters, as ibsim does.
// An error counter shows in both, since ibsim has no other way to set its wide form.
func parsePerformanceSet(n *Network, args *arguments) action {
	at := args.port()
	attribute, assignment, _ := strings.Cut(strings.Join(rest(args, (*arguments).word), ""), ".")
	name, text, _ := strings.Cut(assignment, "=")
	args.words = []string{name, text}
	wide := strings.EqualFold(attribute, "PortCountersExtended")
	if !wide && !strings.EqualFold(attribute, "PortCounters") {
		args.fail("the attribute is PortCounters or PortCountersExtended")
	}
	counter, value := args.counter(), number[uint64](args)
	return silently(func() {
		n.Traffic.editCounters(at, func(c *counters) {
			c.pin(counter)
			if wide || counter.IsAdditional() {
				c.wide[counter] = value
			}
			if !wide {
				c.narrow[counter] = value
			}
		})
	})
}

const maxRate = math.MaxUint32 * 1e3 // per second, which is past the fastest link's bytes

func parseRate(n *Network, args *arguments) action {
	at, counter, rate := args.port(), args.counter(), args.real(maxRate)
	return silently(func() { n.Traffic.SetRate(at, counter, rate) })
}

func parseTraffic(n *Network, args *arguments) action {
	at, rate := args.ports(), args.real(maxRate)
	return silently(func() { n.Traffic.SetTraffic(at, rate) })
}

func parseLoad(n *Network, args *arguments) action {
	share := args.percent()
	return silently(func() { n.Traffic.SetLoad(share) })
}
