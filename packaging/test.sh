#!/usr/bin/env bash
# Unpacks each package of target/dist outside the checkout, and runs the manual's demo and TLS logins with its binary.
# The binary gets the loader and the libraries of glibc 2.17. It needs micromamba, and what the Kafka tests need.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=${XDG_CACHE_HOME:-$HOME/.cache}/laglens-tools/glibc-2.17
[ -d "$tools/conda-meta" ] || micromamba create -qy -p "$tools" -c conda-forge sysroot_linux-64=2.17
glibc=$tools/x86_64-conda-linux-gnu/sysroot/lib64
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

(cd target/dist && sha256sum --check SHA256SUMS)
mkdir -p "$work/tarball" "$work/bin"
tar -C "$work/tarball" --strip-components 1 -xzf target/dist/*.tar.gz
dpkg-deb --extract target/dist/*.deb "$work/deb"

for tree in "$work/tarball" "$work/deb/usr"; do
  run=("$glibc/ld-linux-x86-64.so.2" --inhibit-cache --library-path "$glibc")
  if "${run[@]}" --list "$tree/bin/laglens" | grep '=> /' | grep -v "=> $glibc"; then
    echo "test.sh: those libraries are not of glibc 2.17." >&2
    exit 1
  fi
  printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${run[@]}" "$tree/bin/laglens")" >"$work/bin/laglens"
  chmod +x "$work/bin/laglens"
  export TESTED_BINARY=$work/bin/laglens
  cargo test --test cli -- manual:: installed::
  cargo test --test kafka -- connecting::every_kind_of connecting::plain_and_scram members::
done
