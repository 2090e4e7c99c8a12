// Command normalize passes objects through Argo CD's own normaliser for
// knownTypeFields. It is a program because Argo CD's dependencies conflict with
// Rackwave's, so no test can import both.
//
// It reads {"fields": {"group/Kind": yaml}, "objects": [...]} from standard
// input, and prints the objects.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/argo/normalizers"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func main() {
	var request struct {
		Fields  map[string]string
		Objects []*unstructured.Unstructured
	}
	check(json.NewDecoder(os.Stdin).Decode(&request))
	overrides := map[string]v1alpha1.ResourceOverride{}
	for kind, text := range request.Fields {
		var override v1alpha1.ResourceOverride
		check(yaml.UnmarshalStrict([]byte(text), &override.KnownTypeFields))
		overrides[kind] = override
	}
	normalizer, err := normalizers.NewKnownTypesNormalizer(overrides)
	check(err)
	for _, object := range request.Objects {
		check(normalizer.Normalize(object))
	}
	check(json.NewEncoder(os.Stdout).Encode(request.Objects))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
