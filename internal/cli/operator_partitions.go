package cli

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

func partitionsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "partitions [PKEY]", Short: "List partitions, or the members of one", Args: cobra.MaximumNArgs(1)}
	cmd.AddCommand(addMembersCommand(), removeMembersCommand())
	return asking(cmd, func(s *session, args []string) error {
		if len(args) > 0 {
			members, err := api.List[inspect.Member](s.ctx, s.client, "partitions/"+url.PathEscape(args[0])+"/members", nil)
			if err != nil {
				return err
			}
			return showMembers(s, members)
		}
		partitions, err := fetch[[]inspect.Partition](s, "partitions", nil)
		if err != nil {
			return err
		}
		return s.show(partitions, func(t *table) {
			t.row("PKEY", "NAME", "FULL", "LIMITED", "PENDING", "REMARKS")
			for _, p := range partitions {
				t.row(p.PKey, p.Name, p.Full, p.Limited, p.Pending, remarks(map[string]bool{"IPoIB": p.IPoIB}))
			}
		})
	})
}

func placeText(place *inspect.Place) string {
	if place == nil {
		return ""
	}
	return place.String()
}

func showMembers(s *session, members []inspect.Member) error {
	return s.show(members, func(t *table) {
		t.row("GUID", "PORT", "MEMBERSHIP", "SOURCE", "STATE")
		for _, m := range members {
			t.row(m.GUID, placeText(m.Place), m.Membership, m.Source, m.State)
		}
	})
}

func addMembersCommand() *cobra.Command {
	var request api.NewMembers
	cmd := &cobra.Command{
		Use: "add PKEY GUID...", Short: "Add ports or aliases to a partition", Args: cobra.MinimumNArgs(2),
		Long: "Add members beside those of the partition file, creating the partition if need be. A GUID that is not on the fabric stays pending until it is.",
	}
	membership := choiceFlag(cmd, "membership", "limited", "two limited members cannot talk to each other", "full", "limited")
	cmd.Flags().BoolVar(&request.IPoIB, "ipoib", false, "create the partition's broadcast group")
	cmd.Flags().BoolVar(&request.Index0, "index0", false, "put the key in slot 0, which moves the port's main IPoIB interface into the partition")
	return asking(cmd, func(s *session, args []string) error {
		request.PKey, request.GUIDs, request.Membership = args[0], args[1:], *membership
		members, err := post[[]inspect.Member](s, "partitions/add", request)
		if err != nil {
			return err
		}
		return showMembers(s, members)
	})
}

func removeMembersCommand() *cobra.Command {
	return asking(&cobra.Command{
		Use: "remove PKEY GUID...", Short: "Remove members that were added with add or through the API", Args: cobra.MinimumNArgs(2),
	}, func(s *session, args []string) error {
		return s.do("partitions/remove", api.Members{PKey: args[0], GUIDs: args[1:]})
	})
}

func groupsCommand() *cobra.Command {
	return asking(&cobra.Command{
		Use: "groups [MGID]", Short: "List multicast groups, or the members of one", Args: cobra.MaximumNArgs(1),
	}, func(s *session, args []string) error {
		if len(args) > 0 {
			return listGroupMembers(s, args[0])
		}
		groups, err := api.List[inspect.Group](s.ctx, s.client, "groups", nil)
		if err != nil {
			return err
		}
		return s.show(groups, func(t *table) {
			t.row("MGID", "MLID", "PKEY", "MTU", "GB/S", "SL", "MEMBERS")
			for _, g := range groups {
				t.row(g.MGID, fmt.Sprintf("%#04x", g.MLID), g.PKey, g.MTU, g.Gbps, g.SL, g.Members)
			}
		})
	})
}

func listGroupMembers(s *session, mgid string) error {
	members, err := api.List[inspect.GroupMember](s.ctx, s.client, "groups/"+url.PathEscape(mgid)+"/members", nil)
	if err != nil {
		return err
	}
	return s.show(members, func(t *table) {
		t.row("GUID", "PORT", "JOINED AS")
		for _, m := range members {
			t.row(m.GUID, placeText(m.Place), strings.Join(m.JoinState, ", "))
		}
	})
}
