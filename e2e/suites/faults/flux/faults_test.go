// Package faults_test injects faults into rollouts under Flux.
package faults_test

import (
	"testing"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/scenarios"
)

func TestMain(m *testing.M) { lab.Main(m, lab.Options{Engine: &lab.Flux{}}) }

func TestFaults(t *testing.T) { scenarios.RunFaults(t) }
