#!/usr/bin/env bash
# Unpacks a platform's packages of target/dist outside the checkout, and runs the manual's demo and TLS logins with
# their binary. That gets the loader and the libraries of glibc 2.17, and runs under qemu if it is for another processor.
# It needs micromamba, qemu-user, and what the Kafka tests need.
#
# usage: test.sh [x86_64-linux | aarch64-linux]    Default: this machine's.
set -euo pipefail
cd "$(dirname "$0")/.."

platform=${1:-$(uname -m)-linux}
case $platform in
  x86_64-linux) sysroot=sysroot_linux-64 loader=ld-linux-x86-64.so.2 architecture=amd64 ;;
  aarch64-linux) sysroot=sysroot_linux-aarch64 loader=ld-linux-aarch64.so.1 architecture=arm64 ;;
  *) echo "test.sh: $platform cannot be run here. Choose x86_64-linux or aarch64-linux." >&2 && exit 2 ;;
esac
processor=${platform%-linux}
tools=${XDG_CACHE_HOME:-$HOME/.cache}/laglens-tools/glibc-2.17-$processor
[ -d "$tools/conda-meta" ] || micromamba create -qy -p "$tools" -c conda-forge "$sysroot=2.17"
glibc=$tools/$processor-conda-linux-gnu/sysroot/lib64
run=("$glibc/$loader" --inhibit-cache --library-path "$glibc")
if [ "$processor" != "$(uname -m)" ]; then run=("$(command -v "qemu-$processor")" "${run[@]}"); fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

(cd target/dist && sha256sum --check SHA256SUMS)
version=$(cargo pkgid | sed 's/.*[#@]//')
mkdir -p "$work/tarball" "$work/bin"
tar -C "$work/tarball" --strip-components 1 -xzf "target/dist/laglens-$version-$platform.tar.gz"
dpkg-deb --extract "target/dist/laglens_${version}_$architecture.deb" "$work/deb"
cmp "$work/tarball/bin/laglens" "$work/deb/usr/bin/laglens"

if "${run[@]}" --list "$work/tarball/bin/laglens" | grep '=> /' | grep -v "=> $glibc"; then
  echo "test.sh: those libraries are not of glibc 2.17." >&2
  exit 1
fi
printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${run[@]}" "$work/tarball/bin/laglens")" >"$work/bin/laglens"
chmod +x "$work/bin/laglens"
export TESTED_BINARY=$work/bin/laglens
cargo test --test cli -- manual:: installed::
cargo test --test kafka -- connecting::every_kind_of connecting::plain_and_scram members::
