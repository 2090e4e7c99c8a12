package flux_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab"
)

// BenchmarkChain times a commit that runs every hook and restarts nothing, which leaves the chain's own delays.
func BenchmarkChain(b *testing.B) {
	s := storeFor(b, lab.FluxOptions{})
	s.Timeout = 15 * time.Minute
	s.Start()
	restart := func(b *testing.B, flags ...string) {
		require.NoError(b, s.Engine.(*lab.Flux).Restart(b.Context(), s.Cluster, flags...))
		s.flux.Reconcile()
		s.flux.AwaitReady()
	}
	defer restart(b, lab.QuickFlux...)

	for _, flags := range [][]string{
		{"--requeue-dependency=1s"},
		{"--requeue-dependency=5s"},
		{"--requeue-dependency=5s", "--feature-gates=CancelHealthCheckOnNewRevision=true"},
		{},
	} {
		b.Run(fmt.Sprint(flags), func(b *testing.B) {
			restart(b, flags...)
			for b.Loop() {
				s.Group.Timeouts.Broken.Duration += time.Second
				require.NoError(b, s.Push("Change the plan").Err())
			}
		})
	}
}
