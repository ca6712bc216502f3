package cli

import "github.com/spf13/cobra"

func smCommand() *cobra.Command { return &cobra.Command{Use: "sm"} }
