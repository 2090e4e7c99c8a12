// Command demo rolls examples/generic under real Argo CD in the lab, and shows it pod by pod:
// a first start, a good commit, a bad commit, and its fix.
package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/scenarios"
)

func main() {
	lab.Run(lab.Options{}, func() int { return lab.Standalone("demo", demo) })
}

func demo(t lab.T) {
	s := scenarios.NewStore(t)
	s.App = s.Deploy(scenarios.OverlayDir)
	s.SetEnv("TOYDB_START", "2s")
	fmt.Println("Three racks of two, under real Kubernetes and Argo CD. Each pod shows its release, or why it is down.")

	s.SetRelease("v1")
	require.NoError(t, show(s, "Start the store").Err())

	observer := s.Observe()
	s.SetRelease("v2")
	require.NoError(t, show(s, "Release v2").Err())

	s.SetRelease("v3")
	s.SetImage(scenarios.BadImage)
	require.Error(t, show(s, "Release v3, with a mistyped image").Err())

	s.SetImage("")
	require.NoError(t, show(s, "Correct the image").Err())

	report := observer.Report()
	fmt.Printf("\n%d restarts, with at most %d pod down at a time.\n", len(report.Deletions), report.MostDown)
}

// show commits, and prints a row whenever a pod changes, until the sync ends.
func show(s *scenarios.Store, message string) lab.Outcome {
	fmt.Printf("\n$ git commit -m %q\n%6s  %s\n", message, "", columns(func(pod string) string { return pod }))
	ended, printed := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(printed)
		printChanges(s, ended)
	}()
	outcome := func() lab.Outcome {
		defer func() { close(ended); <-printed }()
		return s.Push(message)
	}()
	if outcome.Succeeded {
		fmt.Println("The sync succeeded.")
	} else {
		fmt.Println("The sync failed:", outcome.Message)
	}
	return outcome
}

func printChanges(s *scenarios.Store, ended <-chan struct{}) {
	began, last := time.Now(), ""
	for running := true; running; {
		select {
		case <-ended:
			running = false
		case <-time.After(200 * time.Millisecond):
		}
		if row := row(s); row != last {
			fmt.Printf("%5.1fs  %s\n", time.Since(began).Seconds(), row)
			last = row
		}
	}
}

func row(s *scenarios.Store) string {
	states := map[string]string{}
	for _, pod := range s.Members() {
		switch state := lab.PodState(&pod); state {
		case "Ready":
			states[pod.Name] = scenarios.ReleaseOf(&pod)
		case "Terminating":
			states[pod.Name] = "[stopping]"
		case "ErrImagePull", "ImagePullBackOff":
			states[pod.Name] = "[no image]"
		default:
			states[pod.Name] = "[starting]"
		}
	}
	return columns(func(pod string) string { return cmp.Or(states[pod], "-") })
}

func columns(cell func(pod string) string) string {
	var row strings.Builder
	for _, pod := range scenarios.InOrder {
		fmt.Fprintf(&row, "%-12s", cell(pod))
	}
	return strings.TrimSpace(row.String())
}
