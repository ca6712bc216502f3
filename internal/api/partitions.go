package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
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
	PKey string `path:"pkey" doc:"Or the partition's name"`
	Paging
}) (page Page[inspect.Member], err error) {
	v, err := s.routedView()
	if err != nil {
		return page, err
	}
	key, err := findPartition(v, in.PKey)
	if err != nil {
		return page, err
	}
	if v.Partitions.Partition(key) == nil {
		return page, huma.Error404NotFound(fmt.Sprintf("there is no partition %v", key))
	}
	return pageOf(in.Paging, v.Members(key), func(m inspect.Member) uint64 { return uint64(m.GUID) }), nil
}

// addMembers answers with the state of each new member.
func (s *server) addMembers(ctx context.Context, in *NewMembers) ([]inspect.Member, error) {
	v := s.viewForChange()
	key, guids, err := in.resolve(v)
	if err != nil {
		return nil, err
	}
	grant, err := in.grant(v, key, guids)
	if err == nil {
		err = s.Manager.Grant(ctx, grant, guids)
	}
	if err == nil {
		v, err = s.routedView()
	}
	if err != nil {
		return nil, err
	}
	added := []inspect.Member{}
	for _, guid := range guids {
		if c, found := v.Changes.Find(changes.Subject{PKey: key, GUID: guid}); found {
			added = append(added, v.Grant(c))
		}
	}
	return added, nil
}

// viewForChange has an empty fabric where we are not master, so that the change itself says why it is refused.
func (s *server) viewForChange() inspect.View {
	v, err := s.routedView()
	if err != nil {
		f := fabric.New()
		v = inspect.View{Snapshot: &subnet.Snapshot{Fabric: f, Partitions: partition.Resolve(f, partition.Open(partition.Options{}), nil)}}
	}
	return v
}

// removeMembers succeeds only if each port is then out of the partition, or stays for another of its GUIDs.
func (s *server) removeMembers(ctx context.Context, in *Removal) (none, error) {
	v := s.viewForChange()
	key, guids, err := in.resolve(v)
	if err != nil {
		return none{}, err
	}
	if in.All {
		guids = append(guids, 0)
		for _, member := range v.Members(key) {
			if member.Source != "file" {
				guids = append(guids, member.GUID)
			}
		}
	}
	if err := s.Manager.Revoke(ctx, key, guids); err != nil {
		return none{}, err
	}
	v, err = s.routedView()
	for i := 0; err == nil && i < len(guids); i++ {
		err = checkRemoved(v, key, guids[i])
	}
	return none{}, err
}

func checkRemoved(v inspect.View, key iba.PKey, guid iba.GUID) error {
	f, e := v.Fabric, v.Fabric.ByGUID(guid)
	switch {
	case !e.Valid():
	case f.GUIDOf(e) == guid && partition.ByFile(f, v.Settings.Partitions, e).In(key) != partition.None:
		return huma.Error409Conflict(fmt.Sprintf("%s stays in partition %v, because the partition file puts it there", f.EndpointName(e), key))
	case v.Partitions.Of(e).In(key) == partition.None && (f.HeldKeys(e) == nil || slices.ContainsFunc(f.HeldKeys(e), func(held iba.PKey) bool { return held.Base() == key })):
		return fmt.Errorf("%w: %s has not confirmed it", subnet.ErrUnconfirmed, f.EndpointName(e))
	}
	return nil
}
