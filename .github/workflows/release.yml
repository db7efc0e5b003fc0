name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/checks.yml

  package:
    strategy:
      matrix:
        include:
          - { arch: x64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          package-manager-cache: false
      - run: npm ci
      - run: npm run build && npx vitest run --project unit
      - run: npm run package -- --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - name: Check that the executable runs, and is the tagged version
        env:
          EXECUTABLE: release/nodeboot-linux-${{ matrix.arch }}
        run: test "$("$EXECUTABLE" version -o short)" = "$GITHUB_REF_NAME"
      - name: Keep one copy of the files that suit any architecture
        if: matrix.arch != 'x64'
        run: rm release/*.tgz* release/install.sh*
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.arch }}
          path: release/
          if-no-files-found: error

  publish:
    needs: [checks, package]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: |
            nodeboot-linux-x64
            nodeboot-linux-arm64
            nodeboot-*.tgz
            install.sh
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
