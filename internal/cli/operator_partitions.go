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
	cmd := &cobra.Command{Use: "partitions [PARTITION]", Short: "List partitions, or the members of one", Args: cobra.MaximumNArgs(1)}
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

func virtualText(index uint16) string {
	if index == 0 {
		return ""
	}
	return fmt.Sprint(", virtual port ", index)
}

// membersOf takes a partition, and then GUIDs or host lists.
func membersOf(args []string) api.Members {
	members := api.Members{PKey: args[0]}
	var lists []string
	for _, arg := range args[1:] {
		if _, isGUID := api.ParseGUID(arg); isGUID || strings.HasPrefix(arg, "0x") && !strings.Contains(arg, ",") {
			members.GUIDs = append(members.GUIDs, arg)
		} else {
			lists = append(lists, arg)
		}
	}
	members.Hosts = strings.Join(lists, ",")
	return members
}

func showMembers(s *session, members []inspect.Member) error {
	return s.show(members, func(t *table) {
		t.row("GUID", "PORT", "MEMBERSHIP", "SOURCE", "STATE")
		for _, m := range members {
			t.row(m.GUID, placeText(m.Place)+virtualText(m.VPort), m.Membership, m.Source, m.State)
		}
	})
}

func addMembersCommand() *cobra.Command {
	var request api.NewMembers
	cmd := &cobra.Command{
		Use: "add PARTITION HOSTS|GUID...", Short: "Add hosts, ports, aliases or virtual ports to a partition", Args: cobra.MinimumNArgs(2),
		Long: "Add members beside those of the partition file, creating the partition if need be. A GUID that is not on the fabric stays pending until it is.\n" +
			"PARTITION is a P_Key such as 0x10, or the name of one that exists.",
		Example: "  heddle partitions add 0x10 'cn[01-40]' --name acme --membership full --ipoib --mtu 4096\n  heddle partitions add acme 0x0200000000000a01 --carrier cn07",
	}
	membership := choiceFlag(cmd, "membership", "limited", "two limited members cannot talk to each other", "full", "limited")
	cmd.Flags().BoolVar(&request.IPoIB, "ipoib", false, "create the partition's broadcast group")
	cmd.Flags().BoolVar(&request.Index0, "index0", false, "put the key in slot 0, which moves the port's main IPoIB interface into the partition")
	cmd.Flags().StringVar(&request.Carrier, "carrier", "", "the one `adapter` behind which these aliases or virtual ports are members")
	cmd.Flags().StringVar(&request.Name, "name", "", "what to call the partition")
	cmd.Flags().StringVar(&request.MTU, "mtu", "", "the broadcast group's MTU, such as 4096")
	cmd.Flags().StringVar(&request.Rate, "rate", "", "the broadcast group's rate, such as 100G or EDR")
	sl := cmd.Flags().Uint8("sl", 0, "the service level of the partition's paths and groups")
	return asking(cmd, func(s *session, args []string) error {
		request.Members, request.Membership = membersOf(args), *membership
		if cmd.Flags().Changed("sl") {
			request.SL = sl
		}
		members, err := post[[]inspect.Member](s, "partitions/add", request)
		if err != nil {
			return err
		}
		return showMembers(s, members)
	})
}

func removeMembersCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "remove PARTITION HOSTS|GUID...", Short: "Remove members that were added with add or through the API"}
	all := cmd.Flags().Bool("all", false, "remove every such member, and the partition's name and settings")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *all {
			return cobra.ExactArgs(1)(cmd, args)
		}
		return cobra.MinimumNArgs(2)(cmd, args)
	}
	return asking(cmd, func(s *session, args []string) error {
		return s.do("partitions/remove", api.Removal{Members: membersOf(args), All: *all})
	})
}

func groupsCommand() *cobra.Command {
	var apply bool
	var request api.ApplyGroupsRequest
	cmd := &cobra.Command{Use: "groups [MGID]", Short: "List multicast groups, or the members of one", Args: cobra.MaximumNArgs(1)}
	cmd.Flags().BoolVar(&apply, "apply", false, "give groups that have members what the policy now says, and have those join again")
	cmd.Flags().BoolVar(&request.Force, "force", false, "apply even if a member cannot follow")
	return asking(cmd, func(s *session, args []string) error {
		switch {
		case apply && len(args) > 0 || request.Force && !apply:
			return usagef("--apply is for all groups, and --force is for --apply")
		case apply:
			return applyGroups(s, request)
		case len(args) > 0:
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

func applyGroups(s *session, request api.ApplyGroupsRequest) error {
	applied, err := post[api.AppliedGroups](s, "groups/apply", request)
	if err != nil {
		return err
	}
	return s.show(applied, func(t *table) {
		t.line("Groups that have changed: %d. Ports that are to join again: %d.", len(applied.Groups), applied.Ports)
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
