package kubelet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (w *worker) mountVolumes(ctx context.Context) error {
	pod := w.pod()
	if err := openFolder(w.dir); err != nil {
		return err
	}
	for _, volume := range pod.Spec.Volumes {
		var err error
		if claim := volume.PersistentVolumeClaim; claim != nil {
			w.volumes[volume.Name], err = w.kubelet.config.Storage.Mount(ctx, pod.Namespace, claim.ClaimName)
		} else {
			w.volumes[volume.Name] = filepath.Join(w.dir, "volumes", volume.Name)
			err = errors.Join(openFolder(w.volumes[volume.Name]), w.project(ctx, volume))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) keepProjecting(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.reproject:
		}
		for _, volume := range w.pod().Spec.Volumes {
			_ = w.project(ctx, volume) // A volume whose source has gone keeps its files.
		}
	}
}

func (w *worker) isProjected(name string) bool {
	return slices.ContainsFunc(w.pod().Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name && projection(v) != nil })
}

// projection restates every kind of volume that shows API objects as a projected one.
func projection(volume corev1.Volume) *corev1.ProjectedVolumeSource {
	one := func(mode *int32, source corev1.VolumeProjection) *corev1.ProjectedVolumeSource {
		return &corev1.ProjectedVolumeSource{DefaultMode: mode, Sources: []corev1.VolumeProjection{source}}
	}
	if v := volume.ConfigMap; v != nil {
		return one(v.DefaultMode, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: v.LocalObjectReference, Items: v.Items, Optional: v.Optional,
		}})
	}
	if v := volume.Secret; v != nil {
		return one(v.DefaultMode, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.SecretName}, Items: v.Items, Optional: v.Optional,
		}})
	}
	if v := volume.DownwardAPI; v != nil {
		return one(v.DefaultMode, corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.Items}})
	}
	return volume.Projected
}

func (w *worker) project(ctx context.Context, volume corev1.Volume) error {
	projected := projection(volume)
	if projected == nil {
		return nil
	}
	for _, source := range projected.Sources {
		data, items, err := w.projectionData(ctx, source)
		if err != nil {
			return err
		}
		if len(items) == 0 {
			for key := range data {
				items = append(items, corev1.KeyToPath{Key: key, Path: key})
			}
		}
		for _, item := range items {
			f := file{content: data[item.Key], mode: fs.FileMode(*cmp.Or(item.Mode, projected.DefaultMode))}
			if err := f.write(filepath.Join(w.volumes[volume.Name], item.Path), w.pod().Spec.SecurityContext.FSGroup); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *worker) projectionData(ctx context.Context, source corev1.VolumeProjection) (data map[string][]byte, items []corev1.KeyToPath, err error) {
	switch {
	case source.ConfigMap != nil:
		data, err = w.configMap(source.ConfigMap.Name, source.ConfigMap.Optional)
		return data, source.ConfigMap.Items, err
	case source.Secret != nil:
		data, err = w.secret(source.Secret.Name, source.Secret.Optional)
		return data, source.Secret.Items, err
	case source.ServiceAccountToken != nil:
		err = w.requestToken(ctx)
		return map[string][]byte{source.ServiceAccountToken.Path: w.token}, nil, err
	case source.DownwardAPI != nil:
		data = map[string][]byte{}
		for _, item := range source.DownwardAPI.Items {
			if item.FieldRef != nil {
				data[item.Path] = []byte(w.field(item.FieldRef.FieldPath))
			}
		}
	}
	return data, nil, nil
}

func (w *worker) requestToken(ctx context.Context) error {
	if w.token != nil {
		return nil
	}
	pod := w.pod()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(int64(24 * 60 * 60)),
		BoundObjectRef:    &authenticationv1.BoundObjectReference{Kind: "Pod", APIVersion: "v1", Name: pod.Name, UID: pod.UID},
	}}
	request, err := w.kubelet.config.Client.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(ctx, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err == nil {
		w.token = []byte(request.Status.Token)
	}
	return err
}

type file struct {
	content []byte
	mode    fs.FileMode
}

// write replaces the file in one step, so that a reader never sees half of it and a subPath mount
// keeps the old content, as on a real node.
func (f file) write(path string, group *int64) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, f.content) {
		return nil
	}
	draft := filepath.Join(filepath.Dir(path), ".."+filepath.Base(path))
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(draft, f.content, 0o600))
	if group != nil {
		f.mode |= 0o440
		err = errors.Join(err, os.Chown(draft, 0, int(*group)))
	}
	return errors.Join(err, os.Chmod(draft, f.mode), os.Rename(draft, path))
}

// openFolder creates a folder that any user can write to.
func openFolder(path string) error {
	return errors.Join(os.MkdirAll(path, 0o755), os.Chmod(path, 0o777))
}
