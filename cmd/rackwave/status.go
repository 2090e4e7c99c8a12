package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rackwave/rackwave/internal/cli/live"
	"github.com/rackwave/rackwave/internal/cli/oncall"
)

func init() { commands = append(commands, newStatusCommand) }

func newStatusCommand() *cobra.Command {
	var cluster live.Flags
	var watch, everywhere bool
	var output string
	cmd := &cobra.Command{
		Use:   "status [GROUP]",
		Short: "Show the live groups, rack by rack, and what blocks them",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if output != "text" && output != "json" {
				return fmt.Errorf("--output is text or json, not %q", output)
			}
			config, namespace, err := cluster.Config()
			if err != nil {
				return err
			}
			if everywhere {
				namespace = ""
			}
			client, err := oncall.NewClient(config, namespace)
			if err != nil {
				return err
			}
			read := func() (string, error) { return statusReport(cmd.Context(), client, strings.Join(args, ""), output) }
			report, err := read()
			if err != nil {
				return err
			}
			if watch {
				watchReport(cmd, report, read, output == "text")
				return nil
			}
			_, err = io.WriteString(cmd.OutOrStdout(), report)
			return err
		},
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "print again after each change")
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "show the groups of every namespace")
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	cluster.Register(cmd.Flags())
	return cmd
}

func statusReport(ctx context.Context, client *oncall.Client, name, output string) (string, error) {
	statuses, err := client.Statuses(ctx, name)
	if err != nil {
		return "", err
	}
	if output == "json" {
		text, err := json.MarshalIndent(statuses, "", "  ")
		return string(text) + "\n", err
	}
	if len(statuses) == 0 {
		return "No groups found.\n", nil
	}
	var texts []string
	for _, status := range statuses {
		texts = append(texts, status.Text())
	}
	return strings.Join(texts, "\n"), nil
}

// watchReport goes on through errors: the API server may be part of the incident.
func watchReport(cmd *cobra.Command, report string, read func() (string, error), text bool) {
	out, separator := cmd.OutOrStdout(), ""
	if file, isFile := out.(*os.File); text && isFile && term.IsTerminal(int(file.Fd())) {
		separator = "\x1b[H\x1b[2J"
	} else if text {
		separator = "\n"
	}
	for shown := ""; ; {
		if report != shown {
			fmt.Fprint(out, separator, report)
			shown = report
		}
		select {
		case <-cmd.Context().Done():
			return
		case <-time.After(2 * time.Second):
		}
		if next, err := read(); err == nil {
			report = next
		} else if cmd.Context().Err() == nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "rackwave:", err)
		}
	}
}
