package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// partitionCalls show partitions, and change their members.
type partitionCalls struct {
	views   *viewer
	manager *sm.Manager // nil on an observer
}

func (s partitionCalls) routes(r router) {
	get(r, "/partitions", "List partitions", func(context.Context, *none) ([]inspect.Partition, error) {
		v, err := s.views.routedView()
		if err != nil {
			return nil, err
		}
		return v.Memberships().ListPartitions(), nil
	})
	get(r, "/partitions/{pkey}/members", "List a partition's members", s.listMembers)
	change(r, http.MethodPost, prefix+"/partitions/add", "Add partition members", s.addMembers)
	change(r, http.MethodPost, prefix+"/partitions/remove", "Remove partition members", s.removeMembers)
}

func (s partitionCalls) listMembers(_ context.Context, in *struct {
	PKey string `path:"pkey" doc:"Or the partition's name"`
	Paging
}) (page Page[inspect.Member], err error) {
	v, err := s.views.routedView()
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
	return pageOf(in.Paging, v.Memberships().Members(key), func(m inspect.Member) uint64 { return uint64(m.GUID) }), nil
}

// addMembers answers with the state of each new member.
func (s partitionCalls) addMembers(ctx context.Context, in *NewMembers) ([]inspect.Member, error) {
	v := s.views.viewForChange()
	key, guids, err := in.resolve(v)
	if err != nil {
		return nil, err
	}
	grant, err := in.grant(v, key, guids)
	if err == nil {
		err = s.manager.Grant(ctx, grant, guids)
	}
	if err == nil {
		v, err = s.views.routedView()
	}
	if err != nil {
		return nil, err
	}
	added := []inspect.Member{}
	for _, guid := range guids {
		if c, found := v.Changes.Find(changes.Subject{PKey: key, GUID: guid}); found {
			added = append(added, v.Memberships().Grant(c))
		}
	}
	return added, nil
}

// removeMembers succeeds only if each port is then out of the partition, or stays for another of its GUIDs.
func (s partitionCalls) removeMembers(ctx context.Context, in *Removal) (none, error) {
	v := s.views.viewForChange()
	key, guids, err := in.resolve(v)
	if err != nil {
		return none{}, err
	}
	if in.All {
		guids = append(guids, 0)
		for _, member := range v.Memberships().Members(key) {
			if member.Source != "file" {
				guids = append(guids, member.GUID)
			}
		}
	}
	if err := s.manager.Revoke(ctx, key, guids); err != nil {
		return none{}, err
	}
	v, err = s.views.routedView()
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
