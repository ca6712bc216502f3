package cli

import (
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/outfile"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "report", Short: "Write an archive for a bug report", Args: cobra.NoArgs,
		Long: "Write one ZIP archive with the version, the options, the topology, each device model's round trips and refusals, and recent events. It holds no key and, unless asked, no name: nodes go by their GUIDs.",
	}
	path := cmd.Flags().StringP("output", "o", "heddle-report.zip", "the archive")
	names := cmd.Flags().Bool("names", false, "keep node names, paths and free text")
	return asking(cmd, func(s *session, _ []string) error {
		body, err := s.client.Open(s.ctx, http.MethodGet, "report", query("names", *names), nil)
		if err != nil {
			return err
		}
		defer body.Close()
		content, err := io.ReadAll(body)
		if err == nil {
			err = outfile.Write(*path, outfile.Private, outfile.Bytes(content))
		}
		if err != nil {
			return err
		}
		return s.show(map[string]string{"file": *path}, func(t *table) { t.line("Wrote %s.", *path) })
	})
}
