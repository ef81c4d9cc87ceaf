name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  macos:
    runs-on: macos-15
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Install a current bash
        run: brew install bash
      - name: Test
        run: cargo test --locked

  packages:
    needs: macos
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build the packages
        run: for platform in x86_64-linux aarch64-linux aarch64-macos; do packaging/build.sh "$platform"; done
      - name: Check that the tag is their version
        run: test -f "target/dist/laglens_${GITHUB_REF_NAME#v}_amd64.deb"
      - name: Attach them to a draft release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" target/dist/* --draft --verify-tag --notes-file CHANGELOG.md
