package api

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// Members names endpoints in a partition.
type Members struct {
	PKey  string   `json:"pkey" example:"0x0010" doc:"Or the name of a partition that exists"`
	GUIDs []string `json:"guids,omitempty" maxItems:"16384" nullable:"false" doc:"Of ports, aliases or virtual ports, each as 16 hexadecimal digits"`
	Hosts string   `json:"hosts,omitempty" maxLength:"262144" example:"cn[01-40]" doc:"A host list, which stands for all of those hosts' ports as they are now"`
}

// A Removal is members that are to leave.
type Removal struct {
	Members
	All bool `json:"all,omitempty" doc:"Every member that the file does not list, and the name and settings that were given through the API"`
}

// NewMembers are members and their terms.
type NewMembers struct {
	Members
	Membership string `json:"membership,omitempty" enum:"full,limited" doc:"Without it, limited"`
	Index0     bool   `json:"index0,omitempty" doc:"Put the key in slot 0, which moves the port's main IPoIB interface into this partition"`
	IPoIB      bool   `json:"ipoib,omitempty" doc:"Create the partition's broadcast group"`
	Carrier    string `json:"carrier,omitempty" doc:"The one adapter or port behind which these aliases or virtual ports are members, whether or not it is trusted otherwise"`
	Name       string `json:"name,omitempty" pattern:"^[A-Za-z_][A-Za-z0-9_.-]*$" maxLength:"64"`
	MTU        string `json:"mtu,omitempty" example:"4096" doc:"Of the broadcast group: bytes, or the partition file's code"`
	Rate       string `json:"rate,omitempty" example:"100G" doc:"Of the broadcast group: gigabits with a G, a speed such as EDR, or the partition file's code"`
	SL         *uint8 `json:"sl,omitempty" maximum:"15" doc:"Of the partition's paths and groups. It needs the option qos"`
}

func invalid(format string, args ...any) error {
	return huma.Error422UnprocessableEntity(fmt.Sprintf(format, args...))
}

// findPartition demands 0x before a key, since people write keys in hexadecimal and the partition file reads a bare number as decimal.
func findPartition(v inspect.View, text string) (iba.PKey, error) {
	digits, hex := strings.CutPrefix(strings.ToLower(text), "0x")
	if key, err := strconv.ParseUint(digits, 16, 16); hex && err == nil && iba.PKey(key).Base() != 0 {
		return iba.PKey(key).Base(), nil
	}
	named := slices.DeleteFunc(slices.Clone(v.Partitions.Partitions()), func(p *partition.Partition) bool { return p.Name != text })
	switch len(named) {
	case 0:
		return 0, invalid("%q is not a P_Key from 0x0001 to 0x7fff, nor a partition's name", text)
	case 1:
		return named[0].Key, nil
	}
	return 0, invalid("%d partitions are called %q: give the P_Key, such as %v", len(named), text, named[0].Key)
}

// ParseGUID reads a GUID of 16 hexadecimal digits, or of fewer after 0x.
func ParseGUID(text string) (iba.GUID, bool) {
	digits, hex := strings.CutPrefix(strings.ToLower(strings.ReplaceAll(text, ":", "")), "0x")
	guid, err := strconv.ParseUint(digits, 16, 64)
	return iba.GUID(guid), err == nil && guid != 0 && (hex || len(digits) == 16)
}

func (m *Members) resolve(v inspect.View) (key iba.PKey, guids []iba.GUID, err error) {
	key, err = findPartition(v, m.PKey)
	if err != nil {
		return 0, nil, err
	}
	if key == iba.DefaultPKey {
		return 0, nil, invalid("the default partition carries management traffic, and only the partition file changes it")
	}
	for _, text := range m.GUIDs {
		guid, ok := ParseGUID(text)
		if !ok {
			return 0, nil, invalid("%q is not a GUID of 16 hexadecimal digits", text)
		}
		guids = append(guids, guid)
	}
	if m.Hosts != "" {
		ports, err := portsOfHosts(v, m.Hosts)
		if err != nil {
			return 0, nil, err
		}
		guids = append(guids, ports...)
	}
	slices.Sort(guids)
	return key, slices.Compact(guids), nil
}

// portsOfHosts refuses a name that two adapters share: a host chooses its description, and could take a tenant's.
func portsOfHosts(v inspect.View, list string) (guids []iba.GUID, err error) {
	f := v.Fabric
	hosts, err := resolve.New(f).Hosts(list)
	if err != nil {
		return nil, invalid("%v", err)
	}
	named := map[string]iba.GUID{}
	for _, r := range hosts.Ports() {
		name, node := f.Name(r.Node), f.Nodes[r.Node].Info.NodeGUID
		if other := cmp.Or(named[name], node); other != node {
			return nil, invalid("the adapters %v and %v are both called %q: give the GUIDs of the ports", other, node, name)
		}
		named[name], guids = node, append(guids, f.Port(r).GUID)
	}
	if slices.ContainsFunc(hosts, func(h resolve.Host) bool { return len(h.Ports) == 0 }) {
		return nil, invalid("a host of the list has no port on the fabric now: give its GUIDs")
	}
	return guids, nil
}

// grant checks the terms, and fills in what the partition already has.
func (in *NewMembers) grant(v inspect.View, key iba.PKey, guids []iba.GUID) (g partition.Grant, err error) {
	f := v.Fabric
	for _, guid := range guids {
		if node := f.ByNodeGUID(guid); node != 0 && !f.ByPortGUID(guid).Valid() {
			var ports []string
			for _, p := range f.PortsOf(node) {
				if p.GUID != 0 {
					ports = append(ports, p.GUID.String())
				}
			}
			return g, invalid("%v is the node GUID of %s, and a partition takes ports: give %s", guid, f.Name(node), strings.Join(ports, " or "))
		}
	}
	g = partition.Grant{PKey: key, Terms: partition.Terms{Full: in.Membership == "full", Index0: in.Index0, IPoIB: in.IPoIB}}
	if in.Carrier != "" {
		g.Host, err = findCarrier(v, in.Carrier)
	}
	if err == nil && (in.Name+in.MTU+in.Rate != "" || in.SL != nil) {
		err = in.define(v, &g)
	}
	return g, err
}

func findCarrier(v inspect.View, text string) (iba.GUID, error) {
	if guid, ok := ParseGUID(text); ok { // it may be off
		return guid, nil
	}
	switch r, err := resolve.New(v.Fabric).One(text); {
	case err != nil:
		return 0, invalid("%v", err)
	case r.Num != 0:
		return v.Fabric.Port(r).GUID, nil
	default:
		return v.Fabric.Nodes[r.Node].Info.NodeGUID, nil
	}
}

func (in *NewMembers) define(v inspect.View, g *partition.Grant) error {
	if part := v.Partitions.Partition(g.PKey); part != nil && !part.Granted {
		return huma.Error409Conflict(fmt.Sprintf("the partition file defines %v, and only it changes the name, MTU, rate or SL", g.PKey))
	}
	if other, err := findPartition(v, in.Name); err == nil && other != g.PKey {
		return huma.Error409Conflict(fmt.Sprintf("partition %v is called %s already", other, in.Name))
	}
	old, _ := v.Changes.Find(changes.Subject{PKey: g.PKey})
	mtu, rate := code("mtu", in.MTU, 1, uint8(iba.MTU4096)), code("rate", in.Rate, 2, uint8(iba.MaxRate))
	switch {
	case in.MTU != "" && mtu == 0:
		return invalid("%q is no MTU: give 256, 512, 1024, 2048 or 4096", in.MTU)
	case in.Rate != "" && iba.Rate(rate).Mbps() == 0:
		return invalid("%q is no rate: give one such as 100G or EDR", in.Rate)
	case in.SL != nil && !v.Partitions.Policy().QoS:
		return invalid("a partition's SL has no effect without the option qos")
	}
	g.Name, g.MTU, g.Rate, g.HasSL, g.SL = cmp.Or(in.Name, old.Note), cmp.Or(iba.MTU(mtu), old.MTU), cmp.Or(iba.Rate(rate), old.Rate), old.HasSL, old.SL
	g.IPoIB = g.IPoIB || old.IPoIB
	if in.SL != nil {
		g.HasSL, g.SL = true, iba.SL(*in.SL)
	}
	return nil
}

// code reads a code as the partition file does, or else the quantity that one stands for. It is 0 for neither.
func code(kind, text string, low, high uint8) uint8 {
	if n, err := strconv.ParseUint(text, 10, 8); err == nil && uint8(n) >= low && uint8(n) <= high {
		return uint8(n)
	}
	return partition.MeantCode(kind, text)
}
