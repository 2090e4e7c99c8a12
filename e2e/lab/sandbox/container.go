package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Spec describes what a container's processes see.
type Spec struct {
	Network    *Network
	Hostname   string
	User       syscall.Credential
	Env        []string
	WorkingDir string
	Root       Root
}

// Container is a set of namespaces. Its first process has PID 1, and the others end with it.
type Container struct {
	spec Spec

	mu     sync.Mutex
	thread thread
}

// NewContainer creates the namespaces. scratch is any existing folder, which it leaves untouched.
func NewContainer(spec Spec, scratch string) (*Container, error) {
	c := &Container{spec: spec, thread: newThread()}
	err := c.thread.do(func() error {
		if err := unix.Unshare(unix.CLONE_FS | unix.CLONE_NEWNS | unix.CLONE_NEWUTS | unix.CLONE_NEWPID); err != nil {
			return err
		}
		return errors.Join(
			unix.Setns(int(spec.Network.namespace.Fd()), unix.CLONE_NEWNET),
			unix.Sethostname([]byte(spec.Hostname)),
			spec.Root.enter(scratch, int(spec.User.Uid), int(spec.User.Gid)),
		)
	})
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Start starts a process in the container. The caller must wait for it.
func (c *Container) Start(argv []string, stdin io.Reader, stdout, stderr io.Writer) (*exec.Cmd, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.thread == nil {
		return nil, errors.New("the container has ended")
	}
	if len(argv) == 0 {
		return nil, errors.New("no command specified")
	}
	cmd := &exec.Cmd{
		Args: argv, Env: c.spec.Env, Dir: c.spec.WorkingDir, Stdin: stdin, Stdout: stdout, Stderr: stderr,
		SysProcAttr: &syscall.SysProcAttr{Credential: &c.spec.User, Setsid: true},
	}
	return cmd, c.thread.do(func() (err error) {
		if cmd.Path, err = c.find(argv[0]); err != nil {
			return err
		}
		return cmd.Start()
	})
}

// find is exec.LookPath with the container's PATH instead of the lab's.
func (c *Container) find(program string) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	for _, variable := range c.spec.Env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			for _, dir := range filepath.SplitList(path) {
				if info, err := os.Stat(filepath.Join(dir, program)); err == nil && !info.IsDir() {
					return filepath.Join(dir, program), nil
				}
			}
		}
	}
	return "", fmt.Errorf("exec: %q: executable file not found in $PATH", program)
}

// Close releases the namespaces.
func (c *Container) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.thread)
	c.thread = nil
}
