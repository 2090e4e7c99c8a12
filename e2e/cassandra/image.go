// Package cassandra gives the lab real Cassandra, and a client for it.
package cassandra

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/rackwave/rackwave/e2e/lab/kubelet"
	"github.com/rackwave/rackwave/e2e/lab/tools"
	"github.com/rackwave/rackwave/internal/group"
)

// Version is the release of Cassandra that the lab runs.
const Version = "5.0.9"

// Shadow is a folder that comes first in a container's PATH. It is for a test
// that needs to catch a hook in the middle of a command.
const Shadow = "/tmp/bin"

//go:embed image
var files embed.FS

// Images installs Cassandra and describes an image that is used as the stock one
// is: the same entry point, variables, user and folders.
func Images() (kubelet.Images, error) {
	java, err := tools.Conda("maven", "3.9-jdk17", "maven=3.9", "openjdk=17")
	if err != nil {
		return nil, err
	}
	home, err := tools.Once("cassandra", Version+"-"+digest(), func(home string) error { return install(home, java) })
	return kubelet.Images{"cassandra:" + Version: {
		Entrypoint: []string{"docker-entrypoint.sh"},
		Cmd:        []string{"cassandra", "-f"},
		User:       999,
		BackOff:    25 * time.Second,
		Env:        map[string]string{"PATH": Shadow + ":" + path(home, java), "CASSANDRA_HOME": home, "CASSANDRA_CONF": "/etc/cassandra"},
		Copies:     map[string]string{"/etc/cassandra": ""},
	}}, err
}

func path(home, java string) string { return home + "/bin:" + java + "/lib/jvm/bin:/usr/bin:/bin" }

func install(home, java string) error {
	image, err := fs.Sub(files, "image")
	if err != nil {
		return err
	}
	if err := os.CopyFS(home, image); err != nil {
		return err
	}
	for _, command := range [][]string{
		{"chmod", "-R", "a+rx", "."},
		append(maven(java), "--batch-mode", "--quiet", "dependency:copy-dependencies",
			"-Dcassandra.version="+Version, "-DincludeScope=runtime", "-DoutputDirectory=lib"),
		{"env", "PATH=" + path(home, java), "CASSANDRA_HOME=" + home, "timeout", "600", "./share-classes.sh"},
	} {
		if _, err := tools.Run(home, command[0], command[1:]...); err != nil {
			return err
		}
	}
	return nil
}

// maven prefers the machine's own, whose JVM trusts the machine's certificate authorities.
func maven(java string) []string {
	if own, err := exec.LookPath("mvn"); err == nil {
		return []string{own}
	}
	return []string{"env", "JAVA_HOME=" + java + "/lib/jvm", filepath.Join(java, "bin", "mvn")}
}

// digest makes an edit to the image's files install it afresh.
func digest() string {
	var all string
	// Reading an embedded file cannot fail.
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		content, _ := files.ReadFile(name)
		all += fmt.Sprintln(name, string(content))
		return nil
	})
	return group.Hash(all)[:8]
}
