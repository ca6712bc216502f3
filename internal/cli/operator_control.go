package cli

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/api"
)

func controlCommands() []*cobra.Command {
	return []*cobra.Command{drainCommand(), undrainCommand(), portCommand(), resweepCommand(), rotateKeysCommand(), setCommand(), configCommand(), reportCommand(), injectCommand()}
}

// do makes a change that has nothing to report.
func (s *session) do(path string, body any) error {
	answer, err := post[json.RawMessage](s, path, body)
	if err != nil {
		return err
	}
	return s.show(answer, func(*table) {})
}

func resweepCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resweep", Short: "Have the manager look at the fabric again", Args: cobra.NoArgs}
	heavy := cmd.Flags().Bool("heavy", false, "reload the files, and read every port, table and description")
	reroute := cmd.Flags().Bool("reroute", false, "compute all routes afresh, which moves traffic")
	cmd.MarkFlagsMutuallyExclusive("heavy", "reroute")
	return asking(cmd, func(s *session, _ []string) error {
		request := api.ResweepRequest{Kind: "light"}
		if *heavy {
			request.Kind = "heavy"
		} else if *reroute {
			request.Kind = "reroute"
		}
		status, err := post[api.Status](s, "resweep", request)
		if err == nil {
			err = s.show(status, func(t *table) {
				for _, alarm := range status.Alarms {
					t.line("Alarm: %s", alarm)
				}
			})
		}
		if err == nil && len(status.Alarms) > 0 {
			return exitFault
		}
		return err
	})
}

func rotateKeysCommand() *cobra.Command {
	return asking(&cobra.Command{
		Use: "rotate-keys", Short: "Give every port a new M_Key", Args: cobra.NoArgs,
		Long: "Give every port a new M_Key, once each standby has confirmed that it can derive it. This needs m_key_per_port.",
	}, func(s *session, _ []string) error {
		rotation, err := post[api.Rotation](s, "keys/rotate", struct{}{})
		if err != nil {
			return err
		}
		return s.show(rotation, func(t *table) { t.line("The M_Keys are those of epoch %d.", rotation.Epoch) })
	})
}

func setCommand() *cobra.Command {
	return asking(&cobra.Command{
		Use: "set [NAME=VALUE]...", Short: "Show or change settings of the running manager",
		Long:    "Change settings until the manager stops, and show them all. A value is a number, on or off.",
		Example: "  heddle set log_flags=0x07 trace=on\n  heddle set sm_priority=12 perfmgr_sweep_time_s=30",
	}, func(s *session, args []string) error {
		wanted, err := parseSettings(args)
		if err != nil {
			return err
		}
		var settings map[string]any
		if len(args) == 0 {
			settings, err = fetch[map[string]any](s, "settings", nil)
		} else {
			err = s.client.Call(s.ctx, http.MethodPatch, "settings", nil, wanted, &settings)
		}
		if err != nil {
			return err
		}
		return s.show(settings, func(t *table) {
			for _, name := range slices.Sorted(maps.Keys(settings)) {
				value := settings[name]
				if number, is := value.(float64); is { // which would print with an exponent from a million on
					value = uint64(number)
				}
				t.row(name, value)
			}
		})
	})
}

func parseSettings(args []string) (map[string]any, error) {
	switches := map[string]bool{"on": true, "true": true, "off": false, "false": false}
	settings := map[string]any{}
	for _, arg := range args {
		name, text, _ := strings.Cut(arg, "=")
		if on, isSwitch := switches[strings.ToLower(text)]; isSwitch {
			settings[name] = on
		} else if number, err := strconv.ParseUint(text, 0, 32); err == nil {
			settings[name] = number
		} else {
			return nil, usagef("%q is not NAME=NUMBER, NAME=on or NAME=off", arg)
		}
	}
	return settings, nil
}

func configCommand() *cobra.Command {
	return asking(&cobra.Command{Use: "config", Short: "Print the running manager's options, without its keys", Args: cobra.NoArgs}, func(s *session, _ []string) error {
		configuration, err := fetch[api.Configuration](s, "configuration", nil)
		if err != nil {
			return err
		}
		return s.show(configuration, func(t *table) { t.line("%s", strings.TrimSuffix(configuration.Text, "\n")) })
	})
}

func injectCommand() *cobra.Command {
	return asking(&cobra.Command{
		Use: "inject COMMAND...", Short: "Plant a fault in the fabric of heddle sm --simulate", Args: cobra.MinimumNArgs(1),
		Long:    `Give a console command to the simulator inside heddle sm --simulate. "heddle inject help" lists them.`,
		Example: "  heddle inject Unlink 'leaf0[19]'\n  heddle inject Rate 'leaf1[3]' SymbolErrorCounter 500",
	}, func(s *session, args []string) error {
		status, err := fetch[api.Status](s, "status", nil)
		if err != nil {
			return err
		} else if !status.Simulated {
			return errors.New("this manager was not started with --simulate")
		}
		answer, err := post[api.ConsoleOutput](s, "simulator", api.ConsoleLine{Command: consoleLine(args)})
		if err != nil {
			return err
		}
		return s.show(answer, func(*table) { io.WriteString(s.out, answer.Output) })
	})
}

// consoleLine puts back the quotes that the shell has taken from a name with blanks.
func consoleLine(args []string) string {
	line := args[0]
	for _, arg := range args[1:] {
		if strings.Contains(arg, " ") && !strings.ContainsAny(arg, `"=`) {
			arg = `"` + arg + `"`
		}
		line += " " + arg
	}
	return line
}
