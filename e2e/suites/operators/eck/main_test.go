// Package eck_test runs Elasticsearch resources as racks under Argo CD, with the real ECK operator and real servers.
package eck_test

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/lab/kubelet"
	"github.com/rackwave/rackwave/e2e/lab/tools"
	"github.com/rackwave/rackwave/e2e/search"
)

//go:embed testdata
var testdata embed.FS

//go:embed testdata/entrypoint.sh
var entrypoint string

// From 8.6 on, ECK hands each node settings for modules that the test distribution lacks.
const version = search.Elasticsearch7

func TestMain(m *testing.M) { lab.Main(m, lab.Options{Images: images}) }

// images installs ECK, and adds to the lab's Elasticsearch what ECK expects of the official image.
func images() (kubelet.Images, error) {
	if _, err := tools.ECK(); err != nil {
		return nil, err
	}
	stock, err := search.ElasticsearchImages(version)
	if err != nil {
		return nil, err
	}
	const name = "elasticsearch:" + version
	image := stock[name]
	home, err := tools.Once("elasticsearch-eck", version, func(dir string) error {
		if err := os.CopyFS(dir, os.DirFS(image.Env["LAB_HOME"])); err != nil {
			return err
		}
		return addShutdownAPI(filepath.Join(dir, "plugins", "shutdown"), image.Env["LAB_JAVA_HOME"])
	})
	image.Env["LAB_HOME"] = home
	image.Scripts[image.Entrypoint[0]] = entrypoint
	// ECK's init container reads the licence, and copies these folders to volumes.
	image.Mounts = map[string]string{image.WorkingDir + "/LICENSE.txt": filepath.Join(home, "LICENSE.txt")}
	image.Copies[image.WorkingDir+"/bin"], image.Copies[image.WorkingDir+"/plugins"] = "", ""
	return kubelet.Images{name: image}, err
}

func addShutdownAPI(dir, javaHome string) error {
	source, err := fs.Sub(testdata, "testdata/shutdown")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, source); err != nil {
		return err
	}
	_, err = tools.Run(dir, "sh", "install.sh", javaHome, version)
	return err
}

var operator sync.Once

// startOperator runs one ECK for all the tests, as a process of the lab.
func startOperator(env *lab.Env) {
	operator.Do(func() {
		dir, err := tools.ECK()
		require.NoError(env.T, err)
		require.NoError(env.T, env.ApplyCRDs(filepath.Join(dir, "crds", "all-crds.yaml")))
		env.Kubectl("create", "namespace", "elastic-system")
		_, err = env.Daemon("elastic-operator", nil, filepath.Join(dir, "bin", "elastic-operator"), "manager",
			"--operator-namespace=elastic-system", "--enable-leader-election=false", "--disable-telemetry", "--disable-config-watch",
			"--ip-family=IPv4", "--elasticsearch-observation-interval=3s")
		require.NoError(env.T, err)
	})
}
