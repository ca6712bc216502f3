package sim

import (
	"strconv"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

func hardwareCommands() []command {
	return []command{
		{"Fade", `"NODE"[PORT] tx|rx|fibre DB [lane N] [over TIME]`, "take light from an optic", parseFade},
		{"BitErrors", `"NODE"[PORT] RATE [lane N]`, "add raw bit errors at its receiver; 0 ends them", parseBitErrors},
		{"Swap", `"NODE"[PORT] [transceiver|active|copper]`, "put in a new transceiver, or cable", parseSwap},
		{"Move", `"NODE"[PORT] "NODE"[PORT]`, "take a cable's end to a free port", parseMove},
		{"Heat", `"NODE"[PORT] CELSIUS`, "heat a switch, or a module; 0 ends that", parseHeat},
		{"Fan", `"SWITCH" FAN RPM`, "hold a fan at a speed", parseFan},
		{"Firmware", `"NODE" VERSION`, "change its firmware's version", parseFirmware},
		{"Registers", `"NODE" answers|coarse|lacks|busy|refuses|ignores`, "change how its firmware answers", parseRegisters},
		{"VSKey", `"NODE" KEY`, "protect its vendor class; 0 ends that", parseVSKey},
	}
}

// A keyword introduces an optional argument.
type keyword string

func (k keyword) String() string { return string(k) }

func readLane(args *arguments) int {
	if _, given := choose(args, keyword("lane")); given {
		return int(args.upTo(opticalLanes - 1))
	}
	return AllLanes
}

func readFadingTime(args *arguments) time.Duration {
	if _, given := choose(args, keyword("over")); !given {
		return 0
	}
	word := args.word()
	over, err := time.ParseDuration(word)
	if err != nil || over < 0 {
		args.fail("%q is not a time, such as 12h", word)
	}
	return over
}

func parseFade(n *Network, args *arguments) action {
	at := args.port()
	part, ok := choose(args, Transmitter, Receiver, Fibre)
	if !ok {
		args.fail("say where the light is lost")
	}
	dB, lane, over := args.real(60), readLane(args), readFadingTime(args)
	return func(*strings.Builder) error { return n.Hardware.Fade(at, part, lane, dB, over) }
}

func parseBitErrors(n *Network, args *arguments) action {
	at, rate, lane := args.port(), args.real(0.5), readLane(args)
	return func(*strings.Builder) error { return n.Hardware.SetBitErrors(at, lane, rate) }
}

func parseSwap(n *Network, args *arguments) action {
	at := args.port()
	kind, _ := choose(args, iba.CableTransceiver, iba.CableActive, iba.CableCopper)
	return func(*strings.Builder) error { return n.Hardware.Swap(at, kind) }
}

func parseMove(n *Network, args *arguments) action {
	from, to := args.port(), args.port()
	return func(*strings.Builder) error { return n.Hardware.Move(from, to) }
}

func parseHeat(n *Network, args *arguments) action {
	at, celsius := args.ports(), args.real(127)
	return func(*strings.Builder) error { return n.Hardware.Heat(at, celsius) }
}

func parseFan(n *Network, args *arguments) action {
	node, tacho, rpm := args.node(), number[uint8](args), number[uint16](args)
	return func(*strings.Builder) error { return n.Hardware.SetFan(node, tacho, rpm) }
}

func parseFirmware(n *Network, args *arguments) action {
	node, word := args.node(), args.word()
	var version iba.FirmwareVersion
	parts := strings.Split(word, ".")
	for i := range version {
		value, err := strconv.ParseUint(parts[min(i, len(parts)-1)], 10, 32)
		if err != nil || len(parts) != len(version) {
			args.fail("%q is not a version, such as 31.2012.1024", word)
		}
		version[i] = uint32(value)
	}
	return silently(func() { n.Hardware.SetFirmware(node, version) })
}

func parseRegisters(n *Network, args *arguments) action {
	node := args.node()
	manner, ok := choose(args, Answers, WholeDBm, Lacks, Busy, Rejects, Hangs)
	if !ok {
		args.fail("say what the firmware is to do")
	}
	return silently(func() { n.Hardware.SetManner(node, manner) })
}

func parseVSKey(n *Network, args *arguments) action {
	node, key := args.node(), number[iba.Key](args)
	return silently(func() { n.Hardware.SetVSKey(node, key) })
}
