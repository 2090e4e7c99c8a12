package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rackwave/rackwave/internal/version"
)

func init() { commands = append(commands, versionCommand) }

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the release and how it was built",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "rackwave %s (%s)\n", version.Release(), version.Build())
			return err
		},
	}
}
