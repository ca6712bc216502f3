#!/bin/sh
# Builds heddle's .deb and .rpm.
#
#   [VERSION=1.2.3] [GOARCH=arm64] packaging/build.sh [OUTPUT-DIR]
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$root/dist}"
out=$(cd "${1:-$root/dist}" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$root"

tag=$(git describe --tags --match 'v[0-9]*' 2>/dev/null || echo v0.0.0)
VERSION=${VERSION:-${tag#v}}
GOARCH=$(go env GOARCH)
export VERSION GOARCH CGO_ENABLED=0

on_this_machine() { GOOS= GOARCH= "$@"; }

cp -R packaging/. docs LICENSE "$stage"
GOOS=linux go build -ldflags "-s -w -X github.com/heddle-fabric/heddle/internal/cli.release=$VERSION" -o "$stage/" ./cmd/...
on_this_machine go run ./packaging/manual "$stage"
gzip -9n "$stage"/man/*
on_this_machine go tool -modfile packaging/tools/go.mod -n nfpm >"$stage/nfpm-path"

cd "$stage"
for format in deb rpm; do
	"$(cat nfpm-path)" package --packager "$format" --target "$out"
done
