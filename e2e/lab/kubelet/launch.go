package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	utilexec "k8s.io/utils/exec"
	"k8s.io/utils/ptr"

	"github.com/rackwave/rackwave/e2e/lab/sandbox"
)

// launch is everything needed to start a container once.
type launch struct {
	spec                sandbox.Spec
	argv                []string
	scratch             string
	log, terminationLog string
}

func (c *container) configure(image Image) (launch, error) {
	w, pod := c.worker, c.worker.pod()
	env, err := c.environment(image)
	if err != nil {
		return launch{}, err
	}
	user, err := c.user(image)
	if err != nil {
		return launch{}, err
	}
	l := launch{
		argv:           c.command(image, env),
		scratch:        w.dir,
		log:            filepath.Join(w.kubelet.LogDir(pod.Namespace), fmt.Sprintf("%s.%s.%s.%d.log", pod.Name, w.ip, c.spec.Name, len(c.logs))),
		terminationLog: filepath.Join(w.dir, c.spec.Name+".termination-log"),
		spec: sandbox.Spec{
			Network: w.network, Hostname: hostname(pod), User: user,
			WorkingDir: cmp.Or(c.spec.WorkingDir, image.WorkingDir, "/"),
		},
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		l.spec.Env = append(l.spec.Env, name+"="+env[name])
	}
	l.spec.Root, err = c.root(image, env)
	l.spec.Root.Mounts = append(l.spec.Root.Mounts, sandbox.Mount{Target: c.spec.TerminationMessagePath, Source: l.terminationLog, Kind: sandbox.Shared})
	return l, err
}

func (c *container) command(image Image, env map[string]string) []string {
	var given []string
	for _, word := range slices.Concat(c.spec.Command, c.spec.Args) {
		given = append(given, expand(word, env))
	}
	switch {
	case len(c.spec.Command) > 0:
		return given
	case len(c.spec.Args) > 0:
		return slices.Concat(image.Entrypoint, given)
	}
	return slices.Concat(image.Entrypoint, image.Cmd)
}

func (c *container) user(image Image) (syscall.Credential, error) {
	pod := ptr.Deref(c.worker.pod().Spec.SecurityContext, corev1.PodSecurityContext{})
	own := ptr.Deref(c.spec.SecurityContext, corev1.SecurityContext{})
	user := syscall.Credential{
		Uid: uint32(*cmp.Or(own.RunAsUser, pod.RunAsUser, &image.User)),
		Gid: uint32(*cmp.Or(own.RunAsGroup, pod.RunAsGroup, &image.User)),
	}
	for _, group := range pod.SupplementalGroups {
		user.Groups = append(user.Groups, uint32(group))
	}
	if pod.FSGroup != nil {
		user.Groups = append(user.Groups, uint32(*pod.FSGroup))
	}
	if user.Uid == 0 && *cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot, new(false)) {
		return user, errors.New("container has runAsNonRoot and image will run as root")
	}
	return user, nil
}

func (c *container) root(image Image, env map[string]string) (sandbox.Root, error) {
	w, tools := c.worker, c.worker.kubelet.config.Tools
	root := sandbox.Root{
		Files:    nameFiles(w.pod(), w.ip),
		ReadOnly: c.spec.SecurityContext != nil && ptr.Deref(c.spec.SecurityContext.ReadOnlyRootFilesystem, false),
		Mounts:   []sandbox.Mount{{Target: tools, Source: tools, Kind: sandbox.SharedReadOnly}},
	}
	for target, source := range image.Mounts {
		root.Mounts = append(root.Mounts, sandbox.Mount{Target: target, Source: source, Kind: sandbox.Layer})
	}
	for target, source := range image.Copies {
		root.Mounts = append(root.Mounts, sandbox.Mount{Target: target, Source: source, Kind: sandbox.Copy})
	}
	for target, content := range image.Scripts {
		source := filepath.Join(w.dir, "scripts", c.spec.Name, target)
		if err := (file{content: []byte(content), mode: 0o755}).write(source, nil); err != nil {
			return root, err
		}
		root.Mounts = append(root.Mounts, sandbox.Mount{Target: target, Source: source, Kind: sandbox.SharedReadOnly})
	}
	for _, volume := range c.spec.VolumeMounts {
		mount := sandbox.Mount{Target: filepath.Clean(volume.MountPath), Kind: sandbox.Shared}
		mount.Source = filepath.Join(w.volumes[volume.Name], volume.SubPath, expand(volume.SubPathExpr, env))
		if volume.ReadOnly || w.isProjected(volume.Name) {
			mount.Kind = sandbox.SharedReadOnly
		}
		if _, err := os.Stat(mount.Source); err != nil {
			if err := openFolder(mount.Source); err != nil {
				return root, err
			}
		}
		root.Mounts = append(root.Mounts, mount)
	}
	return root, nil
}

// run is a container from one start to its exit.
type run struct {
	container *sandbox.Container
	process   *os.Process
	ctx       context.Context // ends when the process has
	exitCode  int32
}

func (l launch) start() (*run, error) {
	for _, path := range []string{l.log, l.terminationLog} {
		if err := (file{mode: 0o666}).write(path, nil); err != nil {
			return nil, err
		}
	}
	log, err := os.OpenFile(l.log, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	container, err := sandbox.NewContainer(l.spec, l.scratch)
	if err != nil {
		return nil, err
	}
	cmd, err := container.Start(l.argv, nil, log, log)
	if err != nil {
		container.Close()
		return nil, err
	}
	ctx, ended := context.WithCancel(context.Background())
	r := &run{container: container, process: cmd.Process, ctx: ctx}
	go func() {
		defer ended()
		_ = cmd.Wait()
		r.exitCode = int32(sandbox.ExitCode(cmd.ProcessState))
		container.Close()
	}()
	return r, nil
}

// exec runs a further command in the container, until it or ctx ends.
func (r *run) exec(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) error {
	cmd, err := r.container.Start(argv, stdin, stdout, stderr)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })()
	if err := cmd.Wait(); err != nil && !cmd.ProcessState.Success() {
		return utilexec.CodeExitError{Err: err, Code: sandbox.ExitCode(cmd.ProcessState)}
	}
	return nil
}

func lastBytes(path string, limit int) string {
	content, _ := os.ReadFile(path)
	return string(content[max(0, len(content)-limit):])
}
