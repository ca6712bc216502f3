package partition

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// Limits, each far above what a port's table or a switch's can hold.
const (
	maxMembers        = 1 << 22
	maxKeywordMembers = 1 << 13 // uses of ALL and its like, which every port is matched against
	maxGroups         = 1 << 14 // the number of multicast LIDs
)

type parser struct {
	scanner
	policy   *Policy
	previous *Policy
	byKey    map[iba.PKey]*Partition
	byName   map[string]*Partition
	groups   map[iba.GID]*Partition
	lastKey  iba.PKey // the last one generated
	order    int32
	mgids    int
	// generatedBefore are the keys that the previous policy generated, by name.
	generatedBefore map[string]iba.PKey
}

// A statement is the part before the colon, as it bears on the members.
type statement struct {
	partition  *Partition
	flags      groupFlags
	membership Membership
	index0     bool
	ipoib      bool
}

// Parse reads a partition file. A partition without a key keeps the one that it
// has in previous, which may be nil. Errors are of type *textfile.Error.
func Parse(file textfile.File, opts Options, previous *Policy) (*Policy, error) {
	policy := newPolicy(opts, Limited)
	policy.File = file.Name
	p := &parser{
		scanner: scanner{file: file}, policy: policy, previous: previous,
		byKey:  map[iba.PKey]*Partition{iba.DefaultPKey: policy.Partitions[0]},
		byName: map[string]*Partition{"Default": policy.Partitions[0]},
		groups: map[iba.GID]*Partition{},
	}
	if previous != nil {
		p.generatedBefore = map[string]iba.PKey{}
		for _, old := range previous.Partitions {
			if old.generated {
				p.generatedBefore[old.Name] = old.Key
			}
		}
	}
	if p.skipLines() == endOfFile {
		return nil, p.errorAt(0, "the file defines no partition; for a fabric without isolation, write %q", OpenStatement)
	}
	for p.skipLines() != endOfFile {
		start := p.at
		s, err := p.header()
		if err == nil {
			err = p.members(s, start)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(policy.Partitions, func(a, b *Partition) int { return cmp.Compare(a.Key, b.Key) })
	policy.isolates = policy.findIsolation()
	return policy, nil
}

// OpenStatement is the file that says what [Open] does.
const OpenStatement = "Default=0x7fff, ipoib : ALL=full;"

// NoFileAdvice ends the refusal to manage a partitioned subnet without a policy.
const NoFileAdvice = `but there is no partition file: name the site's with -P, or, to remove all isolation, a file that says "` + OpenStatement + `"`

func (p *parser) number(t token, what string, low, high uint64) (uint64, error) {
	n, err := textfile.Number(t.text, low, high)
	if err != nil {
		return 0, p.errorAt(t.at, "%s: %w", what, err)
	}
	return n, nil
}

// header reads "[name][=pkey][,flag]... :".
func (p *parser) header() (*statement, error) {
	name := p.until("=,:;#\n")
	var keyWord *token
	if p.accept('=') {
		keyWord = new(p.word())
	} else if name.text != "" && name.text[0] >= '0' && name.text[0] <= '9' {
		keyWord, name.text = new(name), ""
	}
	var key uint64
	if keyWord != nil {
		var err error
		key, err = p.number(*keyWord, "P_Key", 0, math.MaxUint16)
		if err != nil {
			return nil, err
		}
	}
	s := &statement{flags: defaultGroupFlags, membership: Limited}
	for flagged := false; !p.accept(':'); flagged = true {
		// Red Hat has shipped files with only a blank between two flags.
		if c := p.peek(); !p.accept(',') && (!flagged || c == '\n' || c == ';' || c == '=' || c == endOfFile) {
			return nil, p.expected(`"," and a flag, or ":" and the members of partition ` + name.String())
		}
		if p.peek() == ':' {
			continue
		}
		if err := p.partitionFlag(s); err != nil {
			return nil, err
		}
	}
	var err error
	s.partition, err = p.partition(name, iba.PKey(key).Base())
	if err != nil {
		return nil, err
	}
	if !p.policy.QoS {
		s.flags.SL = 0
	}
	s.partition.SL = s.flags.SL
	if s.ipoib {
		s.partition.IPoIB = true
		return s, p.addGroups(name.at, s.partition, broadcastMGID, s.flags)
	}
	return s, nil
}

// partition finds or makes the partition of a statement. Key 0 is none.
func (p *parser) partition(name token, key iba.PKey) (*Partition, error) {
	generated := key == 0
	if generated {
		if known := p.byName[name.text]; known != nil {
			return known, nil
		}
		key = p.generateKey(name.text)
		if key == iba.DefaultPKey {
			return nil, p.errorAt(name.at, "no P_Key is left for partition %v", name)
		}
	} else if known := p.byKey[key]; known != nil {
		if known.generated && known.Name != name.text {
			return nil, p.errorAt(name.at, "P_Key 0x%04x was generated for partition %q, and using it here would merge the two: give that partition a key", uint16(key), known.Name)
		}
		return known, nil
	}
	part := &Partition{Name: cmp.Or(name.text, fmt.Sprintf("%04x", uint16(key))), Key: key, generated: generated}
	p.byKey[key] = part
	if p.byName[part.Name] == nil {
		p.byName[part.Name] = part
	}
	p.policy.Partitions = append(p.policy.Partitions, part)
	return part, nil
}

// generateKey returns the default key when none is left. It never hands the key that
// one name has in the previous policy to another.
func (p *parser) generateKey(name string) iba.PKey {
	taken := func(iba.PKey) bool { return false }
	if p.previous != nil {
		if old := p.generatedBefore[name]; old != 0 && p.byKey[old] == nil {
			return old
		}
		taken = func(key iba.PKey) bool {
			i, ok := find(p.previous.Partitions, key)
			return ok && p.previous.Partitions[i].Name != fmt.Sprintf("%04x", uint16(key))
		}
	}
	for p.lastKey++; p.lastKey < iba.DefaultPKey && (p.byKey[p.lastKey] != nil || taken(p.lastKey)); {
		p.lastKey++
	}
	return p.lastKey
}

func (p *parser) partitionFlag(s *statement) (err error) {
	p.skipLines()
	switch name := p.word(); {
	case name.is("ipoib"):
		s.ipoib = true
	case name.is("indx0"):
		s.index0 = true
	case name.text == "defmember":
		if !p.accept('=') {
			return p.expected(`"=" after defmember`)
		}
		s.membership, err = p.membership()
	default:
		err = p.groupFlag(name, &s.flags, "ipoib, indx0, defmember, ")
	}
	return err
}

func (p *parser) groupFlag(name token, flags *groupFlags, others string) error {
	var low, high uint64
	var set func(n uint64)
	switch strings.ToLower(name.text) {
	case "":
		return p.expected("a flag")
	case "rate":
		low, high, set = 2, 25, func(n uint64) { flags.Rate = iba.Rate(n) }
	case "mtu":
		low, high, set = 1, 5, func(n uint64) { flags.MTU = iba.MTU(n) }
	case "sl":
		high, set = 15, func(n uint64) { flags.SL = iba.SL(n) }
	case "scope":
		low, high, set = 1, 15, func(n uint64) { flags.scopes |= 1 << n }
	case "q_key":
		high, set = math.MaxUint32, func(n uint64) { flags.QKey = uint32(n) }
	case "tclass":
		high, set = math.MaxUint8, func(n uint64) { flags.TClass = uint8(n) }
	case "flowlabel":
		high, set = 1<<20-1, func(n uint64) { flags.FlowLabel = uint32(n) }
	default:
		return p.errorAt(name.at, "unknown flag %v: expected %srate, mtu, sl, scope, Q_Key, TClass or FlowLabel", name, others)
	}
	if !p.accept('=') {
		return p.expected(`"=" after ` + name.text)
	}
	value := p.word()
	n, err := p.number(value, name.text, low, high)
	if code := MeantCode(name.text, value.text); err != nil && code != 0 {
		return p.errorAt(value.at, "%s takes a code, not %v: write %s=%d", name.text, value, name.text, code)
	}
	set(n)
	return err
}

func (p *parser) membership() (Membership, error) {
	switch word := p.word(); {
	case word.text == "full":
		return Full, nil
	case word.text == "both":
		return Both, nil
	case word.is("limited"), word.is("limi"), word.is("limit"): // OpenSM's manual abbreviates it
		return Limited, nil
	case word.is("full"), word.is("both"):
		return None, p.errorAt(word.at, "membership %v is ambiguous: OpenSM reads it as limited; write %s or limited", word, strings.ToLower(word.text))
	default:
		return None, p.errorAt(word.at, "unknown membership %v: expected full, limited or both", word)
	}
}

// members reads up to the semicolon. Commas and line ends both separate members.
func (p *parser) members(s *statement, start int) error {
	for {
		switch p.skipLines() {
		case endOfFile:
			return p.errorAt(start, `partition %q has no closing ";": the file may be cut off`, s.partition.Name)
		case ';':
			p.at++
			return nil
		case ',':
			p.at++
			continue
		}
		if err := p.member(s); err != nil {
			return err
		}
		if c := p.peek(); c != ',' && c != ';' && c != '\n' && c != endOfFile {
			return p.expected(`"," or ";" after a member`)
		}
	}
}

func (p *parser) member(s *statement) error {
	name := p.word()
	p.order++
	r := rule{order: p.order, key: s.partition.Key, membership: s.membership, index0: s.index0}
	var guid uint64
	var err error
	switch {
	case name.text == "":
		return p.expected("a member")
	case p.order > maxMembers:
		return p.errorAt(name.at, "more than the limit of %d members", maxMembers)
	case name.text[0] >= '0' && name.text[0] <= '9':
		guid, err = p.number(name, "port GUID", 1, math.MaxUint64)
		if err != nil {
			return err
		}
	case name.is("mgid"):
		return p.staticGroup(s)
	case name.is("ALL"):
		r.classes = everyPort
	case name.is("ALL_CAS"):
		r.classes = adapters
	case name.is("ALL_SWITCHES"):
		r.classes = switches
	case name.is("ALL_ROUTERS"):
		r.classes = routers
	case name.is("SELF"):
		r.classes = self
	case name.is("ALL_VCAS"):
		r.classes = virtualPorts
	case name.is("NONE"):
	default:
		return p.errorAt(name.at, `unknown member %v: expected a port GUID, ALL, ALL_CAS, ALL_VCAS, ALL_SWITCHES, ALL_ROUTERS, SELF or mgid, or ";" before a new partition`, name)
	}
	if p.accept('=') {
		r.membership, err = p.membership()
		if err != nil {
			return err
		}
	}
	switch {
	case guid != 0:
		p.policy.byGUID[iba.GUID(guid)] = append(p.policy.byGUID[iba.GUID(guid)], r)
	case len(p.policy.byClass) > maxKeywordMembers:
		return p.errorAt(name.at, "more than the limit of %d members that are keywords", maxKeywordMembers)
	case r.classes != 0:
		p.policy.byClass = append(p.policy.byClass, r)
	}
	return nil
}

// staticGroup reads what follows "mgid", to the end of the line or the statement.
func (p *parser) staticGroup(s *statement) error {
	if !p.accept('=') {
		return p.expected(`"=" after mgid`)
	}
	word := p.until(" \t,;#\n")
	p.mgids++
	address, err := netip.ParseAddr(word.text)
	mgid := iba.GID(address.As16())
	if err != nil || address.Zone() != "" || mgid[0] != 0xff {
		return p.errorAt(word.at, "%v is not a multicast GID", word)
	}
	flags := s.flags
	flags.TClass = 0 // the one flag that OpenSM does not hand down
	for p.accept(',') {
		if c := p.peek(); c == '\n' || c == ';' {
			break
		}
		if err := p.groupFlag(p.word(), &flags, ""); err != nil {
			return err
		}
	}
	if isIP(mgid) {
		key := iba.PKey(binary.BigEndian.Uint16(mgid[4:]))
		anyBroadcast := key == 0xffff && [10]byte(mgid[6:]) == [10]byte(broadcastMGID[6:])
		if key != 0 && key != s.partition.Key|iba.FullMember && !anyBroadcast {
			return p.errorAt(word.at, "the IP group has P_Key 0x%04x in its MGID, but is in partition 0x%04x", uint16(key), uint16(s.partition.Key|iba.FullMember))
		}
		if flags.Rate != s.flags.Rate || flags.MTU != s.flags.MTU {
			return p.errorAt(word.at, "an IP group must have its partition's rate=%d and mtu=%d", uint8(s.flags.Rate), uint8(s.flags.MTU))
		}
	}
	return p.addGroups(word.at, s.partition, mgid, flags)
}

func (p *parser) addGroups(at int, part *Partition, mgid iba.GID, flags groupFlags) error {
	known := len(part.Groups)
	part.addGroups(mgid, flags)
	for _, g := range part.Groups[known:] {
		if other := p.groups[g.MGID]; other != nil {
			return p.errorAt(at, "group %v is already in partition %q", g.MGID, other.Name)
		}
		p.groups[g.MGID] = part
	}
	if max(len(p.groups), p.mgids) > maxGroups {
		return p.errorAt(at, "more than the limit of %d multicast groups", maxGroups)
	}
	return nil
}
