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
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The upgrade tests build the first release.
      # The tests are written for Debian 12, and start an engine of their own.
      - run: >-
          docker run --rm --init --privileged --cgroupns host --volume /var/cache/nodefit
          --volume "$PWD:/src" --workdir /src debian:12 .ci/run
  packages:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - run: hack/install.sh build package
      - run: cmake -S . -B build && cmake --build build --parallel 4
      - run: cpack --config build/CPackConfig.cmake -B dist
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ runner.arch }}
          path: dist/nodefit*
  image:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: |
          docker build --tag nodefit .
          tag=$(docker run --rm nodefit --version | tr ' ' :)
          docker tag nodefit "$tag"
          docker save "$tag" | gzip >nodefit-image-${{ matrix.arch }}.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.arch }}
          path: nodefit-image-*.tar.gz
  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [test, packages, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum nodefit* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes nodefit* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
