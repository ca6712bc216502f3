package state

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// ParseDump reads a dump that heddle or OpenSM wrote. Leases are counted down
// to now, in seconds since 1970. A file is understood whole or refused whole.
func ParseDump(file textfile.File, now uint32) (*Contents, error) {
	c := &Contents{}
	for number, text := range file.Lines() {
		if text == "" || text[0] == '#' {
			continue
		}
		if err := c.parseLine(text, now); err != nil {
			return nil, file.Errorf(number, "%w", err)
		}
	}
	return c, nil
}

func (c *Contents) parseLine(text string, now uint32) error {
	l := splitLine(text)
	switch l.kind {
	case "mc":
		g := Group{Static: strings.Contains(strings.ToLower(text), "known)")}
		l.decode(&g.MCMemberRecord, groupFields)
		if l.err == nil && (!g.MLID.IsMulticast() || !g.MGID.IsMulticast()) {
			return fmt.Errorf("MGID %v with MLID 0x%04x is no multicast group", g.MGID, uint16(g.MLID))
		}
		c.Groups = append(c.Groups, g)
	case "mcm_port:":
		if len(c.Groups) == 0 {
			return errors.New("a member comes before any group")
		}
		var record iba.MCMemberRecord
		l.decode(&record, memberFields)
		c.Members = append(c.Members, Member{
			MGID: c.Groups[len(c.Groups)-1].MGID, GUID: record.PortGID.GUID(), State: record.JoinState, Proxy: l.number("proxy_join", 1) != 0,
		})
	case "service":
		c.parseService(l, now)
	case "informinfo":
		var record iba.InformInfoRecord
		l.decode(&record, subscriberFields, informFields)
		c.Subscriptions = append(c.Subscriptions, Subscription{
			Port: record.SubscriberGID.GUID(), Info: record.Info,
			SL: iba.SL(l.number("sl", 1)), PathBits: uint8(l.number("path_bits", 1)), PKeyIndex: uint16(l.number("pkey_ix", 2)),
		})
	case "guidinfo":
		port, block := iba.GUID(l.number("base_guid", 8)), l.number("block_num", 1)
		for i := range uint64(iba.GUIDBlockSize) {
			guid, index := iba.GUID(l.number(fmt.Sprint("guid", i), 8)), block*iba.GUIDBlockSize+i
			if guid != 0 && index > 0 && index < 256 {
				c.Aliases = append(c.Aliases, Alias{port, uint8(index), guid})
			}
		}
	default:
		return fmt.Errorf("%.40q starts no group, member, service, subscription or GUIDInfo record", text)
	}
	return l.err
}

func (c *Contents) parseService(l *line, now uint32) {
	var s Service
	l.decode(&s.ServiceRecord, serviceFields, serviceDataFields)
	copy(s.Name[:], l.name)
	if l.values["exact_name"] != "" {
		l.read("exact_name", s.Name[:])
	}
	modified, left := uint32(l.number("modified_time", 4)), uint32(l.number("lease_period", 4))
	s.Left = left
	if s.Lease != iba.IndefiniteLease {
		s.Left -= min(left, now-min(now, modified))
	}
	c.Services = append(c.Services, s)
}

// A line holds the name=value pairs of a record, and the first fault found in them.
type line struct {
	kind, name string
	values     map[string]string
	err        error
}

func splitLine(text string) *line {
	l := &line{values: map[string]string{}}
	// OpenSM writes a name as it is, so only the last quote can be trusted to end it.
	if first, last := strings.IndexByte(text, '\''), strings.LastIndexByte(text, '\''); first < last {
		l.name, text = text[first+1:last], text[:first]+text[last+1:]
	}
	for i, word := range strings.Fields(strings.ToLower(text)) {
		if name, value, ok := strings.Cut(word, "="); ok {
			l.values[name] = value
		} else if i == 0 {
			l.kind = word
		}
	}
	return l
}

// read fills a big-endian number from a value, which may be two halves around a colon.
func (l *line) read(name string, into []byte) {
	value, ok := l.values[name]
	parts := strings.Split(value, ":")
	valid := len(parts) == 1 && len(into) != 16 || len(parts) == 2 && len(into) == 16
	for i := 0; valid && i < len(parts); i++ {
		digits, isHex := strings.CutPrefix(parts[i], "0x")
		size := len(into) / len(parts)
		valid = isHex && digits != "" && len(digits) <= 2*size
		if valid {
			_, err := hex.Decode(into[i*size:], []byte(strings.Repeat("0", 2*size-len(digits))+digits))
			valid = err == nil
		}
	}
	switch {
	case l.err != nil:
	case !ok:
		l.err = fmt.Errorf("%s is missing", name)
	case !valid:
		// The value may be a service's key, so it is not shown.
		l.err = fmt.Errorf("%s is not a hexadecimal value of %d bytes", name, len(into))
	}
}

func (l *line) number(name string, size int) uint64 {
	var b [8]byte
	l.read(name, b[8-size:])
	return binary.BigEndian.Uint64(b[:])
}

func (l *line) decode(record interface{ Decode([]byte) error }, lists ...[]field) {
	var wire [iba.MADSize]byte
	for _, fields := range lists {
		for _, f := range fields {
			l.read(f.name, wire[f.offset:][:f.size])
		}
	}
	_ = record.Decode(wire[:]) // no record is longer than a MAD
}
