package manifest

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel calls do for each index below n, on every core. Reading and writing
// YAML is most of a render's time.
func inParallel(n int, do func(i int)) {
	var (
		next    atomic.Int64
		workers sync.WaitGroup
	)
	work := func() {
		for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
			do(i - 1)
		}
	}
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}
