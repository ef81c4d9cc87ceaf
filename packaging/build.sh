#!/usr/bin/env bash
# Builds the packages of one platform into target/dist, on any Linux machine: a tarball, and for Linux a .deb.
# It needs what cargo build needs, and rustup, python3 with venv, jq, objdump and dpkg-deb.
#
# usage: build.sh [x86_64-linux | aarch64-linux | aarch64-macos]    Default: this machine's.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

oldest_glibc=2.17
own_platform=$(uname -m)-linux
platform=${1:-$own_platform}
tools=${XDG_CACHE_HOME:-$HOME/.cache}/laglens-tools/packaging
dist=$PWD/target/dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

die() {
  echo "build.sh: $*" >&2
  exit 1
}

case $platform in
  x86_64-linux) triple=x86_64-unknown-linux-gnu debian_architecture=amd64 ;;
  aarch64-linux) triple=aarch64-unknown-linux-gnu debian_architecture=arm64 ;;
  aarch64-macos) triple=aarch64-apple-darwin debian_architecture= ;;
  *) die "there is no platform $platform. Choose x86_64-linux, aarch64-linux or aarch64-macos." ;;
esac

# Zig's C compiler carries the symbols of macOS and of old versions of glibc, so no such machine is needed.
build_binary() (
  target=$triple zig_target=$platform
  [ -d "$(rustc --print target-libdir --target "$triple")" ] || rustup target add "$triple"
  python3 -m venv "$tools"
  "$tools/bin/pip" install -q --disable-pip-version-check -r packaging/requirements.txt
  if [[ $platform == *-linux ]]; then target+=.$oldest_glibc zig_target+=-gnu.$oldest_glibc; fi
  # librdkafka's configure script takes no notice of cargo's target, and would use this machine's compiler.
  export CC="cargo-zigbuild zig cc -- -target $zig_target" CXX="cargo-zigbuild zig c++ -- -target $zig_target"
  export AR="cargo-zigbuild zig ar --" RANLIB="cargo-zigbuild zig ranlib --" HOST_CC=cc HOST_AR=ar
  # Zig also has these two headers of newer versions. librdkafka would find them, and call functions that are missing.
  mkdir -p "$tools/absent/sys"
  echo '#error glibc 2.17 has no such header' | tee "$tools/absent/threads.h" >"$tools/absent/sys/random.h"
  if [[ $platform == *-linux ]]; then export CPPFLAGS=-I$tools/absent; fi
  PATH=$tools/bin:$PATH cargo zigbuild --release --locked --target "$target" --target-dir target
  install -D "target/$triple/release/laglens" "$tree/bin/laglens"
)

# The man page and the completions come from a binary that this machine can run.
laglens() {
  if [ "$platform" = "$own_platform" ]; then "$tree/bin/laglens" "$@"; else cargo run --quiet --locked -- "$@"; fi
}

check_libraries() {
  local headers newest others
  headers=$(objdump -p "$tree/bin/laglens")
  newest=$(grep -o 'GLIBC_[0-9.]*' <<<"$headers" | sort -V | tail -n 1)
  printf '%s\n' "$newest" "GLIBC_$oldest_glibc" | sort -CV || die "the binary needs $newest."
  others=$(awk '$1 == "NEEDED" && $2 !~ /^(lib(c|m|dl|pthread|rt|util)\.so|ld-linux)/ { print $2 }' <<<"$headers")
  [ -z "$others" ] || die "the binary needs $others."
}

# write FILE COMMAND...
write() {
  mkdir -p "$(dirname "$tree/share/$1")"
  "${@:2}" >"$tree/share/$1"
}

man_page() { laglens man | gzip -9n; }

# The depth reaches the C libraries that some crates carry, such as librdkafka and OpenSSL.
licences() {
  local used name licence folder
  used=$(cargo tree --locked --edges normal,build --target "$triple" --prefix none --format '{p}' | cut -d ' ' -f 1,2)
  jq -r --arg used "$used" '.packages[] | select(.source) | "\(.name) v\(.version)" as $name
    | select($used | split("\n") | index($name)) | [$name, .license // "see below", .manifest_path] | @tsv' "$work/metadata" |
    while IFS=$'\t' read -r name licence folder; do
      printf '\n======== %s: %s ========\n\n' "$name" "$licence"
      find "${folder%/*}" -maxdepth 3 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) ! -name '*.rs' -print0 |
        sort -z | xargs -0r cat
    done
}

build_deb() {
  local root=$work/deb
  mkdir -p "$root/DEBIAN"
  cp -r "$tree" "$root/usr"
  mv "$root/usr/share/doc/laglens/LICENSE" "$root/usr/share/doc/laglens/copyright"
  gzip -9n <CHANGELOG.md >"$root/usr/share/doc/laglens/changelog.gz"
  mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
  install -Dm 644 deploy/laglens.service "$root/lib/systemd/system/laglens.service"
  install -Dm 600 deploy/laglens.default "$root/etc/default/laglens"
  echo /etc/default/laglens >"$root/DEBIAN/conffiles"
  cat >"$root/DEBIAN/control" <<TEXT
Package: laglens
Version: $version
Architecture: $debian_architecture
Maintainer: The laglens project
Installed-Size: $(du -sk "$root" | cut -f 1)
Depends: libc6 (>= $oldest_glibc)
Recommends: ca-certificates
Section: admin
Priority: optional
Description: inspector for Kafka consumer lag
 laglens shows the lag of Kafka consumer groups, tells a stuck partition from
 a busy one, and says why it is stuck and since when.
TEXT
  # Older versions of dpkg cannot open the zstd that newer ones choose.
  dpkg-deb -Zxz --root-owner-group --build "$root" "$dist/laglens_${version}_$debian_architecture.deb" >/dev/null
}

cargo metadata --locked --format-version 1 --filter-platform "$triple" >"$work/metadata"
version=$(jq -r '.packages[] | select(.name == "laglens") | .version' "$work/metadata")
name=laglens-$version-$platform
tree=$work/$name

build_binary
if [[ $platform == *-linux ]]; then check_libraries; fi
write man/man1/laglens.1.gz man_page
write bash-completion/completions/laglens laglens completions bash
write zsh/site-functions/_laglens laglens completions zsh
write fish/vendor_completions.d/laglens.fish laglens completions fish
write doc/laglens/THIRD-PARTY-LICENSES licences
cp -r LICENSE README.md CHANGELOG.md docs deploy "$tree/share/doc/laglens"

mkdir -p "$dist"
tar -C "$work" --owner 0 --group 0 --sort name -czf "$dist/$name.tar.gz" "$name"
if [[ $platform == *-linux ]]; then build_deb; fi
cd "$dist"
sha256sum -- laglens[-_]"$version"[-_]* | tee SHA256SUMS
