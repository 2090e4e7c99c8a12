// Command judge gives Argo CD's own verdict on objects. It is a program because
// Argo CD's dependencies conflict with Rackwave's, so no test can import both.
//
// It reads {"scripts": {"group/Kind": lua}, "objects": [...]} from the file that
// its argument names, and prints a list of {"status", "message"}.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/lua"
	"github.com/argoproj/gitops-engine/pkg/health"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func main() {
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var request struct {
		Scripts map[string]string
		Objects []*unstructured.Unstructured
	}
	if err := json.Unmarshal(text, &request); err != nil {
		log.Fatal(err)
	}
	overrides := lua.ResourceHealthOverrides{}
	for kind, script := range request.Scripts {
		overrides[kind] = v1alpha1.ResourceOverride{HealthLua: script}
	}
	var verdicts []*health.HealthStatus
	for _, object := range request.Objects {
		// An error is in the verdict too, as Unknown.
		verdict, _ := health.GetResourceHealth(object, overrides)
		verdicts = append(verdicts, verdict)
	}
	if err := json.NewEncoder(os.Stdout).Encode(verdicts); err != nil {
		log.Fatal(err)
	}
}
