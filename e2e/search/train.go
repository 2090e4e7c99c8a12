package search

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// train runs OpenSearch once, so that the JVM archives the classes that it loads,
// which shortens every later start. Elasticsearch patches the JDK's own classes,
// and so can use no archive.
func (s server) train() error {
	state, err := os.MkdirTemp("", "rackwave-training-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(state)
	if err := os.CopyFS(filepath.Join(state, "config"), os.DirFS(filepath.Join(s.home, "config"))); err != nil {
		return err
	}
	port, err := freePort()
	if err != nil {
		return err
	}
	cmd, err := s.trainingCommand(state, port)
	if err != nil {
		return err
	}
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		return err
	}
	running, exited := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait()
		exited()
	}()
	err = exercise(running, API{Host: "127.0.0.1:" + port})
	_ = cmd.Process.Signal(syscall.SIGTERM)
	<-running.Done()
	if _, missing := os.Stat(s.classArchive()); err != nil || missing != nil {
		return fmt.Errorf("training run: %w\n%s", errors.Join(err, missing), &output)
	}
	return nil
}

func (s server) trainingCommand(state, port string) (*exec.Cmd, error) {
	script, err := s.script()
	if err != nil {
		return nil, err
	}
	settings := []string{"-Enode.name=training", "-Ediscovery.type=single-node", "-Enetwork.host=127.0.0.1", "-Ehttp.port=" + port, "-Etransport.port=0"}
	cmd := exec.Command("sh", append([]string{"-c", script, "sh"}, settings...)...)
	cmd.Dir = state
	cmd.Env = append(os.Environ(), "LAB_HOME="+s.home, "LAB_JAVA_HOME="+s.javaHome, "LAB_STATE="+state,
		"LAB_CLASS_ARCHIVE=-XX:ArchiveClassesAtExit="+s.classArchive())
	// The server refuses to run as root, and another user may be unable to reach the cache.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getgid(), Size: 1}},
	}
	return cmd, nil
}

func exercise(ctx context.Context, api API) error {
	err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, 5*time.Minute, false, func(ctx context.Context) (bool, error) {
		return api.Call(ctx, "GET", "/_cluster/health?wait_for_status=green", "", nil) == nil, nil
	})
	if err != nil {
		return err
	}
	// A disk that is nearly full would otherwise get no shard.
	errs := []error{
		api.Call(ctx, "PUT", "/_cluster/settings", ignoreDisks, nil),
		api.Call(ctx, "PUT", "/training/_doc/1?refresh=true", `{"n":1}`, nil),
	}
	for _, path := range []string{"/training/_doc/1", "/training/_search", "/_flush", "/_cluster/state", "/_nodes", "/_cat/recovery"} {
		errs = append(errs, api.Call(ctx, "GET", path, "", nil))
	}
	return errors.Join(errs...)
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}
