# shellcheck shell=bash
# Sourced by a check. `need NAME…` installs tools under $TOOLS, each once, and the shell is left in
# the repository's root with $HOLDGATE, $SHARED and the tools' folders set.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
TOOLS=$(realpath -m "${TOOLS:-$HOME/.cache/holdgate-tools}")
HOLDGATE=$(realpath -m "${HOLDGATE:-${CARGO_TARGET_DIR:-$root/target}/debug/holdgate}")
SHARED=$(realpath -m "${SHARED:-$root/../shared}")
PATH=$TOOLS/venv/bin:$root/node_modules/.bin:$PATH
export TOOLS HOLDGATE SHARED PATH
export DO_NOT_TRACK=1 PYTHONPYCACHEPREFIX=$TOOLS/pycache
mkdir -p "$TOOLS"
cd "$root"

# CI installs tools while checks run, so a second caller waits for the first.
need() {
  local tool
  for tool; do
    (
      flock 9
      "install_$tool" 9>&-
    ) 9>"$TOOLS/$tool.lock"
  done
}

install_python() {
  if [ ! -x "$TOOLS/venv/bin/uv" ]; then
    python3 -m venv "$TOOLS/venv"
    "$TOOLS/venv/bin/pip" install --quiet uv==0.14.0
  fi
  uv pip install --quiet --python "$TOOLS/venv" --group checks --group lint
}

install_node() {
  [ node_modules/.package-lock.json -nt package-lock.json ] ||
    npm ci --silent --no-audit --no-fund --ignore-scripts
}

install_debian() { from_debian chromium shellcheck strace webhook; }

install_load() { from_debian nginx time wrk; }

from_debian() {
  local program missing=() apt=(apt-get -qq -o DPkg::Lock::Timeout=600)
  for program; do
    type -P "$program" >/dev/null || missing+=("$program")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$EUID" = 0 ] || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
}

install_litellm() { apart litellm 'litellm[proxy]==1.108.22'; }

install_nemo() { apart nemo 'nemoguardrails[server]==0.24.1'; }

# For a Python program that pins too much to share an environment.
apart() {
  need python
  [ -d "$TOOLS/$1" ] || uv venv --quiet --python "$TOOLS/venv" "$TOOLS/$1"
  uv pip install --quiet --python "$TOOLS/$1" "$2"
}

install_gitea() { from_conda gitea 1.25; }

install_ollama() { from_conda ollama '0.24.0=cpu*'; }

# real-guard installs llama.cpp and the model and then serves, which it cannot do without a port.
install_model() {
  [ -x "$TOOLS/llama/bin/llama-server" ] && [ -f "$TOOLS/smollm2.gguf" ] && return
  bash "$SHARED/tools/real-guard" no-port >"$TOOLS/model.log" 2>&1 || true
  [ -f "$TOOLS/smollm2.gguf" ] || { cat "$TOOLS/model.log" >&2 && false; }
}

from_conda() {
  [ -x "$TOOLS/$1/bin/$1" ] ||
    micromamba create --quiet --yes --prefix "$TOOLS/$1" --channel conda-forge "$1=$2"
}
