package topo

import (
	"errors"
	"fmt"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A listedPort is one side of a line of ibnetdiscover -p:
//
//	CA 139 1 0x0002c903004e26b1 4x QDR - SW 142 36 0x0008f10500108c9e ( 'host' - 'switch' )
type listedPort struct {
	kind     iba.NodeType
	lid, num int
	guid     iba.GUID
}

// nodeGUID is inferred, since the list has only port GUIDs: most adapters
// number their ports' GUIDs up from the node's.
func (p listedPort) nodeGUID() iba.GUID {
	if p.kind == iba.NodeSwitch {
		return p.guid
	}
	return p.guid - iba.GUID(p.num)
}

func (p listedPort) label() string { return guidLabel(p.kind, p.nodeGUID()) }

type portLine struct {
	number      int
	own, peer   listedPort // peer is zero where there is no cable
	rate        rate
	description string // own' - 'peer, where there is a cable
}

func (c *cursor) listedPort() (p listedPort, ok bool) {
	switch c.letters() {
	case "sw":
		p.kind = iba.NodeSwitch
	case "ca":
		p.kind = iba.NodeCA
	case "rt":
		p.kind = iba.NodeRouter
	default:
		return p, false
	}
	var hasLID, hasNum bool
	p.lid, hasLID = c.number()
	p.num, hasNum = c.number()
	if !hasLID || !hasNum {
		return p, false
	}
	p.guid, ok = parseHex(c.word())
	return p, ok
}

// isPortList reports whether a line of ibnetdiscover -p comes before any port of a record.
func isPortList(file textfile.File) bool {
	for _, line := range file.Lines() {
		c := cursor(line)
		if _, ok := c.portNumber(); ok {
			return false
		}
		if _, ok := c.listedPort(); ok {
			return true
		}
	}
	return false
}

func readPortList(b *builder) error {
	var lines []portLine
	portCount := map[string]int{}
	descriptions := map[listedPort]string{}
	for number, text := range b.file.Lines() {
		c := cursor(text)
		own, ok := c.listedPort()
		if !ok {
			continue
		}
		line := portLine{number: number, own: own}
		if err := line.readRest(c); err != nil {
			return b.file.Errorf(number, "%w", err)
		} else if len(lines) == maxPorts {
			return b.file.Errorf(number, "past the limit of %d ports", maxPorts)
		}
		lines = append(lines, line)
		portCount[own.label()] = max(portCount[own.label()], own.num)
		descriptions[own] = line.description
	}
	for _, line := range lines {
		description := ownDescription(line.description, descriptions[line.peer])
		if err := b.addListed(line, portCount[line.own.label()], description); err != nil {
			return b.file.Errorf(line.number, "%w", err)
		}
	}
	return nil
}

func (l *portLine) readRest(c cursor) error {
	l.rate = parseRate(c.word() + c.word())
	cabled, ok := c.take('-'), true
	if cabled {
		l.peer, ok = c.listedPort()
	}
	_, description, after, quoted := splitQuoted(string(c), '\'')
	if !ok || !quoted || cabled != strings.Contains(after, ")") {
		return errors.New("not a whole line of ibnetdiscover -p (is the file cut off?)")
	}
	l.description = description
	return nil
}

// ownDescription takes the first of a line's two descriptions. Either may
// contain the separator, but the far end's line has them the other way round.
func ownDescription(both, reversed string) string {
	const separator, longest = "' - '", 256
	for at := range min(len(both), longest) {
		if peer, ok := strings.CutPrefix(both[at:], separator); ok && reversed == peer+separator+both[:at] {
			return both[:at]
		}
	}
	return both
}

func (b *builder) addListed(line portLine, ports int, description string) (err error) {
	own := line.own
	node := b.byLabel[own.label()]
	if node == 0 {
		if node, err = b.addNode(iba.NodeInfo{NodeType: own.kind, NodeGUID: own.nodeGUID()}, ports, own.label(), description); err != nil {
			return err
		}
	}
	port, err := b.portOf(node, own.num)
	if err != nil {
		return err
	}
	if line.peer.kind != 0 {
		b.ends = append(b.ends, cableEnd{
			line: line.number, port: port, guid: own.guid, peer: line.peer.label(), peerNum: line.peer.num, rate: line.rate,
		})
	}
	if own.kind == iba.NodeSwitch {
		port = fabric.PortRef{Node: node}
	}
	return b.setAddress(port, own.lid, 0)
}

// guidLabel is the label that ibnetdiscover gives a node.
func guidLabel(kind iba.NodeType, guid iba.GUID) string {
	return fmt.Sprintf("%c-%016x", keywords(kind).initial, uint64(guid))
}
