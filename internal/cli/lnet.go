package cli

import (
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/lnettool"
	"github.com/heddle-fabric/heddle/internal/textfile"
	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/o2iblnd"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

const lnetMaxRouters = 64

func lnetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lnet",
		Short: "Test Lustre's network without a kernel module",
		Long: `Test Lustre's network without a kernel module.

heddle speaks LNet over TCP (@tcp) and over InfiniBand or RoCE (@o2ib). Other
networks are reached through LNet routers, with --via. A @gm NID is another heddle
on this host, over shared memory.

A NID may have a host name or ranges, and may be a whole mount source from fstab.`,
	}
	cmd.AddCommand(lnetPingCommand(), lnetDiscoverCommand(), lnetSelftestCommand(), lnetServeCommand(), lnetDecodeCommand())
	return cmd
}

// lnetFlags are the flags of every command that opens an LNet interface.
type lnetFlags struct {
	network                 lnettool.Network
	via                     []string
	source, export, manager string
	// imported is what the export held, since a pipe cannot be read again.
	imported []lnet.NID
}

func (f *lnetFlags) declare(cmd *cobra.Command) {
	cmd.Flags().Uint16Var(&f.network.Port, "port", socklnd.Port, "TCP `port` of every node")
	cmd.Flags().Uint16Var(&f.network.Service, "service", o2iblnd.Port, "RDMA `port` of every node, as ko2iblnd's option of this name")
	cmd.Flags().StringArrayVar(&f.via, "via", nil, "`NIDs` of LNet routers to other networks")
	cmd.Flags().StringVar(&f.network.Fabric, "fabric", "default", "`name` of the shared-memory fabric that @gm NIDs are on")
}

func (f *lnetFlags) declareCaller(cmd *cobra.Command) {
	f.declare(cmd)
	cmd.Flags().StringVar(&f.source, "source", "", "local `address` to call from (default: as the system routes)")
	cmd.Flags().StringVar(&f.export, "import", "", "also take the NIDs in this `file` from lnetctl export (- for standard input)")
	cmd.Flags().StringVar(&f.manager, "manager", "", "the manager to ask for the path to a slow or silent @o2ib peer, if not the only one here ($HEDDLE_MANAGER)")
}

// parse returns the network, and the NIDs that the arguments and the export name.
func (f *lnetFlags) parse(cmd *cobra.Command, args []string) (network lnettool.Network, nids []lnet.NID, err error) {
	network = f.network
	if network.Port == 0 || network.Service == 0 {
		return network, nil, usagef("--port and --service cannot be 0")
	}
	network.Routers, err = lnetNIDs(f.via)
	if err != nil {
		return network, nil, usagef("--via: %w", err)
	} else if len(network.Routers) > lnetMaxRouters {
		return network, nil, usagef("--via: %d routers, over the limit of %d", len(network.Routers), lnetMaxRouters)
	}
	for _, router := range network.Routers {
		if router.Net.Type != lnet.TCP && router.Net.Type != lnet.O2IB {
			return network, nil, usagef("--via %v: name the router by its NID on a tcp or o2ib network", router)
		}
	}
	if f.source != "" {
		network.Source, err = netip.ParseAddr(f.source)
		if err != nil {
			return network, nil, usagef("--source: %w", err)
		}
	}
	f.imported, err = f.readExport(cmd)
	if err != nil {
		return network, nil, err
	}
	nids, err = lnetNIDs(slices.Concat(args, lnetWords(f.imported)))
	if err != nil {
		return network, nil, usageError{err}
	} else if len(nids) == 0 {
		return network, nil, usagef("no NID given")
	}
	return network, nids, nil
}

func (f *lnetFlags) readExport(cmd *cobra.Command) (_ []lnet.NID, err error) {
	var file textfile.File
	switch f.export {
	case "":
		return nil, nil
	case "-":
		file, err = textfile.Decode("standard input", cmd.InOrStdin(), lnettool.ExportLimit)
	default:
		file, err = textfile.Read(f.export, lnettool.ExportLimit)
	}
	if err != nil {
		return nil, err
	}
	return lnettool.ParseExport(file)
}

func lnetNIDs(args []string) ([]lnet.NID, error) {
	return lnet.ResolveNIDs(strings.Join(args, " "), lnettool.LookUp)
}

func lnetWords(nids []lnet.NID) (words []string) {
	for _, nid := range nids {
		words = append(words, nid.String())
	}
	return words
}

func lnetServeCommand() *cobra.Command {
	var flags lnetFlags
	var acceptAll bool
	cmd := &cobra.Command{
		Use:     "serve NID...",
		Short:   "Answer pings and selftests, on these NIDs only",
		Example: "  heddle lnet serve 10.0.0.5@tcp 10.1.0.5@o2ib\n  heddle lnet serve 127.0.0.1@tcp 1@gm --port 9988",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			network, nids, err := flags.parse(cmd, args)
			if err != nil {
				return err
			}
			network.RDMA = flags.rdma(cmd, nids)
			network.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			return lnettool.Serve(ctx, network, nids, acceptAll, func() { fmt.Fprintln(cmd.OutOrStdout(), "ready") })
		},
	}
	flags.declare(cmd)
	cmd.Flags().BoolVar(&acceptAll, "accept-all", false, "also take callers from unprivileged ports, like Lustre's accept=all; then be no source of load")
	return cmd
}
