package state

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

// DumpName is the name that OpenSM gives the dump.
const DumpName = "opensm-sa.dump"

// A field is a value on a line of the dump, and its place in the record's wire form.
type field struct {
	name         string
	offset, size int
}

var (
	groupFields = []field{
		{"mgid", 0, 16}, {"port_gid", 16, 16}, {"qkey", 32, 4}, {"mlid", 36, 2}, {"mtu", 38, 1}, {"tclass", 39, 1},
		{"pkey", 40, 2}, {"rate", 42, 1}, {"pkt_life", 43, 1}, {"sl_flow_hop", 44, 4}, {"scope_state", 48, 1},
	}
	memberFields      = []field{{"port_gid", 16, 16}, {"scope_state", 48, 1}}
	serviceFields     = []field{{"id", 0, 8}, {"gid", 8, 16}, {"pkey", 24, 2}, {"lease", 28, 4}, {"key", 32, 16}}
	serviceDataFields = []field{{"data8", 112, 16}, {"data16", 128, 16}, {"data32", 144, 16}, {"data64", 160, 16}}
	subscriberFields  = []field{{"subscriber_gid", 0, 16}, {"subscriber_enum", 16, 2}}
	informFields      = []field{
		{"gid", 24, 16}, {"lid_range_begin", 40, 2}, {"lid_range_end", 42, 2}, {"is_generic", 46, 1}, {"subscribe", 47, 1},
		{"trap_type", 48, 2}, {"trap_num", 50, 2}, {"qpn_resp_time_val", 52, 4}, {"node_type", 57, 3},
	}
)

func formatFields(fields []field, wire []byte) string {
	var text []byte
	for _, f := range fields {
		if value := wire[f.offset:][:f.size]; f.size == 16 {
			text = fmt.Appendf(text, " %s=0x%x:0x%x", f.name, value[:8], value[8:])
		} else {
			text = fmt.Appendf(text, " %s=0x%x", f.name, value)
		}
	}
	return string(text)
}

// A Subnet supplies what the dump says of ports and the SA does not keep.
type Subnet struct {
	Prefix uint64
	LID    func(port iba.GUID) iba.LID
	Now    uint32 // in seconds since 1970
}

// WriteDump writes the contents in OpenSM's format. Aliases must be in order of port and index.
func (c *Contents) WriteDump(to io.Writer, subnet Subnet) error {
	w := bufio.NewWriter(to)
	writeAliases(w, c.Aliases, subnet)
	members := map[iba.GID][]Member{}
	for _, m := range c.Members {
		members[m.MGID] = append(members[m.MGID], m)
	}
	for _, g := range c.Groups {
		kind := ""
		if g.Static {
			kind = " (well known)"
		}
		fmt.Fprintf(w, "MC Group 0x%04x %s:%s proxy_join=0x0\n\n", uint16(g.MLID), kind, formatFields(groupFields, g.Append(nil)))
		for _, m := range members[g.MGID] {
			record := iba.MCMemberRecord{PortGID: iba.MakeGID(subnet.Prefix, m.GUID), Scope: g.Scope, JoinState: m.State}
			proxy := 0
			if m.Proxy {
				proxy = 1
			}
			fmt.Fprintf(w, "mcm_port:%s proxy_join=0x%x\n\n", formatFields(memberFields, record.Append(nil)), proxy)
		}
	}
	for _, s := range c.Subscriptions {
		record := iba.InformInfoRecord{SubscriberGID: iba.MakeGID(subnet.Prefix, s.Port), Info: s.Info}
		wire := record.Append(nil)
		fmt.Fprintf(w, "InformInfo Record:%s InformInfo:%s rep_addr: lid=0x%04x path_bits=0x%02x static_rate=0x00 remote_qp=0x%08x remote_qkey=0x%08x pkey_ix=0x%04x sl=0x%02x\n\n",
			formatFields(subscriberFields, wire), formatFields(informFields, wire),
			uint16(subnet.LID(s.Port)), s.PathBits, s.Info.QPN, iba.QKey, s.PKeyIndex, s.SL)
	}
	for _, s := range c.Services {
		wire := s.Append(nil)
		fmt.Fprintf(w, "Service Record:%s name='%s'%s", formatFields(serviceFields, wire), plainName(s.Name), formatFields(serviceDataFields, wire))
		fmt.Fprintf(w, " modified_time=0x%x lease_period=0x%x", subnet.Now, s.Left)
		// OpenSM ignores what follows its own fields.
		if plain := plainName(s.Name); !bytes.Equal([]byte(plain), bytes.TrimRight(s.Name[:], "\x00")) {
			fmt.Fprintf(w, " exact_name=0x%x", s.Name)
		}
		fmt.Fprint(w, "\n\n")
	}
	return w.Flush()
}

// plainName is a service's name without the bytes that could forge a field or a line.
func plainName(name [64]byte) string {
	text, _, _ := bytes.Cut(name[:], []byte{0})
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || r == '\'' {
			return '?'
		}
		return r
	}, string(text))
}

func writeAliases(w io.Writer, aliases []Alias, subnet Subnet) {
	for len(aliases) > 0 {
		port, block := aliases[0].Port, aliases[0].Index/iba.GUIDBlockSize
		var guids [iba.GUIDBlockSize]iba.GUID
		if block == 0 {
			guids[0] = port
		}
		for ; len(aliases) > 0 && aliases[0].Port == port && aliases[0].Index/iba.GUIDBlockSize == block; aliases = aliases[1:] {
			guids[aliases[0].Index%iba.GUIDBlockSize] = aliases[0].GUID
		}
		fmt.Fprintf(w, "GUIDInfo Record: base_guid=%v lid=0x%04x block_num=0x%x", port, uint16(subnet.LID(port)), block)
		for i, guid := range guids {
			fmt.Fprintf(w, " guid%d=%v", i, guid)
		}
		fmt.Fprint(w, "\n\n")
	}
}
