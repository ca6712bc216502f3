package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/doctor"
)

func acknowledgeCommand() *cobra.Command {
	var request api.AcknowledgeRequest
	cmd := &cobra.Command{
		Use: "acknowledge KIND [PLACES]", Aliases: []string{"ack"}, Short: "Mark findings as known, so that they raise no alarm", Args: cobra.RangeArgs(1, 2),
		Long: "Mark the present findings of a kind as known. They are still listed, but no longer count for the exit status\n" +
			"or the alerts. That ends when a finding goes or changes, and after 30 days." + placeHelp,
		Example: "  heddle acknowledge link_down leaf3:19 --note 'cable ordered'",
	}
	cmd.Flags().StringVar(&request.Note, "note", "", "why, for whoever sees the finding")
	cmd.Flags().BoolVar(&request.Undo, "undo", false, "take the acknowledgement back")
	return asking(cmd, func(s *session, args []string) error {
		request.Kind, request.Place = args[0], firstArg(args[1:])
		findings, err := post[[]doctor.Finding](s, "findings/acknowledge", request)
		if err != nil {
			return err
		}
		return s.show(findings, func(t *table) {
			for _, f := range findings {
				printFinding(t, f)
			}
		})
	})
}

func forgetCommand() *cobra.Command {
	return asking(&cobra.Command{
		Use: "forget PLACES", Short: "End the findings on a device or cable that has gone for good", Args: cobra.ExactArgs(1),
		Long: "Forget a device that has gone, or the links that a node or a port has lost. Links there that are avoided for flapping are taken back into use." + placeHelp,
	}, func(s *session, args []string) error {
		forgotten, err := post[api.Forgotten](s, "forget", api.ForgetRequest{Place: args[0]})
		if err != nil {
			return err
		}
		return s.show(forgotten, func(t *table) {
			t.line("Lost links that are forgotten: %d.", forgotten.Links)
			if forgotten.Flapping > 0 {
				t.line("Flapping links that are trusted again: %d.", forgotten.Flapping)
			}
		})
	})
}

// A moment is a flag that takes a time, or how long ago that was.
type moment struct{ time.Time }

func (m *moment) Type() string { return "time" }

// String is empty until the flag is given.
func (m *moment) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339Nano)
}

func (m *moment) Set(text string) (err error) {
	m.Time, err = parseMoment(strings.TrimSpace(text), time.Now())
	return err
}

func parseMoment(text string, now time.Time) (time.Time, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 12); err == nil && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, -int(days)), nil
	}
	if span, err := time.ParseDuration(text); err == nil {
		return now.Add(-span.Abs()), nil
	}
	text = strings.Replace(text, " ", "T", 1)
	for _, stamp := range []string{text, now.Format(time.DateOnly) + "T" + text} {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
			if at, err := time.ParseInLocation(layout, stamp, now.Location()); err == nil {
				return at, nil
			}
		}
	}
	return time.Time{}, errors.New("want a time such as 14:30 or '2027-01-31 14:30', or how long ago, such as 90m or 2d")
}
