#!/usr/bin/env bash
# Builds a tarball, a .deb and their checksums into target/dist, for this machine's kind of processor.
# It needs what cargo build needs, and python3 with venv, jq, objdump and dpkg-deb.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

oldest_glibc=2.17
triple=$(uname -m)-unknown-linux-gnu
tools=${XDG_CACHE_HOME:-$HOME/.cache}/laglens-tools/packaging
dist=$PWD/target/dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

die() {
  echo "build.sh: $*" >&2
  exit 1
}

# Zig's C compiler carries the symbols of old versions of glibc, so no old machine is needed.
build_binary() {
  python3 -m venv "$tools"
  "$tools/bin/pip" install -q --disable-pip-version-check -r packaging/requirements.txt
  # Zig also has these two headers of newer versions. librdkafka would find them, and call functions that are missing.
  mkdir -p "$tools/absent/sys"
  echo '#error glibc 2.17 has no such header' | tee "$tools/absent/threads.h" >"$tools/absent/sys/random.h"
  CPPFLAGS=-I$tools/absent PATH=$tools/bin:$PATH cargo zigbuild --release --locked --target "$triple.$oldest_glibc" --target-dir target
  install -D "target/$triple/release/laglens" "$tree/bin/laglens"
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

man_page() { "$tree/bin/laglens" man | gzip -9n; }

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
  local root=$work/deb architecture
  architecture=$(dpkg --print-architecture)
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
Architecture: $architecture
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
  dpkg-deb -Zxz --root-owner-group --build "$root" "$dist/laglens_${version}_$architecture.deb" >/dev/null
}

cargo metadata --locked --format-version 1 --filter-platform "$triple" >"$work/metadata"
version=$(jq -r '.packages[] | select(.name == "laglens") | .version' "$work/metadata")
name=laglens-$version-$(uname -m)-linux
tree=$work/$name

build_binary
check_libraries
write man/man1/laglens.1.gz man_page
write bash-completion/completions/laglens "$tree/bin/laglens" completions bash
write zsh/site-functions/_laglens "$tree/bin/laglens" completions zsh
write fish/vendor_completions.d/laglens.fish "$tree/bin/laglens" completions fish
write doc/laglens/THIRD-PARTY-LICENSES licences
cp -r LICENSE README.md CHANGELOG.md docs deploy "$tree/share/doc/laglens"

rm -rf "$dist"
mkdir -p "$dist"
tar -C "$work" --owner 0 --group 0 --sort name -czf "$dist/$name.tar.gz" "$name"
build_deb
cd "$dist"
sha256sum -- *.tar.gz *.deb | tee SHA256SUMS
