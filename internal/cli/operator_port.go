package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

const forceHelp = "even if it cuts off the manager, or a host that is not named"

func portCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "port", Short: "Disable, enable or reset a port"}
	cmd.AddCommand(portDisableCommand(), portEnableCommand(), portResetCommand(), portListCommand())
	return cmd
}

func portDisableCommand() *cobra.Command {
	var request api.DisableRequest
	cmd := &cobra.Command{
		Use: "disable PLACE", Short: "Take a link down, and keep it down", Args: cobra.ExactArgs(1),
		Long: "Move traffic off a link, disable its port on the switch, and keep that disabled until port enable. " +
			"A host stands for the switch's port that it is on." + placeHelp,
		Example: "  heddle port disable leaf3:19 --note 'bad cable'\n  heddle port disable cn17",
	}
	cmd.Flags().StringVar(&request.Note, "note", "", "why, for whoever lists the ports")
	cmd.Flags().BoolVar(&request.Force, "force", false, forceHelp)
	return asking(cmd, func(s *session, args []string) error {
		request.Place = args[0]
		port, err := post[inspect.Port](s, "ports/disable", request)
		if err != nil {
			return err
		}
		return s.show(port, func(t *table) {
			if port.LastPeer == nil {
				t.line("%v is disabled.", port.Place)
			} else {
				t.line("%v is disabled. It was linked to %v.", port.Place, port.LastPeer)
			}
		})
	})
}

func portEnableCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "enable PLACE", Short: "Let a disabled link come up", Args: cobra.ExactArgs(1),
		Long: "Enable a port, whoever has disabled it. A link may be named by either end, and one that is up is left alone." + placeHelp,
	}
	return raising(cmd, "enable", "is enabled", func(place string) any { return api.PortRequest{Place: place} })
}

func portResetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reset PLACE", Short: "Have a link train again", Args: cobra.ExactArgs(1),
		Long: "Take a link down for a moment, so that it trains again. What is on its way over it is lost, unless it is drained first." + placeHelp,
	}
	force := cmd.Flags().Bool("force", false, forceHelp)
	return raising(cmd, "reset", "has been reset", func(place string) any {
		return api.ResetRequest{PortRequest: api.PortRequest{Place: place}, Force: *force}
	})
}

// raising completes a command after which a link is to come up.
func raising(cmd *cobra.Command, call, done string, request func(place string) any) *cobra.Command {
	wait := waitFlags(cmd, "return when the link is Active, and exit with 1 if it is not", 2*time.Minute)
	return asking(cmd, func(s *session, args []string) error {
		port, err := post[inspect.Port](s, "ports/"+call, request(args[0]))
		if err == nil && wait.on && port.State != "Active" {
			err = wait.until(s.ctx, func(ctx context.Context) (string, error) {
				ports, err := api.List[inspect.Port](ctx, s.client, "ports", query("place", placeKey(port.Place)))
				if len(ports) == 1 {
					port = ports[0]
				}
				if port.State == "Active" {
					return "", err
				}
				return fmt.Sprintf("%v is %s", port.Place, port.State), err
			})
		}
		if err == nil {
			err = s.show(port, func(t *table) { t.line("%v %s, and %s.", port.Place, done, linkText(&port)) })
		}
		if err == nil && wait.on && port.State != "Active" {
			return exitFault
		}
		return err
	})
}

func linkText(port *inspect.Port) string {
	if port.Peer == nil {
		return "has no link yet"
	}
	text := fmt.Sprintf("its link to %v is %s at %s %s", port.Peer, port.State, port.Width, port.Speed)
	for _, remark := range port.Remarks() {
		text += ", " + remark
	}
	return text
}

func portListCommand() *cobra.Command {
	return asking(&cobra.Command{Use: "list", Short: "List the ports that are kept disabled", Args: cobra.NoArgs}, func(s *session, _ []string) error {
		ports, err := fetch[[]inspect.DisabledPort](s, "ports/disabled", nil)
		if err != nil {
			return err
		}
		sortByName(ports, func(p *inspect.DisabledPort) string { return p.Node })
		return s.show(ports, func(t *table) {
			t.row("PLACE", "STATE", "BEYOND", "SINCE", "NOTE")
			for _, p := range ports {
				t.row(p.Place, p.State, p.Beyond, p.Since.Local().Format(time.DateTime), p.Note)
			}
		})
	})
}
