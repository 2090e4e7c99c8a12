package manifest

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/rackwave/rackwave/internal/group"
)

//go:embed references.yaml
var references []byte

// referencesFile is the name under which kustomize finds references.
const referencesFile = ".rackwave-references.yaml"

// kustomizeFiles is the disk as kustomize sees it: fenced, limited, and with
// each group file listed in the kustomization beside it.
type kustomizeFiles struct {
	filesys.FileSystem
	*loader
	top, shownAs string

	// refusal is kept because kustomize takes an unreadable file for a missing one.
	refusal   error
	read      []readFile
	groups    []*Object
	hasCharts bool
	written   map[string][]string
}

type readFile struct {
	name string
	text []byte
}

func (f *kustomizeFiles) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if path == filepath.Join(f.top, referencesFile) {
		return filesys.ConfirmedDir(f.top), referencesFile, nil
	}
	return f.FileSystem.CleanedAbs(path)
}

func (f *kustomizeFiles) ReadFile(path string) ([]byte, error) {
	if path == filepath.Join(f.top, referencesFile) {
		return references, nil
	}
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return nil, cmp.Or(err, fmt.Errorf("%s is a folder", path))
	}
	data, err := f.readFile(path)
	f.refusal = cmp.Or(f.refusal, err)
	return data, err
}

func (f *kustomizeFiles) readFile(path string) ([]byte, error) {
	name := path
	if relative, err := filepath.Rel(f.top, path); err == nil {
		name = filepath.Join(f.shownAs, relative)
	}
	file, err := f.fenceFor(filepath.Dir(path)).open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := f.allowance.read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	text, err := Text(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for d := range documents(text) {
		if err := f.allowance.checkYAML(d.text); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, d.line, err)
		}
	}
	switch {
	case isKustomization(filepath.Base(path)):
		if text, err = f.kustomizationFile(filepath.Dir(path), text); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return text, nil
	case isGroupFile(path), hasManifestExtension(path) && bytes.Contains(text, []byte("apiVersion")):
		return f.manifestFile(name, text)
	}
	// A generator's input must keep its bytes.
	return data, nil
}

// fenceFor gives the fence for a kustomization. With no repository to bound
// them, bases may lie anywhere, and each is confined to its own folder.
func (f *kustomizeFiles) fenceFor(folder string) fence {
	if f.fence.repository {
		return f.fence
	}
	return fence{root: folder}
}

func (f *kustomizeFiles) manifestFile(name string, text []byte) ([]byte, error) {
	f.read = append(f.read, readFile{name, text})
	// Kustomize would run out of memory before it handed over too large an object.
	if len(text) < MaxObjectValues && !isGroupFile(name) && !bytes.Contains(text, []byte(group.Kind)) {
		return text, nil
	}
	objects, err := Parse(name, text)
	if err != nil && isGroupFile(name) || errors.Is(err, errLargeObject) {
		return nil, err
	}
	rewrite := false
	for _, object := range objects {
		if !object.IsGroup() {
			continue
		}
		f.groups = append(f.groups, object)
		// Users mark a group as local so that plain kustomize drops it.
		if _, local := object.GetAnnotations()[konfig.IgnoredByKustomizeAnnotation]; local {
			unstructured.RemoveNestedField(object.Object, "metadata", "annotations", konfig.IgnoredByKustomizeAnnotation)
			rewrite = true
		}
	}
	if rewrite {
		return Marshal(objects)
	}
	return text, nil
}

func (f *kustomizeFiles) kustomizationFile(folder string, text []byte) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal(text); err != nil {
		return nil, err
	}
	k.FixKustomization()
	if err := f.checkKustomization(&k, folder); err != nil {
		return nil, err
	}
	f.hasCharts = f.hasCharts || len(k.HelmCharts) > 0
	if path := FindGroupFile(folder); path != "" && !slices.ContainsFunc(k.Resources, func(r string) bool { return from(folder, r) == path }) {
		k.Resources = append(k.Resources, filepath.Base(path))
	}
	if folder == f.top {
		k.Configurations = append(k.Configurations, referencesFile)
	}
	return json.Marshal(k)
}

// syntaxError finds the file and line of a fault that kustomize reports
// without them, or buried in a chain of other errors.
func (f *kustomizeFiles) syntaxError() error {
	if len(f.read) == 0 {
		return nil
	}
	last := f.read[len(f.read)-1]
	if _, err := Parse(last.name, last.text); err != nil && strings.Contains(err.Error(), "yaml: ") {
		return err
	}
	return nil
}

// wasWritten reports whether the object surely comes from a file of the source:
// one holds an object of this kind and name, or SOPS has encrypted it.
func (f *kustomizeFiles) wasWritten(built *Object) bool {
	if f.written == nil {
		f.written = map[string][]string{}
		for _, file := range f.read {
			objects, _ := Parse(file.name, file.text) // Not every file holds objects.
			for _, object := range objects {
				f.written[object.GetKind()] = append(f.written[object.GetKind()], object.GetName())
			}
		}
	}
	if built.Field("sops") != nil {
		return true
	}
	return slices.Contains(f.written[built.GetKind()], built.GetName())
}
