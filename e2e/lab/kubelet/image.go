package kubelet

import (
	"strings"
	"time"
)

// Image stands in for a container image: the machine's /usr and /etc, with these additions.
type Image struct {
	Entrypoint, Cmd []string
	Env             map[string]string // PATH has the usual default
	WorkingDir      string
	User            int64 // also the group, unless the pod sets runAsGroup

	// Mounts gives, by path in the container, the machine's folders and files that appear there.
	// Writes to a folder stay in the container, whose user owns the top folder only.
	Mounts map[string]string
	// Copies gives, by path in the container, folders that are copied there and wholly owned by the
	// container's user. "" gives an empty folder.
	Copies map[string]string
	// Scripts gives, by path in the container, the contents of executable files.
	Scripts map[string]string
	// BackOff is the least pause between crashes. A server that is slow to crash needs a long
	// one, to spend most of its time in CrashLoopBackOff as it would on a node.
	BackOff time.Duration
}

// Images is the lab's registry. The key "redis" serves any tag of any repository that ends in that
// name, and "redis:8.2" that tag alone. Whatever it lacks cannot be pulled, and nor can MissingTag.
type Images map[string]Image

// MissingTag is a tag that no image has.
const MissingTag = "no-such-tag"

func (images Images) pull(reference string) (Image, bool) {
	reference, _, _ = strings.Cut(reference, "@")
	if strings.HasSuffix(reference, ":"+MissingTag) {
		return Image{}, false
	}
	for more := true; more; _, reference, more = strings.Cut(reference, "/") {
		if image, ok := images[reference]; ok {
			return image, true
		}
		if name, _, _ := strings.Cut(reference, ":"); !strings.Contains(reference[len(name):], "/") {
			if image, ok := images[name]; ok {
				return image, true
			}
		}
	}
	return Image{}, false
}
