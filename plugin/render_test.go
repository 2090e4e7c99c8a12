package plugin_test

import (
	"context"
	"fmt"
	"log"
	"regexp"

	"github.com/rackwave/rackwave/plugin"
)

func ExampleRender() {
	manifests, _, err := plugin.Render(context.Background(), "../examples/generic", plugin.Options{Namespace: "store"})
	if err != nil {
		log.Fatal(err)
	}
	for _, job := range regexp.MustCompile(`(?s)kind: Job\n.*?sync-wave: "(\d+)".*?  name: (\S+)`).FindAllSubmatch(manifests, -1) {
		fmt.Printf("wave %s: %s\n", job[1], job[2])
	}
	// Output:
	// wave 1: store-rackwave-prepare
	// wave 2: store-rackwave-rack-store-a
	// wave 3: store-rackwave-rack-store-b
	// wave 4: store-rackwave-rack-store-c
	// wave 5: store-rackwave-settle
}
