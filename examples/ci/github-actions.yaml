# A job that tests on small nodes. It expects nodefit's .deb in the repository's tools folder.
name: test
on: pull_request
jobs:
  e2e:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get install --yes ./tools/nodefit_*.deb
      - run: kind create cluster --config examples/clusters/kind.yaml --wait 2m
      - run: nodefit apply -f examples/small-workers.yaml
      - run: make e2e
      - run: nodefit status --check
