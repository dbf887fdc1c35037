# A job that tests on small nodes. Replace OWNER with the account that has nodefit's repository.
name: test
on: pull_request
jobs:
  e2e:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: kind create cluster --wait 2m
      - uses: OWNER/nodefit@v0.2.0
        with:
          set: --cpus 2 --memory 4g
      - run: make e2e
      - run: nodefit status --check
