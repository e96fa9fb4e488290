# shellcheck shell=bash
# Sourced by the scripts that compare with other libraries. It keeps those in a conda-forge environment outside the
# repository, whose folder WICK_PEERS may name.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/wick
peers=${WICK_PEERS:-$cache/peers}

# install_conda FOLDER VARIABLE PACKAGE...: installs those that the environment lacks. VARIABLE lets a user name it.
# A package may carry a least version, as in NAME>=1.2. The solver gets every package, or it would drop that bound.
install_conda() {
  local package missing=() action=create
  for package in "${@:3}"; do
    compgen -G "$1/conda-meta/${package%%>=*}-[0-9]*.json" >/dev/null || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba, or set $2 to a conda environment that has: ${*:3}" >&2
    exit 1
  fi
  [[ -d $1/conda-meta ]] && action=install
  echo "Installing ${missing[*]} in $1"
  micromamba "$action" --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:3}"
}

# Emscripten has an environment of its own, which WICK_EMSCRIPTEN may name. Its em++ and emcc go first on the PATH. Its
# Node, Python and clang go last, so that they hide none of the system's. The package pins a Binaryen that refuses the
# options of an optimised link, so a later one lies in an environment inside that one.
emscripten=${WICK_EMSCRIPTEN:-$cache/emscripten}
install_emscripten() {
  install_conda "$emscripten" WICK_EMSCRIPTEN 'emscripten>=4.0.9'
  install_conda "$emscripten/binaryen" WICK_EMSCRIPTEN 'binaryen>=121'
  export EM_BINARYEN_ROOT=$emscripten/binaryen EMCC_CFLAGS="-Wno-version-check ${EMCC_CFLAGS:-}"
  PATH=$(dirname "$(realpath "$emscripten/bin/em++")"):$PATH:$emscripten/bin
}

install_peers() { install_conda "$peers" WICK_PEERS "$@"; }

# What comparing with PyTorch needs. Without the bound, the solver may pair the newest Python with an older PyTorch,
# whose ExecuTorch has no wheel for that Python.
# shellcheck disable=SC2034
pytorch_packages=('pytorch-cpu>=2.14' numpy safetensors)

# peer_python ARGUMENT...: the environment's Python, with its libraries on one thread.
peer_python() { OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 "$peers/bin/python" -B "$@"; }

# What exports the models that the importers are checked on. It borrows the PyTorch above. timm and torchvision come
# without their dependencies, which would be another PyTorch.
exporters=$cache/exporters
install_exporters() {
  local pip=("$exporters/bin/python" -m pip install --quiet --disable-pip-version-check)
  install_peers "${pytorch_packages[@]}"
  [[ $(cat "$exporters/peers" 2>/dev/null) == "$peers" ]] && return
  echo "Installing the exporters in $exporters"
  peer_python -m venv --clear --system-site-packages "$exporters"
  "${pip[@]}" onnx==1.24.0 onnxscript onnxruntime transformers pillow
  "${pip[@]}" --no-deps timm torchvision
  echo "$peers" >"$exporters/peers"
}

# exporter SCRIPT ARGUMENT...: runs a script of test/import. What it exports is kept in $exports for the next time.
# shellcheck disable=SC2034
exports=$cache/exports
exporter() { OMP_NUM_THREADS=1 "$exporters/bin/python" -B "test/import/$1" "${@:2}"; }

# ExecuTorch is only on PyPI, where it depends on a PyTorch with gigabytes of CUDA. So it gets a virtual environment that
# borrows the PyTorch above, and only the dependencies that XNNPACK needs. Without it, the comparison goes on.
# The onnx package goes there too, since conda-forge's may need another protobuf than PyTorch does.
executorch=$cache/executorch
install_executorch() {
  local minor pip=("$executorch/bin/python" -m pip install --quiet --disable-pip-version-check)
  [[ $(cat "$executorch/peers" 2>/dev/null) == "$peers" ]] && return
  echo "Installing ExecuTorch in $executorch"
  peer_python -m venv --clear --system-site-packages "$executorch"
  "${pip[@]}" onnx
  # ExecuTorch 1.0 was built for PyTorch 2.9, and each has had a release for every one of the other's since.
  minor=$(peer_python -c 'import torch; print(int(torch.__version__.split(".")[1]) - 9)')
  if "${pip[@]}" flatbuffers pandas pyyaml ruamel.yaml tabulate torchao &&
    "${pip[@]}" --no-deps "executorch==1.$minor.*"; then
    echo "$peers" >"$executorch/peers"
  else
    echo "ExecuTorch could not be installed" >&2
  fi
}

# The peers for integer arithmetic join the exporters. llama.cpp is built here from its source, for this CPU, since the
# packaged ones have no AVX. OpenVINO's only dependency beyond NumPy sends telemetry.
install_openvino() { "$exporters/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps openvino; }
install_llama() {
  CMAKE_ARGS='-DGGML_NATIVE=ON -DLLAVA_BUILD=OFF' \
    "$exporters/bin/python" -m pip install --quiet --disable-pip-version-check llama-cpp-python gguf
}
