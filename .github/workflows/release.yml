name: Release

# A tag such as v1.2.3 publishes a release. A run by hand only builds the archives.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        # A binary needs the C library that it was built with, or a newer one, so Linux is the oldest on offer.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup target add wasm32-unknown-unknown
      - run: make dist
      - name: Install from the archive, and compare its version with the tag
        run: |
          PREFIX="$RUNNER_TEMP" scripts/install.sh dist
          [ "$GITHUB_REF_TYPE" != tag ] || [ "$("$RUNNER_TEMP/bin/perch" --version)" = "perch ${GITHUB_REF_NAME#v}" ]
      - uses: actions/upload-artifact@v4
        with:
          name: perch-${{ matrix.os }}
          path: dist/*

  publish:
    if: github.ref_type == 'tag'
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Give the install script this release's address
        run: |
          address="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          sed "s|^RELEASE=$|RELEASE=$address|" scripts/install.sh >dist/install.sh
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes "CHANGELOG.md says how to upgrade."
        env:
          GH_TOKEN: ${{ github.token }}
