package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

func (s *server) partitionRoutes() {
	get(s, "/partitions", "List partitions", func(context.Context, *none) ([]inspect.Partition, error) {
		v, err := s.routedView()
		if err != nil {
			return nil, err
		}
		return v.ListPartitions(), nil
	})
	get(s, "/partitions/{pkey}/members", "List a partition's members", s.listMembers)
	change(s, http.MethodPost, prefix+"/partitions/add", "Add partition members", s.addMembers)
	change(s, http.MethodPost, prefix+"/partitions/remove", "Remove partition members", s.removeMembers)
}

func (s *server) listMembers(_ context.Context, in *struct {
	PKey string `path:"pkey"`
	Paging
}) (page Page[inspect.Member], err error) {
	v, err := s.routedView()
	if err != nil {
		return page, err
	}
	key, err := parsePKey(in.PKey)
	if err != nil {
		return page, err
	}
	if v.Partitions.Partition(key) == nil {
		return page, huma.Error404NotFound(fmt.Sprintf("there is no partition %v", key))
	}
	return pageOf(in.Paging, v.Members(key), func(m inspect.Member) uint64 { return uint64(m.GUID) }), nil
}

// Members names GUIDs in a partition.
type Members struct {
	PKey  string   `json:"pkey" example:"0x0010"`
	GUIDs []string `json:"guids" maxItems:"16384" nullable:"false" doc:"Of ports or aliases, each as 16 hexadecimal digits"`
}

// NewMembers are members and their terms.
type NewMembers struct {
	Members
	Membership string `json:"membership,omitempty" enum:"full,limited" doc:"Without it, limited"`
	Index0     bool   `json:"index0,omitempty" doc:"Put the key in slot 0, which moves the port's main IPoIB interface into this partition"`
	IPoIB      bool   `json:"ipoib,omitempty" doc:"Create the partition's broadcast group"`
}

// parsePKey demands 0x, since people write keys in hexadecimal and the partition file reads a bare number as decimal.
func parsePKey(text string) (iba.PKey, error) {
	digits, hex := strings.CutPrefix(strings.ToLower(text), "0x")
	key, err := strconv.ParseUint(digits, 16, 16)
	if !hex || err != nil || iba.PKey(key).Base() == 0 {
		return 0, huma.Error422UnprocessableEntity(fmt.Sprintf("%q is not a P_Key from 0x0001 to 0x7fff", text))
	}
	return iba.PKey(key).Base(), nil
}

func (m *Members) parse() (iba.PKey, []iba.GUID, error) {
	key, err := parsePKey(m.PKey)
	if err != nil {
		return 0, nil, err
	}
	if key == iba.DefaultPKey {
		return 0, nil, huma.Error422UnprocessableEntity("the default partition carries management traffic, and only the partition file changes it")
	}
	guids := make([]iba.GUID, len(m.GUIDs))
	for i, text := range m.GUIDs {
		digits, hex := strings.CutPrefix(strings.ToLower(strings.ReplaceAll(text, ":", "")), "0x")
		guid, err := strconv.ParseUint(digits, 16, 64)
		if err != nil || guid == 0 || !hex && len(digits) != 16 {
			return 0, nil, huma.Error422UnprocessableEntity(fmt.Sprintf("%q is not a GUID of 16 hexadecimal digits", text))
		}
		guids[i] = iba.GUID(guid)
	}
	slices.Sort(guids)
	return key, slices.Compact(guids), nil
}

// addMembers answers with the state of each new member.
func (s *server) addMembers(ctx context.Context, in *NewMembers) ([]inspect.Member, error) {
	key, guids, err := in.parse()
	if err == nil {
		err = s.Manager.Grant(ctx, partition.Grant{PKey: key, Full: in.Membership == "full", Index0: in.Index0, IPoIB: in.IPoIB}, guids)
	}
	if err != nil {
		return nil, err
	}
	v, err := s.routedView()
	if err != nil {
		return nil, err
	}
	added := []inspect.Member{}
	for _, member := range v.Granted()[key] {
		if _, asked := slices.BinarySearch(guids, member.GUID); asked {
			added = append(added, member)
		}
	}
	return added, nil
}

// removeMembers succeeds only if each port is then out of the partition, or stays for another of its GUIDs.
func (s *server) removeMembers(ctx context.Context, in *Members) (none, error) {
	key, guids, err := in.parse()
	if err == nil {
		err = s.Manager.Revoke(ctx, key, guids)
	}
	if err != nil {
		return none{}, err
	}
	v, err := s.routedView()
	if err != nil {
		return none{}, err
	}
	owners, byFile := v.Owners(), partition.Resolve(v.Fabric, v.Settings.Partitions, nil)
	for _, guid := range guids {
		switch r := owners[guid]; {
		case !r.Valid():
		case v.Fabric.Port(r).GUID == guid && byFile.Membership(r, key) != partition.None:
			return none{}, huma.Error409Conflict(fmt.Sprintf("%s stays in partition %v, because the partition file puts it there", v.Fabric.PortName(r), key))
		case v.Partitions.Membership(r, key) == partition.None && (v.Fabric.Port(r).Tables == nil || v.Holds(r, key) || v.Holds(r, key|iba.FullMember)):
			return none{}, fmt.Errorf("%w: %s has not confirmed it", subnet.ErrUnconfirmed, v.Fabric.PortName(r))
		}
	}
	return none{}, nil
}
