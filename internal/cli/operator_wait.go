package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/inspect"
)

// A waiter holds a command back until the fabric has followed it.
type waiter struct {
	cmd     *cobra.Command
	on      bool
	timeout time.Duration
}

func waitFlags(cmd *cobra.Command, help string, timeout time.Duration) *waiter {
	w := &waiter{cmd: cmd}
	cmd.Flags().BoolVar(&w.on, "wait", false, help)
	cmd.Flags().DurationVar(&w.timeout, "timeout", timeout, "wait, and for at most this long")
	cmd.PreRun = func(*cobra.Command, []string) { w.on = w.on || cmd.Flags().Changed("timeout") }
	return w
}

// until asks until there is no obstacle, or the time is up. It outlasts a restart of the manager, and returns only the last error.
func (w *waiter) until(ctx context.Context, ask func(context.Context) (obstacle string, err error)) (failure error) {
	const pause = 200 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	for told := ""; ctx.Err() == nil; {
		news, err := ask(ctx)
		switch {
		case err == nil && news == "":
			return nil
		case ctx.Err() != nil:
			return failure
		case err != nil:
			news = err.Error()
		}
		failure = err
		if news != told {
			told = news
			fmt.Fprintf(w.cmd.ErrOrStderr(), "Waiting: %s.\n", news)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return failure
}

// placeKey names a place in a way that no description can change.
func placeKey(p inspect.Place) string {
	if p.Port == 0 {
		return p.NodeGUID.String()
	}
	return fmt.Sprintf("%v:%d", p.NodeGUID, p.Port)
}
