package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/ibsimwire"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sim/serve"
	"github.com/heddle-fabric/heddle/internal/sim/standin"
)

func simCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sim", Short: "Simulate a fabric for other programs"}
	cmd.AddCommand(simServeCommand(), simExecCommand())
	return cmd
}

func simServeCommand() *cobra.Command {
	const maxBuffers = 4096
	var opts sim.Options
	var junkMulticast, anyUser bool
	cmd := &cobra.Command{
		Use:   "serve FABRIC",
		Short: "Run the simulator for other processes",
		Long: `Run the simulator under the name $IBSIM_SOCKNAME (default: sim), for programs
started with "heddle sim exec" or ibsim-run, and for "heddle sm --transport ibsim".

FABRIC is a topology file or a shape such as fattree:648. The command prints
"ready", then takes console commands on standard input; Help lists them.`,
		Example: `  heddle sim serve fattree:648
  heddle sim serve site.topo --loss 5 --seed 7`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case !(min(opts.Loss, opts.Duplicate) >= 0 && max(opts.Loss, opts.Duplicate) <= 100):
				return usagef("--loss and --duplicate take a percentage from 0 to 100")
			case opts.Delay < 0 || opts.Delay > time.Hour:
				return usagef("--delay takes a time of up to an hour")
			case opts.VL15Buffers < 0 || opts.VL15Buffers > maxBuffers:
				return usagef("--vl15-buffers takes a number from 0 to %d", maxBuffers)
			case opts.VL15Buffers == 0:
				opts.VL15Buffers = -1
			}
			opts.Loss, opts.Duplicate = opts.Loss/100, opts.Duplicate/100
			opts.EmptyMulticast = !junkMulticast
			f, err := topo.Load(args[0])
			if err != nil {
				return err
			}
			network := sim.New(f, opts)
			if err := restoreReading(network, args[0]); err != nil {
				return err
			}
			return serveNetwork(cmd, network, anyUser)
		},
	}
	flags := cmd.Flags()
	flags.Uint64Var(&opts.Seed, "seed", 0, "seed of every random choice")
	flags.Float64Var(&opts.Loss, "loss", 0, "lose this `percentage` of MADs")
	flags.Float64Var(&opts.Duplicate, "duplicate", 0, "deliver this `percentage` of MADs twice")
	flags.DurationVar(&opts.Delay, "delay", 0, "hold each MAD back by a random time up to this")
	flags.DurationVar(&opts.ServiceTime, "service-time", 0, "how long each device takes over an SMP")
	flags.BoolVar(&junkMulticast, "junk-multicast", false, "give cold switches random multicast entries, as they have unicast ones")
	flags.BoolVar(&anyUser, "any-user", false, "let the programs of other users attach, and so manage the simulated fabric")
	flags.IntVar(&opts.VL15Buffers, "vl15-buffers", sim.DefaultVL15Buffers, "SMPs that a device holds at once; 0 is no limit, as on ibsim")
	return cmd
}

func serveNetwork(cmd *cobra.Command, network *sim.Network, anyUser bool) error {
	name := ibsimwire.SocketName()
	server, err := serve.Listen(name, network)
	if err != nil {
		return err
	}
	programs, err := standin.Listen(name)
	if err != nil {
		return err
	}
	server.AnyUser, programs.AnyUser = anyUser, anyUser
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return network.Run(ctx) })
	group.Go(func() error { return server.Serve(ctx) })
	group.Go(func() error { return programs.Serve(ctx, network) })
	fmt.Fprintln(cmd.OutOrStdout(), "ready")
	// Nothing can interrupt a read of standard input, so this is left to end with
	// the process. The simulator outlives its input, so that it can run in the background.
	go func() {
		if err := server.Console(ctx, cmd.InOrStdin(), cmd.OutOrStdout()); errors.Is(err, serve.ErrQuit) {
			quit()
		} else if err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s: the console has stopped: %v\n", cmd.CommandPath(), err)
		}
	}()
	return group.Wait()
}
