package sim

import (
	"fmt"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

func virtualCommands() []command {
	return []command{
		{"Virtualize", `"HOST"[PORT] on|off`, "give it virtual ports, turned on or not", parseVirtualize},
		{"StartVF", `"HOST"[PORT] INDEX GUID [on|off]`, "start a function; on: it needs a LID", parseStartFunction},
		{"StopVF", `"HOST"[PORT] INDEX`, "end a function", parseStopFunction},
		{"VFs", `"HOST"[PORT]`, "show its virtual ports", parseFunctions},
	}
}

func hostPort(n *Network, args *arguments) HostPort {
	at := args.endPort()
	if at.Num == 0 {
		args.fail("a switch has no virtual ports")
	}
	return n.HostPort(at)
}

func parseVirtualize(n *Network, args *arguments) action {
	host, on := hostPort(n, args), args.onOff()
	return silently(func() { host.Virtualize(VirtualHabits{On: on}) })
}

func parseStartFunction(n *Network, args *arguments) action {
	host, index, guid, needsLID := hostPort(n, args), number[uint16](args), number[iba.GUID](args), optional(args, (*arguments).onOff)
	return func(*strings.Builder) error { return host.Start(index, guid, needsLID) }
}

func parseStopFunction(n *Network, args *arguments) action {
	host, index := hostPort(n, args), number[uint16](args)
	return func(*strings.Builder) error { return host.Stop(index) }
}

func parseFunctions(n *Network, args *arguments) action {
	host := hostPort(n, args)
	return func(out *strings.Builder) error {
		for _, v := range host.Functions() {
			fmt.Fprintf(out, "%d %v %v LID %d keys %v\n", v.Index, v.Info.PortGUID, v.Info.State, v.LID, v.PKeys)
		}
		return nil
	}
}
