// Package opensearch is the driver for OpenSearch.
package opensearch

import (
	"github.com/rackwave/rackwave/internal/database"
	"github.com/rackwave/rackwave/internal/database/search"
)

// New makes the driver.
func New(config database.Config) database.Driver {
	return search.New(config, search.Product{Manager: "cluster manager"})
}

// Rules names every rule that the driver can object with.
func Rules() []string { return search.Rules() }
