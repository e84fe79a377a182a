#!/usr/bin/env bash
# Installs the programs that are missing, from Debian's packages. The Makefile calls it.
#   install_programs.sh venv     what $PYTHON needs to make a virtual environment
#   install_programs.sh tests    what the tests run
set -euo pipefail
PATH=$PATH:/usr/sbin

packages=()
if [[ $1 == venv ]]; then
  "$PYTHON" -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv)
else
  for pair in bwrap:bubblewrap ip:iproute2 npm:npm pg_virtualenv:postgresql; do
    command -v "${pair%:*}" >/dev/null || packages+=("${pair#*:}")
  done
  command -v chromium chromium-browser google-chrome >/dev/null ||
    packages+=(chromium chromium-headless-shell fonts-dejavu-core)
  compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || packages+=(postgresql)
fi

if ((${#packages[@]})); then
  if ! command -v apt-get >/dev/null; then
    echo "Install the equivalents of these Debian packages: ${packages[*]}" >&2
    exit 1
  fi
  echo "Installing ${packages[*]}"
  apt_get=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  ((EUID == 0)) || apt_get=(sudo "${apt_get[@]}")
  "${apt_get[@]}" update
  "${apt_get[@]}" install --yes --no-install-recommends "${packages[@]}" >/dev/null
fi

# Debian has no grpcurl, its Compose is too old, and its Prometheus would start a daemon.
# Their tests are skipped without them.
if [[ $1 == tests && ! -x $TEST_TOOLS/bin/prometheus ]] && command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$TEST_TOOLS" --channel conda-forge \
    grpcurl docker-compose prometheus
fi
