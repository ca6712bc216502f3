package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/event"
)

// release is set by the linker when a package is built.
var release string

func version() string {
	if info, known := debug.ReadBuildInfo(); release == "" && known && info.Main.Version != "" {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return release
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print heddle's version", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]string{"version": version(), "go": runtime.Version(), "platform": platform})
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "heddle %s, %s, %s\n", version(), runtime.Version(), platform)
		return err
	}
	return cmd
}

func statusCommand() *cobra.Command {
	return asking(&cobra.Command{
		Use: "status", Short: "Say what the manager is doing", Args: cobra.NoArgs,
		Long: "Say what the manager is doing. The exit status is 1 unless it has the subnet up, is a standby, or watches.",
	}, func(s *session, _ []string) error {
		status, err := fetch[api.Status](s, "status", nil)
		if err == nil {
			err = s.show(status, func(t *table) { printStatus(t, &status) })
		}
		if err == nil && (status.CutOff || !status.Up && status.State != "standby" && (status.Watching == nil || !status.Watching.Ready)) {
			return exitFault
		}
		return err
	})
}

func printStatus(t *table, s *api.Status) {
	state := s.State
	if s.Up {
		state += ", subnet up in " + secondsText(s.BringUp)
	}
	if s.CutOff {
		state += ", cut off from the fabric"
	}
	if s.Simulated {
		state += ", simulated"
	}
	t.row("State", fmt.Sprintf("%s (since %s)", state, s.Since.Local().Format(time.DateTime)))
	others := "Other manager"
	if s.Watching != nil {
		others = "Manager"
		t.row("Observer", fmt.Sprintf("heddle %s on port %v", s.Version, s.GUID))
	} else {
		t.row("Manager", fmt.Sprintf("heddle %s on port %v, priority %d", s.Version, s.GUID, s.Priority))
	}
	for _, other := range s.Managers {
		if other.Warm {
			other.State = "warm " + other.State
		}
		t.row(others, fmt.Sprintf("%v: %s, priority %d", other.Place, other.State, other.Priority))
	}
	size := fmt.Sprintf("%d hosts, %d switches, %d links", s.Hosts, s.Switches, s.Links)
	if !s.AsOf.IsZero() {
		size += ", as read " + ago(s.AsOf)
	}
	t.row("Fabric", size)
	if s.Watching != nil {
		printWatching(t, s.Watching)
	} else {
		printWork(t, s)
	}
	if s.Polls > 0 {
		t.row("Counters", fmt.Sprintf("%d ports read in %s, %s; %d did not answer", s.PolledPorts, secondsText(s.LastPoll), ago(s.PolledAt), s.SilentPorts))
	}
	if s.Drains > 0 {
		t.row("Drains", s.Drains)
	}
	if !s.Sweeping {
		t.row("Alarm", "sweeping is off")
	}
	for _, alarm := range s.Alarms {
		t.row("Alarm", alarm)
	}
}

func printWork(t *table, s *api.Status) {
	t.row("Routing", s.Engine)
	work := fmt.Sprintf("%d SMPs, %d traps, %d sweeps, %d repairs", s.SMPs, s.Traps, s.Sweeps, s.Repairs)
	if s.Repairs > 0 {
		work += ", the last in " + secondsText(s.LastRepair)
	}
	t.row("Work", work)
}

func printWatching(t *table, w *api.Watching) {
	if !w.TablesRead.IsZero() {
		routing := "read " + ago(w.TablesRead)
		if w.MaxLoad > 0 {
			routing += fmt.Sprintf("; %d pairs of hosts on the busiest link", w.MaxLoad)
		}
		if w.PlannedLoad > 0 {
			routing += fmt.Sprintf(", where heddle would have %d", w.PlannedLoad)
		}
		t.row("Routing", routing)
	}
	if w.SAResponse > 0 {
		t.row("SA", "answers in "+secondsText(w.SAResponse))
	}
	work := fmt.Sprintf("%d MADs, at most %d a second", w.MADs, w.Budget)
	if w.Round > 0 {
		work += "; every link is read in " + secondsText(w.Round)
	}
	t.row("Work", work)
}

func eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "events [PLACES]", Short: "List what has happened", Args: cobra.MaximumNArgs(1),
		Long:    "List what has happened, anywhere or at some places." + placeHelp,
		Example: "  heddle events 'cn[01-40]' --since 2h\n  heddle events leaf3:19 --since '2027-01-30 22:00' --until '2027-01-31 06:00'",
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on printing events as they come; with --json, one a line")
	last := cmd.Flags().UintP("last", "n", 50, "how many past events to print; 0, or giving --since, is all that are kept")
	var since, until moment
	cmd.Flags().Var(&since, "since", "only from this time on, such as 14:30 or 2027-01-31, or from 90m or 2d ago")
	cmd.Flags().Var(&until, "until", "only up to this time")
	cmd.MarkFlagsMutuallyExclusive("follow", "until")
	return asking(cmd, func(s *session, args []string) error {
		filter := query("place", firstArg(args), "since", since.String(), "until", until.String())
		events, err := api.List[event.Event](s.ctx, s.client, "events", filter)
		if err != nil {
			return err
		}
		if len(events) > 0 {
			filter.Set("after", fmt.Sprint(events[len(events)-1].Seq))
		}
		// Those of an earlier run or another manager are numbered as they were learnt.
		slices.SortStableFunc(events, func(a, b event.Event) int { return a.Time.Compare(b.Time) })
		if *last > 0 && uint(len(events)) > *last && (since.IsZero() || cmd.Flags().Changed("last")) {
			events = events[uint(len(events))-*last:]
		}
		if *follow {
			return followEvents(s, events, filter)
		}
		return s.show(events, func(t *table) {
			for _, e := range events {
				t.line("%s", eventLine(e))
			}
		})
	})
}

// followEvents prints some past events, and then those that come.
func followEvents(s *session, past []event.Event, filter url.Values) error {
	write := func(e event.Event) (err error) {
		if s.json {
			return json.NewEncoder(s.out).Encode(e)
		}
		_, err = fmt.Fprintln(s.out, eventLine(e))
		return err
	}
	for _, e := range past {
		if err := write(e); err != nil {
			return err
		}
	}
	stream, err := s.client.Open(s.ctx, http.MethodGet, "events/stream", filter, nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	// A Scanner would stop at a long event, and pass on one that broke off.
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return api.Unreachable{Cause: errors.New("the manager has gone")}
		}
		text, isEvent := strings.CutPrefix(line, "data: ")
		if !isEvent {
			continue
		}
		var e event.Event
		if err := json.Unmarshal([]byte(text), &e); err != nil {
			return err
		}
		if err := write(e); err != nil {
			return err
		}
	}
}

func eventLine(e event.Event) string {
	line := fmt.Sprintf("%s  %-7s  %-14s  %s", e.Time.Local().Format(time.StampMilli), e.Level, e.Kind, e.Message)
	for _, name := range slices.Sorted(maps.Keys(e.Details)) {
		// The message names the place already.
		if name != "node" && name != "port" {
			line += fmt.Sprintf("  %s=%s", name, e.Details[name])
		}
	}
	return line
}
