package cli

import (
	"context"
	"fmt"
	"io"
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
	wait := waitFlags(cmd)
	return asking(cmd, func(s *session, args []string) error {
		use, err := post[inspect.Use](s, "undrain", api.UndrainRequest{Place: args[0], Again: wait.on})
		if err == nil && wait.on {
			use, err = wait.forUse(s, use, cmd.ErrOrStderr())
		}
		if err == nil {
			err = s.show(use, func(t *table) { t.line("%s", useText(use, "no longer drained")) })
		}
		if err == nil && !use.InUse {
			return exitFault
		}
		return err
	})
}

func useText(use inspect.Use, done string) string {
	if use.InUse {
		return fmt.Sprintf("%v is %s, and back in use.", use.Place, done)
	}
	return fmt.Sprintf("%v is %s, but not in use: %s.", use.Place, done, use.Obstacle)
}

// A waiter holds a command back until a place is in use.
type waiter struct {
	on      bool
	timeout time.Duration
}

func waitFlags(cmd *cobra.Command) *waiter {
	w := new(waiter)
	cmd.Flags().BoolVar(&w.on, "wait", false, "return when its links are Active and the switches have the routes over them")
	cmd.Flags().DurationVar(&w.timeout, "timeout", 30*time.Minute, "how long to wait at most")
	return w
}

// forUse returns the last answer. It outlasts a restart of the manager, but fails if there is still none at the end.
func (w *waiter) forUse(s *session, last inspect.Use, progress io.Writer) (inspect.Use, error) {
	const pause = 200 * time.Millisecond
	ctx, cancel := context.WithTimeout(s.ctx, w.timeout)
	defer cancel()
	path := "nodes/" + last.NodeGUID.String()
	if last.Port != 0 {
		path += fmt.Sprint(":", last.Port)
	}
	if last.InUse {
		last.InUse, last.Obstacle = false, "its routes are still being written"
	}
	var failure error
	for told := ""; ctx.Err() == nil; {
		var use inspect.Use
		err := s.client.Call(ctx, http.MethodGet, path+"/use", nil, nil, &use)
		news := use.Obstacle
		switch {
		case err == nil && use.InUse:
			return use, nil
		case ctx.Err() != nil:
			continue
		case err == nil:
			last, failure = use, nil
		default:
			news, failure = err.Error(), err
		}
		if news != told {
			told = news
			fmt.Fprintf(progress, "Waiting: %s.\n", news)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return last, failure
}
