name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  package:
    strategy:
      matrix:
        include:
          - { arch: x64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: command -v shellcheck || { sudo apt-get update -qq && sudo apt-get install -y -qq shellcheck; }
      - run: npm ci
      - run: npm run lint && npm run typecheck && npx vitest run --project unit
      - run: npm run package
      - name: Check that the executable runs, and is the tagged version
        env:
          EXECUTABLE: release/nodeboot-linux-${{ matrix.arch }}
        run: test "$("$EXECUTABLE" version -o short)" = "$GITHUB_REF_NAME"
      - name: Keep one copy of the tarball
        if: matrix.arch != 'x64'
        run: rm release/*.tgz release/*.tgz.sha256
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: release/
          if-no-files-found: error

  publish:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
