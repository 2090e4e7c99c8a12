// Package redis gives the lab real Redis and Valkey servers, and a client that
// notices a lost write.
package redis

import (
	"path/filepath"

	"github.com/rackwave/rackwave/e2e/lab/kubelet"
	"github.com/rackwave/rackwave/e2e/lab/tools"
)

// Redis installs Redis and returns the path of its server.
func Redis() (string, error) {
	prefix, err := tools.Kubernetes()
	return filepath.Join(prefix, "bin", "redis-server"), err
}

// Valkey installs Valkey and returns the path of its server.
func Valkey() (string, error) {
	prefix, err := tools.Conda("valkey", "9.1.0", "valkey-server=9.1.0")
	return filepath.Join(prefix, "bin", "valkey-server"), err
}

// Images stands in for the stock images redis and valkey.
func Images() (kubelet.Images, error) {
	images := kubelet.Images{}
	for name, install := range map[string]func() (string, error){"redis": Redis, "valkey": Valkey} {
		server, err := install()
		if err != nil {
			return nil, err
		}
		images[name] = kubelet.Image{
			Cmd:        []string{server},
			Env:        map[string]string{"PATH": filepath.Dir(server) + ":/usr/bin:/bin"},
			WorkingDir: "/data",
			Copies:     map[string]string{"/data": ""},
		}
	}
	return images, nil
}
