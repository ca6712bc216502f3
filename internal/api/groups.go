package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sa"
	"github.com/heddle-fabric/heddle/internal/sm"
)

// groupCalls show multicast groups, and renew them.
type groupCalls struct {
	views   *viewer
	source  source
	manager *sm.Manager // nil on an observer
}

func (s groupCalls) routes(r router) {
	get(r, "/groups", "List multicast groups", s.listGroups)
	get(r, "/groups/{mgid}/members", "List a group's members", s.listGroupMembers)
	if s.manager != nil {
		change(r, http.MethodPost, prefix+"/groups/apply", "Apply the policy to groups that have members", s.applyGroups)
	}
}

// groupKey orders by MLID. Only solicited-node groups share one, and they differ at the end of the MGID.
func groupKey(g sa.Group) uint64 { return uint64(g.MLID)<<48 | uint64(g.MGID.GUID())&(1<<48-1) }

func (s groupCalls) listGroups(_ context.Context, in *Paging) (page Page[inspect.Group], err error) {
	v, err := s.views.routedView()
	if err != nil {
		return page, err
	}
	groups := s.source.groups(v)
	slices.SortFunc(groups, func(a, b sa.Group) int { return cmp.Compare(groupKey(a), groupKey(b)) })
	return paginate(*in, slices.Values(groups), groupKey, func(g sa.Group) (inspect.Group, bool) { return inspect.DescribeGroup(&g), true }), nil
}

func (s groupCalls) listGroupMembers(_ context.Context, in *struct {
	MGID iba.GID `path:"mgid"`
	Paging
}) (page Page[inspect.GroupMember], err error) {
	v, err := s.views.routedView()
	if err != nil {
		return page, err
	}
	groups := s.source.groups(v)
	i := slices.IndexFunc(groups, func(g sa.Group) bool { return g.MGID == in.MGID })
	if i < 0 {
		return page, huma.Error404NotFound(fmt.Sprintf("there is no group %v", in.MGID))
	}
	return pageOf(in.Paging, inspect.GroupMembers(v.Fabric, &groups[i]), func(m inspect.GroupMember) uint64 { return uint64(m.GUID) }), nil
}

// An ApplyGroupsRequest gives groups that have members what the policy now says.
type ApplyGroupsRequest struct {
	Force bool `json:"force,omitempty" doc:"Go ahead even if a member cannot follow. One whose links are too slow leaves the group"`
}

// AppliedGroups say what has changed.
type AppliedGroups struct {
	Groups []iba.GID `json:"groups"`
	Ports  int       `json:"ports" doc:"Those that had members, and are to join again"`
}

func (s groupCalls) applyGroups(ctx context.Context, in *ApplyGroupsRequest) (AppliedGroups, error) {
	renewal, err := s.manager.RenewGroups(ctx, in.Force)
	return AppliedGroups{append([]iba.GID{}, renewal.Groups...), len(renewal.Ports)}, err
}
