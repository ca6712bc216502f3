package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/outfile"
)

func keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "keygen SECRET_FILE",
		Short: "Generate a secret and the keys that protect a fabric from its hosts",
		Long: "Write a new secret to SECRET_FILE, and print the lines to add to opensm.conf.\n" +
			"Every manager of the subnet needs both. An existing file is never replaced.\n" +
			"If the lines go to a file that every user may read, that gets mode 0600 first.",
		Example: "  heddle keygen /etc/opensm/secret >> /etc/opensm/opensm.conf",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, outfile.Private)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(file, "%x\n", randomBytes(config.SecretSize))
			if err := errors.Join(err, file.Sync(), file.Close(), outfile.SyncFolder(filepath.Dir(path)), restrictOutput(cmd)); err != nil {
				return errors.Join(err, os.Remove(path))
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "\nkey_secret_file %s\nm_key_per_port TRUE\nm_key_protection_level 1\nsm_key 0x%x\nsa_key 0x%x\n",
				path, randomBytes(8), randomBytes(8))
			return err
		},
	}
}

// restrictOutput is for keys that are appended to an options file, which packages install for all to read.
func restrictOutput(cmd *cobra.Command) error {
	out, isFile := cmd.OutOrStdout().(*os.File)
	if !isFile {
		return nil
	}
	changed, err := outfile.Restrict(out, outfile.Private)
	if err != nil {
		return fmt.Errorf("every user could read the keys: %w", err)
	}
	if changed {
		fmt.Fprintln(cmd.ErrOrStderr(), "The file that takes the keys was open to every user, and now has mode 0600.")
	}
	return nil
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}
