package topo

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A listedPort is one side of a line of ibnetdiscover -p:
//
//	CA 139 1 0x0002c903004e26b1 4x QDR - SW 142 36 0x0008f10500108c9e ( 'host' - 'switch' )
type listedPort struct {
	kind     iba.NodeType
	lid, num int
	guid     iba.GUID
	node     iba.GUID // 0 where the format does not give it
}

// nodeGUID is inferred where a list has only port GUIDs: most adapters
// number their ports' GUIDs up from the node's.
func (p listedPort) nodeGUID() iba.GUID {
	if p.kind == iba.NodeSwitch {
		return cmp.Or(p.node, p.guid)
	}
	return cmp.Or(p.node, p.guid-iba.GUID(p.num))
}

func (p listedPort) label() string { return guidLabel(p.kind, p.nodeGUID()) }

type portLine struct {
	number      int
	own, peer   listedPort // peer is zero where there is no cable
	rate        rate
	description string // its node's; ibnetdiscover -p has own' - 'peer, where there is a cable
}

// kindOf reads the word for a type of node. It is 0 for any other.
func kindOf(word string) iba.NodeType {
	switch strings.ToLower(word) {
	case "sw", "switch":
		return iba.NodeSwitch
	case "ca", "hca":
		return iba.NodeCA
	case "rt", "router":
		return iba.NodeRouter
	}
	return 0
}

func (c *cursor) listedPort() (p listedPort, ok bool) {
	p.kind = kindOf(c.letters())
	if p.kind == 0 {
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

var typewriter = strings.NewReplacer("‘", "'", "’", "'", " – ", " - ")

func readPortList(b *builder) error {
	var lines []portLine
	descriptions := map[listedPort]string{}
	for number, text := range b.file.Lines() {
		if !strings.Contains(text, "'") { // each line has quotes, unless a word processor has had it
			text = typewriter.Replace(text)
		}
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
		descriptions[own] = line.description
	}
	for i, line := range lines {
		lines[i].description = ownDescription(line.description, descriptions[line.peer])
	}
	return b.addPortLines(lines)
}

// addPortLines is for the lists that say no more of a node than its ports do.
func (b *builder) addPortLines(lines []portLine) error {
	portCount := map[string]int{}
	for _, line := range lines {
		portCount[line.own.label()] = max(portCount[line.own.label()], line.own.num)
	}
	for _, line := range lines {
		if err := b.addListed(line, iba.NodeInfo{}, portCount[line.own.label()], line.description); err != nil {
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

func (b *builder) addListed(line portLine, info iba.NodeInfo, ports int, description string) (err error) {
	own := line.own
	node := b.byLabel[own.label()]
	if node == 0 {
		info.NodeType, info.NodeGUID = own.kind, own.nodeGUID()
		node, err = b.addNode(info, ports, own.label(), description)
		if err != nil {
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
