package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/ibsimwire"
	"github.com/heddle-fabric/heddle/internal/sim/standin"
	"github.com/heddle-fabric/heddle/internal/trace"
)

// What a shell returns for a command that it cannot start.
const (
	exitNotExecutable exitStatus = 126
	exitNotFound      exitStatus = 127
)

func simExecCommand() *cobra.Command {
	var tracePath string
	cmd := &cobra.Command{
		Use:   "exec [--] COMMAND...",
		Short: "Run an unmodified program as if on a host of the served fabric",
		Long: `Run an unmodified program as if on a host of the fabric that "heddle sim serve" holds.

The program sees one adapter, sim0, and cannot use this machine's real ones.
IBSIM_SOCKNAME names the simulator, and SIM_HOST the host (default: the first
linked adapter). The program's exit status and signals pass through.`,
		Example: `  heddle sim exec -- ibnetdiscover
  SIM_HOST=H-3 heddle sim exec -- opensm -f opensm.log`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, argv []string) error {
			program, err := exec.LookPath(argv[0])
			if err != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s: %v\n", cmd.CommandPath(), argv[0], errors.Unwrap(err))
				if errors.Is(err, fs.ErrPermission) {
					return exitNotExecutable
				}
				return exitNotFound
			}
			var recorder trace.Recorder
			if tracePath != "" {
				err = recorder.Start(tracePath, int64(config.Default().TraceSize)<<20, func(err error) { fmt.Fprintln(cmd.ErrOrStderr(), "the trace has ended:", err) })
			}
			if err != nil {
				return err
			}
			status, err := standin.Exec(ibsimwire.SocketName(), os.Getenv("SIM_HOST"), program, argv, &recorder)
			err = errors.Join(err, recorder.Stop())
			if err == nil {
				standin.Exit(status)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&tracePath, "trace", "", "record the program's MADs in this `file`, as a capture for Wireshark")
	cmd.Flags().SetInterspersed(false)
	return cmd
}
