package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/lnet/capture"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
)

func lnetDecodeCommand() *cobra.Command {
	var opts capture.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "decode FILE",
		Short:   "Explain the LNet traffic in a pcap or pcapng file",
		Example: "  tcpdump -i any -w lnet.pcap tcp port 988 or udp port 4791\n  heddle lnet decode lnet.pcap --fields",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in := cmd.InOrStdin()
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				in = file
			}
			out := bufio.NewWriterSize(cmd.OutOrStdout(), 1<<16)
			totals, err := lnetDecode(out, in, opts, asJSON)
			if err != nil {
				err = fmt.Errorf("%s: %w", args[0], err)
			} else if totals.Unexplained > 0 || totals.Missing > 0 {
				err = exitFault
			}
			return cmp.Or(out.Flush(), err)
		},
	}
	cmd.Flags().BoolVarP(&opts.Fields, "fields", "v", false, "explain each field, with its offset and size")
	cmd.Flags().Uint16Var(&opts.Port, "port", socklnd.Port, "LNet's TCP `port`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each record, and one for the totals")
	return cmd
}

// lnetDecode leaves errors in writing for out's Flush to report.
func lnetDecode(out *bufio.Writer, in io.Reader, opts capture.Options, asJSON bool) (capture.Totals, error) {
	if asJSON {
		lines := json.NewEncoder(out)
		lines.SetEscapeHTML(false)
		totals, err := capture.Decode(in, opts, func(r *capture.Record) { _ = lines.Encode(r) })
		_ = lines.Encode(map[string]capture.Totals{"totals": totals})
		return totals, err
	}
	totals, err := capture.Decode(in, opts, func(r *capture.Record) {
		fmt.Fprintf(out, "%s %v > %v  %s\n", r.Time.UTC().Format("15:04:05.000000"), r.From, r.To, r.Summary)
		for _, f := range r.Fields {
			fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("    %7d +%-4d %-26s %s", f.Offset, f.Size, f.Name, f.Value), " "))
		}
	})
	if err == nil || totals.Packets > 0 {
		fmt.Fprintf(out, "packets: %d, LNet connections: %d, bytes explained: %d, unexplained: %d\n",
			totals.Packets, totals.Connections, totals.Explained, totals.Unexplained)
	}
	return totals, err
}
