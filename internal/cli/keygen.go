package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/heddle-fabric/heddle/internal/config"
)

func keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "keygen SECRET_FILE",
		Short: "Generate a secret and the keys that protect a fabric from its hosts",
		Long: "Write a new secret to SECRET_FILE, and print the lines to add to opensm.conf.\n" +
			"Every manager of the subnet needs both. An existing file is never replaced.",
		Example: "  chmod 600 /etc/opensm/opensm.conf && heddle keygen /etc/opensm/secret >> /etc/opensm/opensm.conf",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(file, "%x\n", randomBytes(config.SecretSize))
			if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
				return errors.Join(err, os.Remove(path))
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "\nkey_secret_file %s\nm_key_per_port TRUE\nm_key_protection_level 1\nsm_key 0x%x\nsa_key 0x%x\n",
				path, randomBytes(8), randomBytes(8))
			return err
		},
	}
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}
