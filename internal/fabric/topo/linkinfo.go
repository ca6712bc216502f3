package topo

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// iblinkinfo prints a heading for each node and a line for each port. With -l,
// each line starts with its node instead, and has the far end's GUID too:
//
//	Switch: 0xf4521403005764b0 leaf1:
//	    174    2[  ] ==( 4X   10.0 Gbps Active/  LinkUp)==>    27    1[  ] "cn1 HCA-1" ( )
var (
	linkInfoMark    = textfile.Pattern(`\]\s*==\(`)
	linkInfoHeading = textfile.Pattern(`(?i)^(?:(switch):?\s+(0x\w+)|(ca|router):)\s*(.*):$`)
	linkInfoLine    = textfile.Pattern(`(?i)^(?:(0x\w+)\s+)?(?:"(.*)"\s+)?(\d+)\s+(\d+)\[[^]]*\]\s*` +
		`==\(\s*(?:(\d+)X\s+([\d.]+)\s*Gbps(?:\s*\((FDR10)\))?)?[^"]*?==>\s*` +
		`(?:(?:(0x\w+)\s+)?(\d+)\s+(\d+))?\[[^]]*\]\s*"(.*)"\s*\(.*\)`)
)

// A linkInfoPort is a line, whose far end is known by its GUID or else by its address.
type linkInfoPort struct {
	portLine
	far linkInfoAddress
}

type linkInfoAddress struct {
	lid, num    int
	description string
}

func readLinkInfo(b *builder) error {
	var (
		ports   []linkInfoPort
		heading portLine
	)
	for number, text := range b.file.Lines() {
		if parts := linkInfoHeading().FindStringSubmatch(text); parts != nil {
			guid, _ := parseHex(parts[2]) // a port under no GUID is refused
			heading = portLine{own: listedPort{kind: kindOf(parts[1] + parts[3]), guid: guid}, description: parts[4]}
		} else if linkInfoMark().MatchString(text) {
			port, err := parseLinkInfoPort(text, heading)
			if err != nil {
				return b.file.Errorf(number, "%w", err)
			} else if len(ports) == maxPorts {
				return b.file.Errorf(number, "past the limit of %d ports", maxPorts)
			}
			port.number = number
			ports = append(ports, port)
		}
	}
	inferKinds(ports)
	lines, err := b.findFarEnds(ports)
	if err != nil {
		return err
	}
	return b.addPortLines(lines)
}

func parseLinkInfoPort(text string, heading portLine) (linkInfoPort, error) {
	port := linkInfoPort{portLine: heading}
	parts := linkInfoLine().FindStringSubmatch(text)
	if parts == nil {
		return port, errors.New("not a whole line of iblinkinfo (is the file cut off?)")
	}
	number := func(part int) int {
		n, _ := strconv.ParseInt(parts[part], 10, 32) // one that is too large stays so, and is refused later
		return int(n)
	}
	if parts[1] != "" {
		port.own.guid, _ = parseHex(parts[1])
	}
	if port.own.guid == 0 {
		return port, errors.New("neither this line nor a heading above it has the node's GUID")
	}
	port.own.lid, port.own.num = number(3), number(4)
	port.description = strings.TrimSpace(cmp.Or(parts[2], heading.description))
	port.rate = rateOf(parts[5], cmp.Or(parts[7], parts[6]))
	port.peer.guid, _ = parseHex(parts[8])
	port.far = linkInfoAddress{number(9), number(10), strings.TrimSpace(parts[11])}
	return port, nil
}

// inferKinds is for -l, which has no headings: only a switch has several ports under one GUID.
func inferKinds(ports []linkInfoPort) {
	count := map[iba.GUID]int{}
	for _, port := range ports {
		count[port.own.guid]++
	}
	for i := range ports {
		inferred := iba.NodeCA
		if count[ports[i].own.guid] > 1 {
			inferred = iba.NodeSwitch
		}
		ports[i].own.kind = cmp.Or(ports[i].own.kind, inferred)
	}
}

func (b *builder) findFarEnds(ports []linkInfoPort) ([]portLine, error) {
	byAddress, byGUID := map[linkInfoAddress][]listedPort{}, map[iba.GUID]listedPort{}
	for _, port := range ports {
		address := linkInfoAddress{port.own.lid, port.own.num, port.description}
		byAddress[address], byGUID[port.own.guid] = append(byAddress[address], port.own), port.own
	}
	lines := make([]portLine, len(ports))
	for i, port := range ports {
		lines[i] = port.portLine
		if port.far.num == 0 {
			continue
		}
		candidates := byAddress[port.far]
		if known, listed := byGUID[port.peer.guid]; listed {
			known.num = port.far.num
			candidates = []listedPort{known}
		}
		far := fmt.Sprintf("port %d of %q with LID %d", port.far.num, port.far.description, port.far.lid)
		switch len(candidates) {
		case 0:
			return nil, b.file.Errorf(port.number, "%s has no line of its own (is the file cut off, or of some nodes only?)", far)
		case 1:
			lines[i].peer = candidates[0]
		default:
			return nil, b.file.Errorf(port.number, "%d lines could be %s: save iblinkinfo -l, which prints GUIDs", len(candidates), far)
		}
	}
	return lines, nil
}
