// Command rackwave starts and restarts database racks safely from Argo CD and Flux.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// commands holds a constructor for each subcommand, added by its own file.
var commands []func() *cobra.Command

// errNegative ends a command with status 1: it ran, it has printed its answer,
// and the answer is no. Every other error is status 2.
var errNegative = errors.New("negative result")

func main() {
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { endSoon(os.Args[1:]) })
	status := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	os.Exit(status)
}

// endSoon ends a command that has not heeded a signal, as neither kustomize nor a
// read of standard input can. A hook has the database's settings to restore first.
func endSoon(args []string) {
	if cmd, _, err := newRoot().Find(args); err == nil && cmd.Name() == "hook" {
		return
	}
	time.Sleep(2 * time.Second)
	fmt.Fprintln(os.Stderr, "rackwave: interrupted")
	os.Exit(2)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "rackwave",
		Short:         "Start and restart database racks safely from Argo CD and Flux",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(fromKubectl(args))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errNegative):
		return 1
	default:
		fmt.Fprintln(stderr, "rackwave:", err)
		return 2
	}
}
