package tools

// ECK builds bin/elastic-operator. All of its CRDs are in crds/all-crds.yaml.
func ECK() (string, error) {
	const module = "github.com/elastic/cloud-on-k8s/v3"
	return GoTool{Name: "elastic-operator", Dir: "e2e/eck", Module: module, Package: module + "/cmd", CRDs: "config/crds/v1"}.Install()
}
