#!/usr/bin/env bash
# Installs what Ingot needs on Debian, Ubuntu or macOS. Safe to run again: it adds only what is
# missing. On macOS it uses Homebrew, installs no test oracles, and `gmake` takes the place of `make`.
#
#   scripts/setup.sh         the compiler and libraries, for `make`
#   scripts/setup.sh test    also the test oracles and linters, for `make test`, `lint` and `bench`
#
# The oracles go to $INGOT_ORACLES (default ~/.cache/ingot/oracles).
set -euo pipefail

build_packages=(
    build-essential pkg-config ca-certificates glslc libvulkan-dev libcurl4-openssl-dev
    libcjson-dev libxxhash-dev zlib1g-dev libyaml-dev libpcre2-dev libssl-dev python3-pip
    libutf8proc-dev
)
homebrew_packages=(
    make bash coreutils gnu-sed gnu-tar flock pkgconf python libomp curl openssl@3 cjson xxhash
    libyaml pcre2 utf8proc
)
test_packages=(
    libcmocka-dev clang clang-format clang-tidy libclang-rt-dev libomp-dev shellcheck time fortunes
    mesa-vulkan-drivers vulkan-validationlayers spirv-tools
    pocl-opencl-icd ocl-icd-libopencl1
    nginx-light tinyproxy-bin openssl chromium-headless-shell fonts-dejavu-core
    slurmctld slurmd slurm-client munge man-db debootstrap cmake ninja-build
    qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
)
conda_packages=(
    'llama.cpp=9222=cpu*' python=3.12 pytorch-cpu=2.13 transformers=5.17 sentencepiece pytest pip
)
pip_packages=(
    gguf xxhash playwright tiktoken protobuf pydantic pytest-xdist ruff mypy
    hatchling auditwheel patchelf ipykernel types-tqdm
)
# The libraries that write quantized checkpoints, ONNX files and adapters. They are installed
# without what they ask for, which would replace torch and transformers.
format_packages=(
    peft==0.22.0 accelerate psutil compressed-tensors==0.21.0 loguru bitsandbytes==0.50.2
    autoawq==0.2.7.post3 auto-round==0.16.1 onnx==1.24.0 onnx-ir==1.2.0 ml_dtypes flatbuffers
    onnxruntime==1.32.0 onnxruntime-genai==0.18.0 mlx==0.32.4 mlx-cpu==0.32.4 mlx-lm==0.32.2
)
# For the families that the pinned transformers lacks. They go into a folder of their own.
newer_packages=(transformers==5.27.1 huggingface-hub==2.8.0 httpx2 httpcore2 truststore)
# What the tests and benchmarks use of llama.cpp 1.0. It is built here, since no registry has it.
peer_targets=(llama-quantize llama-imatrix llama-perplexity llama-completion llama-gguf-split mtmd)

scripts=$(cd "$(dirname "$0")" && pwd)
oracles=${INGOT_ORACLES:-$HOME/.cache/ingot/oracles}
llama_source=${LLAMA_SOURCE:-${XDG_CACHE_HOME:-$HOME/.cache}/ingot/llama.cpp-1.0}

install_system_packages() {
    local missing=() package as_root=()
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} == 0)); then
        return
    fi
    if ((EUID != 0)); then
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Runs `STEP ARGUMENTS...` unless it last succeeded with the same arguments.
once() {
    local stamp=$oracles/.$1
    if [[ ! -f $stamp || $(<"$stamp") != "$*" ]]; then
        "$@"
        echo "$*" >"$stamp"
    fi
}

# conda_install FOLDER PACKAGE...
conda_install() {
    local folder=$1 manager action=create
    shift
    if ! manager=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "setup: the test oracles come from conda-forge; install micromamba, mamba or conda" >&2
        exit 1
    fi
    if [[ -d $folder/conda-meta ]]; then
        action=install
    fi
    "$manager" "$action" -y -q -p "$folder" --override-channels -c conda-forge "$@"
}

install_conda_packages() {
    conda_install "$oracles" "$@"
}

# In a folder of its own, so that it changes the version of no other oracle.
install_ollama() {
    conda_install "$oracles/ollama" "$@"
}

install_pip_packages() {
    "$oracles/bin/python" -m pip install -q --root-user-action ignore "$@"
}

install_format_packages() {
    install_pip_packages --no-deps "$@"
}

install_newer_packages() {
    install_pip_packages --no-deps --upgrade --target "$oracles/newer" "$@"
}

# The source, with its converter, is then in llama.cpp; programs and libraries are in peer/bin.
build_peer() {
    if [[ -z ${LLAMA_SOURCE:-} ]]; then
        "$scripts/fetch-llama.sh" "$llama_source"
    fi
    rm -rf "$oracles/llama.cpp"
    ln -s "$(realpath "$llama_source")" "$oracles/llama.cpp"
    cmake -S "$oracles/llama.cpp" -B "$oracles/peer" -G Ninja --log-level WARNING \
        -DCMAKE_BUILD_TYPE=Release -DCMAKE_PROJECT_llama.cpp_INCLUDE="$scripts/peer.cmake" \
        -DLLAMA_BUILD_{TESTS,EXAMPLES,SERVER,APP}=OFF -DLLAMA_OPENSSL=OFF -DGGML_CCACHE=OFF \
        -DCMAKE_CXX_FLAGS=-w
    ninja --quiet -C "$oracles/peer" -j "$(nproc)" "$@"
}

case $(uname -s):${1:-build} in
Darwin:build)
    if ! command -v brew >/dev/null; then
        echo "setup: the libraries come from Homebrew; install it first" >&2
        exit 1
    fi
    brew install --quiet "${homebrew_packages[@]}"
    ;;
Linux:build)
    install_system_packages "${build_packages[@]}"
    ;;
Linux:test)
    install_system_packages "${build_packages[@]}" "${test_packages[@]}"
    once install_conda_packages "${conda_packages[@]}"
    once install_ollama 'ollama=0.24=cpu*'
    once install_pip_packages "${pip_packages[@]}"
    once install_format_packages "${format_packages[@]}"
    once install_newer_packages "${newer_packages[@]}"
    once build_peer "${peer_targets[@]}"
    ;;
*)
    echo "usage: scripts/setup.sh [test], on Linux; or scripts/setup.sh, on macOS" >&2
    exit 2
    ;;
esac
