// Package bench_test measures whole programs. Each target is a ratio within one run.
package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab/tools"
)

// writeSource writes groups of ten objects, each a copy of the generic example's
// racks and Services with five ConfigMaps. It returns a folder of plain
// manifests, and a kustomization of the same files.
func writeSource(b *testing.B, objects int) (plain, kustomization string) {
	read := func(names ...string) (text string) {
		for _, name := range names {
			content, err := os.ReadFile(filepath.Join(tools.Checkout(), "examples/generic", name))
			require.NoError(b, err)
			text += "---\n" + string(content)
		}
		return text
	}
	database, group := read("rack-a.yaml", "rack-b.yaml", "rack-c.yaml", "service.yaml"), read("rackwave.yaml")
	for _, suffix := range []string{"", "-1", "-2", "-3", "-4"} {
		database += "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: store" + suffix + "\ndata:\n  setting: value\n"
	}
	kustomization = b.TempDir()
	plain = filepath.Join(kustomization, "plain")
	require.NoError(b, os.Mkdir(plain, 0o755))
	write := func(path, text string) { require.NoError(b, os.WriteFile(path, []byte(text), 0o644)) }
	resources := "resources:\n"
	for i := range objects / 10 {
		name := fmt.Sprintf("store%d", i)
		text := database
		// One database in ten is a group, so that the number of groups grows too.
		if i%10 == 0 {
			text += group
		}
		write(filepath.Join(plain, name+".yaml"), strings.ReplaceAll(text, "store", name))
		resources += "- plain/" + name + ".yaml\n"
	}
	write(filepath.Join(kustomization, "kustomization.yaml"), resources)
	return plain, kustomization
}

// cost adds up the runs of one command. It counts CPU time, which other work on
// the machine disturbs less than the clock.
type cost struct {
	cpu     time.Duration
	peakMiB float64
}

func (c *cost) run(b *testing.B, program string, args ...string) {
	var stderr strings.Builder
	command := exec.CommandContext(b.Context(), program, args...)
	command.Stderr = &stderr
	require.NoError(b, command.Run(), "%s", &stderr)
	c.cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	c.peakMiB = max(c.peakMiB, float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
}

func (c *cost) per(other cost) float64 { return float64(c.cpu) / float64(other.cpu) }

func programs(b *testing.B) (rackwave, kustomize string) {
	rackwave, err := tools.Build("cmd/rackwave")
	require.NoError(b, err)
	kubernetes, err := tools.Kubernetes()
	require.NoError(b, err)
	return rackwave, filepath.Join(kubernetes, "bin/kustomize")
}

func BenchmarkRenderAKustomizationOf300(b *testing.B) {
	rackwave, kustomize := programs(b)
	_, source := writeSource(b, 300)
	var ours, theirs cost
	for b.Loop() {
		ours.run(b, rackwave, "render", source)
		theirs.run(b, kustomize, "build", source)
	}
	b.ReportMetric(ours.per(theirs), "x-kustomize")
}

func BenchmarkRenderTenTimesAsManyObjects(b *testing.B) {
	rackwave, _ := programs(b)
	few, _ := writeSource(b, 300)
	many, _ := writeSource(b, 3000)
	var small, large cost
	for b.Loop() {
		small.run(b, rackwave, "render", few)
		large.run(b, rackwave, "render", many)
	}
	b.ReportMetric(large.per(small), "x-300-objects")
	b.ReportMetric(large.peakMiB, "peak-MiB")
}

func BenchmarkRender3000AgainstKustomize(b *testing.B) {
	rackwave, kustomize := programs(b)
	plain, kustomization := writeSource(b, 3000)
	var ours, theirs cost
	for b.Loop() {
		ours.run(b, rackwave, "render", plain)
		theirs.run(b, kustomize, "build", kustomization)
	}
	b.ReportMetric(theirs.per(ours), "x-faster")
}
