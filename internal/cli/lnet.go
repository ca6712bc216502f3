package cli

import (
	"fmt"
	"log/slog"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/lnettool"
	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

func lnetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lnet",
		Short: "Test Lustre's network without a kernel module",
		Long: `Test Lustre's network without a kernel module.

heddle speaks LNet over TCP. An @o2ib NID is reached through an LNet router,
with --via. A @gm NID is another heddle on this host, over shared memory.`,
	}
	cmd.AddCommand(lnetPingCommand(), lnetDiscoverCommand(), lnetSelftestCommand(), lnetServeCommand(), lnetDecodeCommand())
	return cmd
}

// lnetFlags are the flags of every command that opens an LNet interface.
type lnetFlags struct {
	network     lnettool.Network
	via, source string
}

func (f *lnetFlags) declare(cmd *cobra.Command) {
	cmd.Flags().Uint16Var(&f.network.Port, "port", socklnd.Port, "TCP `port` of every node")
	cmd.Flags().StringVar(&f.via, "via", "", "`NID` of an LNet router to other networks")
	cmd.Flags().StringVar(&f.network.Fabric, "fabric", "default", "`name` of the shared-memory fabric that @gm NIDs are on")
}

func (f *lnetFlags) declareCaller(cmd *cobra.Command) {
	f.declare(cmd)
	cmd.Flags().StringVar(&f.source, "source", "", "local `address` to call from (default: as the system routes)")
}

func (f *lnetFlags) parse() (network lnettool.Network, err error) {
	network = f.network
	if network.Port == 0 {
		return network, usagef("--port cannot be 0")
	}
	if f.via != "" {
		if network.Via, err = lnet.ParseNID(f.via); err != nil {
			return network, usagef("--via: %w", err)
		} else if network.Via.Net.Type != lnet.TCP {
			return network, usagef("--via %v: name the router by its NID on a tcp network", network.Via)
		}
	}
	if f.source != "" {
		if network.Source, err = netip.ParseAddr(f.source); err != nil {
			return network, usagef("--source: %w", err)
		}
	}
	return network, nil
}

func lnetNIDs(args []string) ([]lnet.NID, error) {
	nids, err := lnet.ParseNIDs(strings.Join(args, " "))
	if err != nil {
		return nil, usageError{err}
	} else if len(nids) == 0 {
		return nil, usagef("no NID given")
	}
	return nids, nil
}

func lnetServeCommand() *cobra.Command {
	var flags lnetFlags
	var acceptAll bool
	cmd := &cobra.Command{
		Use:     "serve NID...",
		Short:   "Answer pings and selftests, on these NIDs only",
		Example: "  heddle lnet serve 10.0.0.5@tcp\n  heddle lnet serve 127.0.0.1@tcp 1@gm --port 9988",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			network, err := flags.parse()
			if err != nil {
				return err
			}
			nids, err := lnetNIDs(args)
			if err != nil {
				return err
			}
			network.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			return lnettool.Serve(ctx, network, nids, acceptAll, func() { fmt.Fprintln(cmd.OutOrStdout(), "ready") })
		},
	}
	flags.declare(cmd)
	cmd.Flags().BoolVar(&acceptAll, "accept-all", false, "also take callers from unprivileged ports, like Lustre's accept=all")
	return cmd
}
