package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// ufmCalls are those of NVIDIA's UFM that ib-kubernetes makes. It takes any status but 200 for a failure.
type ufmCalls struct {
	views      *viewer
	partitions partitionCalls
	version    string
}

func (s ufmCalls) routes(r router) {
	register(r, http.MethodGet, "/ufmRest/app/ufm_version", "UFM: give the version", func(context.Context, *none) (map[string]string, error) {
		return map[string]string{"ufm_release_version": "heddle " + s.version}, nil
	})
	register(r, http.MethodGet, "/ufmRest/resources/pkeys", "UFM: list partitions", s.listUFMPartitions)
	register(r, http.MethodGet, "/ufmRest/resources/pkeys/", "UFM: list partitions, as ib-kubernetes asks", s.listUFMPartitions)
	change(r, http.MethodPost, "/ufmRest/resources/pkeys", "UFM: add partition members", func(ctx context.Context, in *ufmNewMembers) ([]inspect.Member, error) {
		return s.partitions.addMembers(ctx, &NewMembers{Members: in.Members, Membership: cmp.Or(in.Membership, "full"), Index0: in.Index0, IPoIB: in.IPoIB})
	})
	change(r, http.MethodPost, "/ufmRest/actions/remove_guids_from_pkey", "UFM: remove partition members", func(ctx context.Context, in *Members) (none, error) {
		return s.partitions.removeMembers(ctx, &Removal{Members: *in})
	})
}

type ufmNewMembers struct {
	Members
	Membership string `json:"membership,omitempty" enum:"full,limited" doc:"Without it, full"`
	Index0     bool   `json:"index0,omitempty"`
	IPoIB      bool   `json:"ip_over_ib,omitempty"`
}

type ufmPartition struct {
	Name  string      `json:"partition"`
	IPoIB bool        `json:"ip_over_ib"`
	GUIDs []ufmMember `json:"guids"`
}

type ufmMember struct {
	GUID       string `json:"guid" doc:"16 hexadecimal digits, without 0x"`
	Membership string `json:"membership"`
	Index0     bool   `json:"index0"`
	State      string `json:"state" enum:"applied,pending"`
}

// listUFMPartitions lists pending members too: ib-kubernetes would hand a GUID that is missing to another pod.
func (s ufmCalls) listUFMPartitions(context.Context, *struct {
	GUIDsData bool `query:"guids_data" doc:"Members are listed either way"`
}) (map[string]ufmPartition, error) {
	v, err := s.views.routedView()
	if err != nil {
		return nil, err
	}
	partitions := map[string]ufmPartition{}
	for _, part := range v.Partitions.Partitions() {
		listed := ufmPartition{textfile.Printable(part.Name), part.IPoIB, []ufmMember{}}
		for _, m := range v.Memberships().Granted(part.Key) {
			listed.GUIDs = append(listed.GUIDs, ufmMember{fmt.Sprintf("%016x", uint64(m.GUID)), m.Membership, m.Index0, m.State})
		}
		partitions[fmt.Sprintf("%#x", uint16(part.Key))] = listed
	}
	return partitions, nil
}
