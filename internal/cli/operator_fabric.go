package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

// A choice is a flag that takes one of a few words.
type choice struct {
	chosen string
	words  []string
}

func choiceFlag(cmd *cobra.Command, name, initial, usage string, words ...string) *string {
	c := &choice{initial, words}
	cmd.Flags().Var(c, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return &c.chosen
}

func (c *choice) String() string { return c.chosen }
func (c *choice) Type() string   { return strings.Join(c.words, "|") }

func (c *choice) Set(word string) error {
	c.chosen = word
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("it is one of %s", strings.Join(c.words, ", "))
	}
	return nil
}

func nodeFilterFlags(cmd *cobra.Command) (kind, match *string) {
	return choiceFlag(cmd, "type", "", "only nodes of this type", "switch", "adapter", "router"),
		cmd.Flags().String("match", "", "only the nodes of a host list such as cn[01-40], or whose name contains a regular expression")
}

// remarks joins the words whose condition holds.
func remarks(conditions map[string]bool) string {
	var words []string
	for word, holds := range conditions {
		if holds {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return strings.Join(words, ", ")
}

func nodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "nodes [PLACES]", Short: "List switches, adapters and routers", Long: "List switches, adapters and routers." + placeHelp, Args: cobra.MaximumNArgs(1),
	}
	kind, match := nodeFilterFlags(cmd)
	absent := cmd.Flags().Bool("absent", false, "list the nodes that were seen and have gone instead")
	return asking(cmd, func(s *session, args []string) error {
		nodes, err := api.List[inspect.Node](s.ctx, s.client, "nodes", query("place", firstArg(args), "type", *kind, "match", *match, "absent", *absent))
		if err != nil {
			return err
		}
		sortByName(nodes, func(n *inspect.Node) string { return n.Name })
		return s.show(nodes, func(t *table) {
			t.row("NAME", "TYPE", "GUID", "LID", "LINKS", "REMARKS")
			for _, n := range nodes {
				t.row(n.Name, n.Type, n.GUID, nonZero(n.LID), fmt.Sprintf("%d/%d", n.Linked, n.Ports), remarks(map[string]bool{"drained": n.Drained, "gone": n.Absent, "aggregation node": n.Aggregator, "at " + n.Position: n.Position != ""}))
			}
		})
	})
}

func portsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ports [PLACES]", Short: "List ports and their links", Long: "List ports and their links." + placeHelp, Args: cobra.MaximumNArgs(1),
		Example: "  heddle ports leaf3\n  heddle ports lid=17\n  heddle ports --problems",
	}
	kind, match := nodeFilterFlags(cmd)
	problems := cmd.Flags().Bool("problems", false, "only ports that are lost, disabled, not Active, degraded, flapping or drained")
	return asking(cmd, func(s *session, args []string) error {
		ports, err := api.List[inspect.Port](s.ctx, s.client, "ports", query("place", firstArg(args), "type", *kind, "match", *match, "problems", *problems))
		if err != nil {
			return err
		}
		sortByName(ports, func(p *inspect.Port) string { return p.Node })
		return s.show(ports, func(t *table) {
			t.row("NODE", "PORT", "GUID", "LID", "STATE", "LINK", "MTU", "PEER", "REMARKS")
			for _, p := range ports {
				peer := ""
				if p.Peer != nil {
					peer = p.Peer.String()
				} else if p.LastPeer != nil {
					peer = "was " + p.LastPeer.String()
				}
				t.row(p.Node, p.Port, nonZero(p.GUID), nonZero(p.LID), p.State, strings.TrimSpace(p.Width+" "+p.Speed), nonZero(p.MTU), peer, strings.Join(p.Remarks(), ", "))
				for _, g := range p.Guests {
					t.row("  "+g.Kind, g.Index, g.GUID, nonZero(g.LID), g.State, "", "", "", cmp.Or(g.Refused, strings.Join(g.PKeys, " ")))
				}
			}
		})
	})
}

func pathCommand() *cobra.Command {
	return asking(&cobra.Command{
		Use: "path FROM TO", Short: "Show the way between two hosts, or why there is none", Args: cobra.ExactArgs(2),
		Long: "Show each hop between two places, and the path that the SA would give. The exit status is 1 if there is none." + placeHelp,
	}, func(s *session, args []string) error {
		path, err := fetch[inspect.Path](s, "path", query("from", args[0], "to", args[1], "fresh", true))
		if err == nil {
			err = s.show(path, func(t *table) { printPath(t, &path) })
		}
		if err == nil && path.Reason != "" {
			return exitFault
		}
		return err
	})
}

func printPath(t *table, p *inspect.Path) {
	if p.Reason != "" {
		t.line("No path from %v to %v: %s", p.From, p.To, p.Reason)
	} else {
		t.line("%v (LID %d) to %v (LID %d)", p.From, p.SLID, p.To, p.DLID)
		sl := "unknown (" + p.SLUnknown + ")"
		if p.SL != nil {
			sl = fmt.Sprint(*p.SL)
		}
		t.line("SL %s, MTU %d, %g Gb/s, partition %s (%s)", sl, p.MTU, p.Gbps, p.Partition, p.PKey)
	}
	for i, hop := range p.Hops {
		if i == 0 {
			t.line("")
			t.row("HOP", "FROM", "TO", "LINK", "LOAD", "REMARKS")
		}
		t.row(i+1, hop.From, hop.To, hop.Width+" "+hop.Speed, fmt.Sprintf("%.0f%%", 100*hop.Load), strings.Join(hop.Remarks, ", "))
	}
}

func balanceCommand() *cobra.Command {
	return asking(&cobra.Command{
		Use: "balance [SWITCHES]", Short: "Show how switches spread destinations over their links", Args: cobra.MaximumNArgs(1),
		Long: "Count the host LIDs that each switch sends over its least and most used link to another switch, or for one switch over each." + placeHelp,
	}, func(s *session, args []string) error {
		switches, err := api.List[inspect.Balance](s.ctx, s.client, "balance", query("place", firstArg(args)))
		if err != nil {
			return err
		}
		sortByName(switches, func(b *inspect.Balance) string { return b.Node })
		return s.show(switches, func(t *table) {
			if len(args) > 0 && len(switches) == 1 {
				t.row("PORT", "PEER", "DESTINATIONS")
				for _, link := range switches[0].Links {
					t.row(link.Port, link.Peer, link.Destinations)
				}
				return
			}
			t.row("SWITCH", "LINKS", "LEAST", "MOST")
			for _, sw := range switches {
				var counts []int
				for _, link := range sw.Links {
					counts = append(counts, link.Destinations)
				}
				if len(counts) > 0 {
					t.row(sw.Node, len(counts), slices.Min(counts), slices.Max(counts))
				}
			}
		})
	})
}

func topologyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "topology", Short: "Export the topology for other programs", Args: cobra.NoArgs,
		Example: "  heddle topology > plan.topo\n  heddle topology --format graphviz | dot -Tsvg > fabric.svg\n  heddle topology --format slurm --nodes 'cn[001-512]' > topology.conf",
	}
	format := choiceFlag(cmd, "format", "ibnetdiscover", "what to write", "ibnetdiscover", "graphviz", "slurm", "slurm-block", "reading")
	nodes := cmd.Flags().String("nodes", "", "for Slurm: only these `hosts`, such as cn[001-512]")
	return asking(cmd, func(s *session, _ []string) error {
		path, values := "topology", query("format", *format, "nodes", *nodes)
		if s.json {
			path, values = "graph", nil
		}
		export, err := s.client.Open(s.ctx, http.MethodGet, path, values, nil)
		if err != nil {
			return err
		}
		defer export.Close()
		_, err = io.Copy(s.out, export)
		return err
	})
}
