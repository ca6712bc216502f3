package cli

import "github.com/spf13/cobra"

func lnetCommand() *cobra.Command { return &cobra.Command{Use: "lnet"} }
