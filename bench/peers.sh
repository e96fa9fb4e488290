# shellcheck shell=bash
# Sourced by the scripts that compare with other libraries. It keeps those in a conda-forge environment outside the
# repository, whose folder WICK_PEERS may name.

peers=${WICK_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/wick/peers}

# install_peers PACKAGE...: installs those that the environment lacks.
install_peers() {
  local package missing=() action=create
  for package; do compgen -G "$peers/conda-meta/$package-[0-9]*.json" >/dev/null || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba, or set WICK_PEERS to a conda environment that has: $*" >&2
    exit 1
  fi
  [[ -d $peers/conda-meta ]] && action=install
  echo "Installing ${missing[*]} in $peers"
  micromamba "$action" --quiet --yes --prefix "$peers" --override-channels --channel conda-forge "${missing[@]}"
}

# What comparing with PyTorch needs.
# shellcheck disable=SC2034
pytorch_packages=(pytorch-cpu numpy safetensors)

# peer_python ARGUMENT...: the environment's Python, with its libraries on one thread.
peer_python() { OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 "$peers/bin/python" -B "$@"; }
