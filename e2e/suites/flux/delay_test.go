package flux_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab"
)

// BenchmarkChain times a commit that runs every hook and restarts nothing, which leaves the chain's own delays.
func BenchmarkChain(b *testing.B) {
	s := storeFor(b, lab.FluxOptions{})
	s.Start()
	flux := s.Engine.(*lab.Flux)
	defer func() { require.NoError(b, flux.Restart(b.Context(), s.Cluster, lab.QuickFlux...)) }()

	for _, requeue := range []string{"1s", "5s", "30s"} {
		b.Run("requeue-dependency="+requeue, func(b *testing.B) {
			require.NoError(b, flux.Restart(b.Context(), s.Cluster, "--requeue-dependency="+requeue))
			for b.Loop() {
				s.Group.Timeouts.Broken.Duration += time.Second
				s.Commit("Change the plan")
				s.flux.AwaitReady()
			}
		})
	}
}
