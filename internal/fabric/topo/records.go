package topo

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// recordReader reads the format that ibnetdiscover prints and ibsim loads: for
// each node some settings, a header, and a line for each cabled port.
type recordReader struct {
	*builder
	node        fabric.NodeIndex // the one whose ports follow
	next        iba.NodeInfo     // what the settings say of the next node
	pendingLine int              // of a setting that no header has followed yet
	defaultRate rate
	// As in ibsim, a node without a GUID of its own gets the next one for its type.
	guidBase, nextGUID [iba.NodeRouter + 1]iba.GUID
}

// errForeign marks a line that is no part of the format, such as a title or a prompt.
var errForeign = errors.New("expected a node, a port or a setting")

func readRecords(b *builder) error {
	r := &recordReader{builder: b}
	r.guidBase[iba.NodeCA], r.guidBase[iba.NodeSwitch], r.guidBase[iba.NodeRouter] = 0x100000, 0x200000, 0x300000
	r.nextGUID = r.guidBase

	// Foreign lines may stand above and below the records. Among them, one may be a damaged record.
	foreignLine := 0
	for number, line := range b.file.Lines() {
		if line == "" || line[0] == '#' {
			continue
		}
		switch err := r.readLine(number, cursor(line)); {
		case err == errForeign:
			if r.node != 0 && foreignLine == 0 && !isToolChatter(line) {
				foreignLine = number
			}
		case err != nil:
			return b.file.Errorf(number, "%w", err)
		case foreignLine != 0:
			return b.file.Errorf(foreignLine, "%w", errForeign)
		}
	}
	if r.pendingLine != 0 {
		return b.file.Errorf(r.pendingLine, "no node follows this setting (is the file cut off?)")
	}
	return r.checkLastLine()
}

// isToolChatter recognises the headings of ibnetdiscover -g, and its warnings and progress.
func isToolChatter(line string) bool {
	for _, prefix := range [...]string{"Chassis ", "Non-Chassis", "Hostname:", "ibwarn:", "src/"} {
		if strings.HasPrefix(line, prefix) {
			return true
		}
	}
	return strings.Contains(line, "DR path")
}

// checkLastLine notices ibnetdiscover's output cut off within its last port,
// which then lacks the rate that the others have.
func (r *recordReader) checkLastLine() error {
	n, text := len(r.ends), r.file.Text
	if n < 2 || r.ends[n-1].rate.speed != 0 || r.ends[n-2].rate.speed == 0 {
		return nil
	}
	if line := r.ends[n-1].line; line > strings.Count(text, "\n") && strings.Contains(text, " lid ") {
		return r.file.Errorf(line, "the file is cut off within this line")
	}
	return nil
}

func (r *recordReader) readLine(number int, c cursor) error {
	if num, ok := c.portNumber(); ok {
		return r.readPort(number, num, c)
	}
	if strings.HasPrefix(string(c), "@[") {
		return errors.New("ibsim's port aliases are not supported")
	}
	keyword := c.letters()
	if relative := c.take('+'); c.take('=') || relative {
		return r.readSetting(number, keyword, relative, c)
	}
	if kind := kindOf(keyword); kind != 0 {
		return r.readHeader(kind, c)
	}
	switch keyword {
	case "include":
		if _, ok := c.enclosed('"', '"'); ok {
			return errors.New("ibsim's include is not supported: join the files into one")
		}
	case "do":
		if r.node != 0 {
			return errors.New("ibsim's console commands are not supported in a topology file")
		}
	}
	return errForeign
}

func (r *recordReader) readSetting(number int, keyword string, relative bool, c cursor) error {
	text := c.span(func(b byte) bool { return !strings.ContainsRune(" \t(#", rune(b)) })
	value, err := strconv.ParseUint(text, 0, 64)
	portGUID, ok := c.portGUID()
	setGUID := func(kind iba.NodeType) {
		r.nextGUID[kind] = r.guidBase[kind] + iba.GUID(value)
		if !relative {
			r.guidBase[kind], r.nextGUID[kind] = iba.GUID(value), iba.GUID(value)
		}
	}
	switch keyword {
	case "switchguid", "switchguids":
		setGUID(iba.NodeSwitch)
		r.next.PortGUID = portGUID
	case "caguid", "hcaguids":
		setGUID(iba.NodeCA)
	case "rtguid":
		setGUID(iba.NodeRouter)
	case "sysimgguid":
		r.next.SystemImageGUID = iba.GUID(value)
	case "vendid":
		r.next.VendorID, ok = uint32(value), value < 1<<24
	case "devid":
		r.next.DeviceID, ok = uint16(value), value < 1<<16
	case "width", "speed", "extspeed":
		r.defaultRate.enable(keyword[0], value)
	case "module":
		return errors.New("ibsim's modules are not supported")
	default:
		return errForeign
	}
	if err != nil || !ok {
		return fmt.Errorf("%s has a bad value", keyword)
	}
	r.pendingLine = number
	return nil
}

// readHeader reads the rest of: Switch 36 "label" # "description" base port 0 lid 9 lmc 0
func (r *recordReader) readHeader(kind iba.NodeType, c cursor) error {
	ports, counted := c.number()
	label, labelled := c.enclosed('"', '"')
	if !counted || !labelled {
		return errForeign
	}
	_, comment, _ := strings.Cut(string(c), "#")
	description, rest := splitDescription(comment)

	info := r.next
	info.NodeType, info.NodeGUID = kind, r.nextGUID[kind]
	r.nextGUID[kind]++
	if kind != iba.NodeSwitch {
		r.nextGUID[kind] += iba.GUID(ports)
		info.PortGUID = 0
	}
	r.next, r.pendingLine = iba.NodeInfo{DeviceID: info.DeviceID}, 0
	var err error
	r.node, err = r.addNode(info, ports, label, description)
	if err != nil || kind != iba.NodeSwitch {
		return err
	}
	r.f.Edit(r.node).Switch.EnhancedPort0 = strings.Contains(strings.ToLower(rest), "enhanced")
	lid, lmc := cursor(rest).address()
	return r.setAddress(fabric.PortRef{Node: r.node}, lid, lmc)
}

// splitDescription splits a header's comment. Old versions of ibnetdiscover print no quotes.
func splitDescription(comment string) (description, rest string) {
	if _, description, rest, ok := splitQuoted(comment, '"'); ok {
		return description, rest
	}
	for _, mark := range [...]string{" enhanced port ", " base port ", " lid "} {
		if at := strings.Index(comment, mark); at >= 0 {
			return strings.TrimSpace(comment[:at]), comment[at:]
		}
	}
	return strings.TrimSpace(comment), ""
}

// readPort reads the rest of: [1](guid) "peer"[3](guid) w=2 # lid 5 lmc 0 "description" lid 9 4xEDR
func (r *recordReader) readPort(number, num int, c cursor) error {
	if r.node == 0 {
		return errors.New("a port is listed before any node")
	}
	port, err := r.portOf(r.node, num)
	if err != nil {
		return err
	}
	guid, wellFormed := c.portGUID()
	peer, named := c.enclosed('"', '"')
	peerNum, numbered := c.portNumber()
	if !numbered {
		peerNum = 1
	}
	if !wellFormed || !named || c.take('[') {
		return errors.New(`expected a port as in [1] "peer"[2]`)
	}
	options, comment, _ := strings.Cut(string(c), "#")
	own, _, far, quoted := splitQuoted(comment, '"')
	if !quoted {
		far = own
	}
	end := cableEnd{line: number, port: port, guid: guid, peer: peer, peerNum: peerNum}
	end.rate = linkRate(cursor(far)).or(linkRate(cursor(options))).or(r.defaultRate)
	r.ends = append(r.ends, end)
	if r.f.Nodes[r.node].IsSwitch() {
		return nil
	}
	lid, lmc := cursor(own).address()
	return r.setAddress(port, lid, lmc)
}

// linkRate finds a rate such as 4xEDR among the words, or else applies options such as w=2.
func linkRate(c cursor) (enabled rate) {
	for word := c.word(); word != ""; word = c.word() {
		if stated := parseRate(word); stated.width != 0 {
			return stated
		}
		if len(word) > 2 && word[1] == '=' {
			mask, _ := strconv.ParseUint(word[2:], 0, 8)
			enabled.enable(word[0], mask)
		}
	}
	return enabled
}
