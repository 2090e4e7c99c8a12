#!/bin/sh
# Builds an archive of a static binary for each platform, with checksums.
# Usage: scripts/dist.sh [OS/ARCH...]
set -eu
cd "$(dirname "$0")/.."

version=${VERSION:-$(git describe --tags --exact-match 2>/dev/null || echo dev)}
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

rm -rf dist
for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=rackwave-$version-$os-$arch
	mkdir -p "dist/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath \
		-ldflags "-s -w -X github.com/rackwave/rackwave/internal/version.release=$version" \
		-o "dist/$name/" ./cmd/rackwave
	cp -R README.md deploy docs examples plugin/plugin.yaml "dist/$name"
	tar -C dist -czf "dist/$name.tar.gz" "$name"
	rm -r "dist/$name"
done

cd dist
shasum -a 256 -- *.tar.gz > SHA256SUMS
