name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # The tests use Debian's Prometheus, Alertmanager and Chromium.
    container:
      image: python:3.11-bookworm
      options: --init --shm-size=2g
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - run: docker build --file deploy/Dockerfile --tag ray-serve-exporter .
      - run: docker run --rm --read-only ray-serve-exporter --version
