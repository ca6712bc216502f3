package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/health"
)

// A listing is what the commands for cables and for devices have in common.
type listing[T any] struct {
	path                 string
	csv, fresh, problems bool
	top                  uint
	rank                 func([]T)
	status               func(*T) string
	sheet                func(io.Writer, []T) error
	text                 func(*table, []T)
}

func (l *listing[T]) command(cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.Flags().BoolVar(&l.csv, "csv", false, "print CSV")
	cmd.Flags().BoolVar(&l.fresh, "fresh", false, "read the places, or else the fabric, first, unless that was just done")
	cmd.Flags().BoolVar(&l.problems, "problems", false, "only those whose status is not ok")
	cmd.Flags().UintVar(&l.top, "top", 0, "only the first `N`")
	cmd = asking(cmd, l.run)
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}

func (l *listing[T]) run(s *session, args []string) error {
	items, err := api.List[T](s.ctx, s.client, l.path, query("place", firstArg(args), "fresh", l.fresh))
	if err != nil {
		return err
	}
	items = slices.DeleteFunc(items, func(item T) bool { return l.problems && l.status(&item) == "ok" })
	l.rank(items)
	if l.top > 0 {
		items = items[:min(uint(len(items)), l.top)]
	}
	if l.csv {
		return l.sheet(s.out, items)
	}
	return s.show(items, func(t *table) { l.text(t, items) })
}

// An order is the value of --sort.
type order string

func (o *order) String() string { return string(*o) }
func (o *order) Type() string   { return "ORDER" }

func (o *order) Set(text string) error {
	if !slices.Contains(health.Orders, text) {
		return fmt.Errorf("it is one of %s", strings.Join(health.Orders, ", "))
	}
	*o = order(text)
	return nil
}

func cablesCommand() *cobra.Command {
	by := order("health")
	l := &listing[health.Cable]{
		path: "cables", sheet: health.WriteCables, text: printCables,
		rank: func(cables []health.Cable) { health.Rank(cables, string(by)) }, status: func(c *health.Cable) string { return c.Status },
	}
	cmd := l.command(&cobra.Command{
		Use: "cables [PLACES]", Short: "List cables with their optics and bit errors, the worst first",
		Long:    "List both ends of each cable. Light is that of the weakest lane, and the raw BER that of the worst." + placeHelp,
		Example: "  heddle cables --top 10\n  heddle cables 'cn[01-40]' --sort light\n  heddle cables --csv > cables.csv",
	})
	cmd.Flags().Var(&by, "sort", "rank by "+strings.Join(health.Orders, ", "))
	return cmd
}

func inventoryCommand() *cobra.Command {
	l := &listing[health.Device]{
		path: "inventory", sheet: health.WriteInventory, text: printInventory,
		rank: health.RankDevices, status: func(d *health.Device) string { return d.Status },
	}
	return l.command(&cobra.Command{
		Use: "inventory [PLACES]", Short: "List devices with their models, firmware and serial numbers",
		Long:    "List switches and adapters, with a switch's hottest sensor and slowest fan." + placeHelp,
		Example: "  heddle inventory\n  heddle inventory 'cn[01-40]' --csv",
	})
}

// figure is the cell of a value that may be missing, because it is unknown or because there is none.
func figure(format string, value *float64, isUnknown bool) string {
	switch {
	case value != nil:
		return strings.Replace(fmt.Sprintf(format, *value), "0e+00", "0", 1)
	case isUnknown:
		return "unknown"
	}
	return ""
}

func printCables(t *table, cables []health.Cable) {
	t.row("STATUS", "END", "TYPE", "PART", "SERIAL", "°C", "TX dBm", "RX dBm", "RAW BER", "EFF. BER", "REMARKS")
	for _, c := range cables {
		for i, e := range c.Ends {
			m, unread := cmp.Or(e.Module, &health.Module{Type: "unknown"}), e.Module == nil
			var sent, effective *float64
			if m.Tx != nil {
				sent = new(slices.Min(m.Tx.Lanes))
			}
			if e.BitErrors != nil {
				effective = &e.BitErrors.Effective
			}
			status, remarks := " ", []string{e.Unknown}
			if i == 0 {
				status, remarks = c.Status, append(slices.Clone(c.Findings), e.Unknown)
			}
			if c.Status == "down" && e.LastDown != nil {
				remarks = []string{e.LastDown.Here}
			}
			if n := len(m.Earlier); n > 0 {
				remarks = append(remarks, "was in "+m.Earlier[n-1].Place)
			}
			t.row(status, fmt.Sprintf("%s port %d", e.Node, e.Port), m.Type, m.PartNumber, m.SerialNumber, figure("%.0f", e.Celsius(), unread),
				figure("%.1f", sent, unread), figure("%.1f", e.RxDBm(), unread), figure("%.0e", e.RawBER(), true), figure("%.0e", effective, true),
				strings.Join(slices.DeleteFunc(remarks, func(r string) bool { return r == "" }), ", "))
		}
	}
}

func printInventory(t *table, devices []health.Device) {
	t.row("STATUS", "NODE", "MODEL", "FIRMWARE", "PSID", "SERIAL", "UPTIME", "°C", "FAN RPM", "REMARKS")
	for _, d := range devices {
		uptime, unread := "unknown", d.Type == "switch" && d.Unknown != ""
		if d.Uptime != nil {
			uptime = (time.Duration(*d.Uptime%86400) * time.Second).String()
			if days := *d.Uptime / 86400; days > 0 {
				uptime = fmt.Sprintf("%dd%dh", days, *d.Uptime%86400/3600)
			}
		}
		t.row(d.Status, d.Node, cmp.Or(d.Model, "unknown"), cmp.Or(d.Firmware, "unknown"), cmp.Or(d.PSID, "unknown"), cmp.Or(d.SerialNumber, "unknown"), uptime,
			figure("%.0f", d.Celsius(), unread), figure("%.0f", d.SlowestFan(), unread), cmp.Or(strings.Join(d.Findings, ", "), d.Unknown))
	}
}
