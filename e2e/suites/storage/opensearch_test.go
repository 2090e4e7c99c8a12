package storage_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/search"
)

func TestOpenSearchShrinksAndReplacesPools(t *testing.T) {
	t.Parallel()
	search.ShrinkScenario(t)
}

func TestOpenSearchShrunkWithoutRackwaveLosesDocuments(t *testing.T) {
	t.Parallel()
	env := lab.New(t)
	c := search.OpenSearch(env)
	c.ThreeNodes()
	app := env.DeployPlain(search.Dir)
	c.Start(app)
	c.CreateIndex("orders", 6, 0)
	c.AwaitGreen()
	documents := c.Fill("orders", 100)
	require.Zero(t, c.Missing("orders", documents))

	c.Scale("node", 2)
	require.NoError(t, app.Push("Shrink").Err())
	c.AwaitHealth("red")
	assert.Positive(t, c.Missing("orders", documents))
}
