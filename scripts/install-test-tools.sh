#!/usr/bin/env bash
# Installs the outside programs that tests drive, where they are missing: from Debian's packages, and from
# conda-forge into .tools/. What cannot be installed makes its tests skip, or fail in CI.
set -euo pipefail
cd "$(dirname "$0")/.."

missing() {
    for pair in "$@"; do
        command -v "${pair%%:*}" >/dev/null || [ -x ".tools/conda/bin/${pair%%:*}" ] || echo "${pair##*:}"
    done
}

debian=$(missing chromium:chromium prometheus:prometheus java:default-jre-headless mvn:maven openssl:openssl nginx:nginx-light)
if [ -n "$debian" ]; then
    if command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive xargs apt-get install -qq --no-install-recommends <<<"$debian" >/dev/null
    else
        echo "Some tests need these packages, which only root can install:" $debian >&2
    fi
fi

conda=$(missing weed:seaweedfs docker-compose:docker-compose)
if [ -n "$conda" ]; then
    if command -v micromamba >/dev/null; then
        [ -d .tools/conda ] && verb=install || verb=create
        xargs micromamba "$verb" --quiet --yes --prefix "$PWD/.tools/conda" --channel conda-forge <<<"$conda"
    else
        echo "Some tests need these conda-forge packages, and micromamba is not here:" $conda >&2
    fi
fi
