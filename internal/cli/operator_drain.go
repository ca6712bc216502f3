package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

func drainCommand() *cobra.Command {
	var request api.DrainRequest
	cmd := &cobra.Command{
		Use: "drain [SWITCH[:PORT]]", Short: "Move traffic off a link or a switch, or list drains", Args: cobra.MaximumNArgs(1),
		Long: "Move traffic off a link or a switch before maintenance, and keep it off until undrain. " +
			"The exit status is 1 if some traffic has to stay. Without a place, list the drains." + placeHelp,
	}
	cmd.Flags().StringVar(&request.Note, "note", "", "why, for whoever lists the drains")
	cmd.Flags().BoolVar(&request.Force, "force", false, "drain even what hosts depend on; their own traffic stays")
	return asking(cmd, func(s *session, args []string) error {
		if len(args) == 0 {
			return listDrains(s)
		}
		request.Place = args[0]
		drain, err := post[inspect.Drain](s, "drain", request)
		if err != nil {
			return err
		}
		err = s.show(drain, func(t *table) {
			if drain.Routes == 0 {
				t.line("%v is drained, and carries no traffic between hosts.", drain.Place)
			} else {
				t.line("%v is drained, but %d routes have no other way. Unplugging it will interrupt them.", drain.Place, drain.Routes)
			}
			if drain.Warning != "" {
				t.line("Warning: %s", drain.Warning)
			}
		})
		if err == nil && drain.Routes > 0 {
			return exitFault
		}
		return err
	})
}

func listDrains(s *session) error {
	drains, err := fetch[[]inspect.Drain](s, "drains", nil)
	if err != nil {
		return err
	}
	return s.show(drains, func(t *table) {
		var warnings []string
		t.row("PLACE", "SINCE", "ROUTES LEFT", "NOTE")
		for _, d := range drains {
			t.row(d.Place, d.Since.Local().Format(time.DateTime), d.Routes, d.Note)
			if d.Warning != "" && !slices.Contains(warnings, d.Warning) {
				warnings = append(warnings, d.Warning)
			}
		}
		for _, warning := range warnings {
			t.line("Warning: %s", warning)
		}
	})
}

func undrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "undrain SWITCH[:PORT]", Short: "Take a link or a switch back into use", Args: cobra.ExactArgs(1),
		Long: "End a drain. A link may be named by either end. The exit status is 1 if it is not back in use, as when the switch is off." + placeHelp,
	}
	wait := waitFlags(cmd, "return when its links are Active and the switches have the routes over them", 30*time.Minute)
	return asking(cmd, func(s *session, args []string) error {
		use, err := post[inspect.Use](s, "undrain", api.UndrainRequest{Place: args[0], Again: wait.on})
		if err == nil && wait.on {
			use, err = awaitUse(s, wait, use)
		}
		if err == nil {
			err = s.show(use, func(t *table) { t.line("%s", useText(use)) })
		}
		if err == nil && !use.InUse {
			return exitFault
		}
		return err
	})
}

func useText(use inspect.Use) string {
	if use.InUse {
		return fmt.Sprintf("%v is no longer drained, and back in use.", use.Place)
	}
	return fmt.Sprintf("%v is no longer drained, but not in use: %s.", use.Place, use.Obstacle)
}

// awaitUse returns the last answer.
func awaitUse(s *session, wait *waiter, use inspect.Use) (inspect.Use, error) {
	use.InUse, use.Obstacle = false, cmp.Or(use.Obstacle, "its routes are still being written")
	err := wait.until(s.ctx, func(ctx context.Context) (string, error) {
		var now inspect.Use
		err := s.client.Call(ctx, http.MethodGet, "nodes/"+placeKey(use.Place)+"/use", nil, nil, &now)
		if err == nil {
			use = now
		}
		return now.Obstacle, err
	})
	return use, err
}
