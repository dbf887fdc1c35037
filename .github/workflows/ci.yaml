name: ci
on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 50
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The upgrade tests build the first release.
      # The tests are written for Debian 12, and start an engine of their own.
      - run: >-
          docker run --rm --init --privileged --cgroupns host --volume /var/cache/nodefit
          --volume "$PWD:/src" --workdir /src debian:12 .ci/run
  build:
    runs-on: ubuntu-24.04
    container: debian:13
    steps:
      - uses: actions/checkout@v4
      - run: hack/release.sh --tests
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
      - run: tar -cf macos-tests.tar -C build-release/darwin_arm64 tests/unit/unit_tests tests/sim/simulate nodefit
      - uses: actions/upload-artifact@v4
        with:
          name: macos-tests
          path: macos-tests.tar
  macos:
    needs: build
    runs-on: macos-15
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: macos-tests
      - run: tar -xf macos-tests.tar
      - run: ./nodefit --version && tests/unit/unit_tests && tests/sim/simulate 1000
  kind:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        newest: [1, 2, 3] # Among the node images that kind's latest release lists.
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: sudo dpkg --install dist/nodefit_*_amd64.deb
      - run: sudo apt-get update && sudo apt-get install --yes python3-pytest python3-yaml
      - run: sudo sysctl fs.inotify.max_user_instances=1024
      - run: gh release download --repo kubernetes-sigs/kind --pattern kind-linux-amd64 && sudo install kind-linux-amd64 /usr/local/bin/kind
      - run: |
          gh release view --repo kubernetes-sigs/kind --json body --jq .body >notes
          image=$(grep -oE 'kindest/node:v[0-9.]+@sha256:[0-9a-f]+' notes | sort -urV | sed -n '${{ matrix.newest }}p')
          NODEFIT_BINARY=/usr/bin/nodefit PYTHON=/usr/bin/python3 hack/test-on-own-kind.sh "$image"
  k3d:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      matrix:
        k3s: [v1.31.5-k3s1, v1.35.5-k3s1] # Without kubelet drop-ins, and with.
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: sudo dpkg --install dist/nodefit_*_amd64.deb
      - run: gh release download v5.8.3 --repo k3d-io/k3d --pattern k3d-linux-amd64 && sudo install k3d-linux-amd64 /usr/local/bin/k3d
        env:
          GH_TOKEN: ${{ github.token }}
      - run: hack/try-k3d.sh ${{ matrix.k3s }}
  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [test, build, macos, kind, k3d]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
