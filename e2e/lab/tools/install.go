// Package tools installs the programs that the lab runs, once each, into the user's cache folder.
//
// A running lab has no network, so install everything before calling lab.Main.
package tools

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// installedMark is written last, so that a folder without it is known to be half-made.
// Renaming a finished folder into place would not do: conda writes the prefix into its files.
const installedMark = ".installed"

// Cache returns the folder that holds every tool. Pods see it at the same path.
func Cache() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, "rackwave")
	return dir, os.MkdirAll(dir, 0o755)
}

// Once returns the folder of a tool, calling install to make it unless an earlier call succeeded.
// The folder does not exist when install is called. Concurrent callers, in any process, wait.
func Once(name, version string, install func(dir string) error) (string, error) {
	cache, err := Cache()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, name+"-"+version)
	return dir, locked(dir, func() error {
		mark := filepath.Join(dir, installedMark)
		if _, err := os.Stat(mark); err == nil {
			return nil
		}
		fmt.Fprintf(os.Stderr, "installing %s %s into %s\n", name, version, dir)
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		if err := install(dir); err != nil {
			return fmt.Errorf("installing %s %s: %w", name, version, err)
		}
		return os.WriteFile(mark, nil, 0o644)
	})
}

// Conda installs conda-forge packages, such as "etcd=3.4", and returns the prefix that holds bin.
func Conda(name, version string, packages ...string) (string, error) {
	return Once(name, version, func(dir string) error {
		args := []string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
		_, err := Run("", "micromamba", append(args, packages...)...)
		return err
	})
}

// GoTool describes a program that a module of its own, in this checkout, pins with a tool directive.
type GoTool struct {
	Name    string // of the program, which is built into the folder's bin
	Dir     string // of the pinning module, relative to the checkout
	Module  string // that holds the program
	Package string // of the program
	CRDs    string // a folder of Module, copied to the folder's crds
	Script  string // a file of Module that the program runs, if any, copied to the folder's bin
}

// Install builds the pinned version and returns the folder that holds bin and crds.
func (t GoTool) Install() (string, error) {
	pin := filepath.Join(Checkout(), t.Dir)
	version, err := Run(pin, "go", "list", "-m", "-f", "{{.Version}}", t.Module)
	if err != nil {
		return "", err
	}
	return Once(t.Name, strings.TrimPrefix(version, "v"), func(dir string) error {
		if _, err := Run(pin, "go", "build", "-ldflags=-s -w", "-o", filepath.Join(dir, "bin", t.Name), t.Package); err != nil {
			return err
		}
		source, err := Run(pin, "go", "list", "-m", "-f", "{{.Dir}}", t.Module)
		if err != nil {
			return err
		}
		if t.Script != "" {
			if _, err := Run(source, "install", t.Script, filepath.Join(dir, "bin")); err != nil {
				return err
			}
		}
		return os.CopyFS(filepath.Join(dir, "crds"), os.DirFS(filepath.Join(source, t.CRDs)))
	})
}

// Run runs a program in dir and returns its trimmed output. An error carries what the program printed.
func Run(dir, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		err = fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, out, exit.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}

func locked(path string, do func() error) error {
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return do()
}
