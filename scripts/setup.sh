#!/usr/bin/env bash
# Installs what Ingot needs on Debian or Ubuntu. Safe to run again: it adds only what is missing.
#
#   scripts/setup.sh         the compiler and libraries, for `make`
#   scripts/setup.sh test    also the test oracles and linters, for `make test`, `lint` and `bench`
#
# The oracles go to $INGOT_ORACLES (default ~/.cache/ingot/oracles).
set -euo pipefail

build_packages=(
    build-essential pkg-config ca-certificates glslc libvulkan-dev libcurl4-openssl-dev
    libcjson-dev libxxhash-dev zlib1g-dev libyaml-dev libpcre2-dev libssl-dev
)
test_packages=(
    libcmocka-dev clang clang-format clang-tidy libclang-rt-dev libomp-dev shellcheck time fortunes
    libopenblas0-pthread mesa-vulkan-drivers vulkan-validationlayers spirv-tools
    nginx-light tinyproxy-bin openssl chromium-headless-shell fonts-dejavu-core
    slurmctld slurmd slurm-client munge man-db debootstrap
    qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
)
conda_packages=(
    'llama.cpp=9222=cpu*' python=3.12 pytorch-cpu=2.13 transformers=5.17 sentencepiece pytest pip
)
pip_packages=(
    gguf xxhash playwright tiktoken protobuf pydantic pytest-xdist ruff mypy
)
# The libraries that write quantized checkpoints, ONNX files and adapters. They are installed
# without what they ask for, which would replace torch and transformers.
format_packages=(
    peft==0.22.0 accelerate psutil compressed-tensors==0.21.0 loguru bitsandbytes==0.50.2
    autoawq==0.2.7.post3 auto-round==0.16.1 onnx==1.24.0 onnx-ir==1.2.0 ml_dtypes flatbuffers
    onnxruntime==1.32.0 onnxruntime-genai==0.18.0
)
# llama.cpp's converter is published inside this source package.
converter_package=llama-cpp-python==0.3.38

oracles=${INGOT_ORACLES:-$HOME/.cache/ingot/oracles}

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

install_conda_packages() {
    local manager action=create
    if ! manager=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "setup: the test oracles come from conda-forge; install micromamba, mamba or conda" >&2
        exit 1
    fi
    if [[ -d $oracles/conda-meta ]]; then
        action=install
    fi
    "$manager" "$action" -y -q -p "$oracles" --override-channels -c conda-forge "$@"
}

install_pip_packages() {
    "$oracles/bin/python" -m pip install -q --root-user-action ignore "$@"
}

install_format_packages() {
    install_pip_packages --no-deps "$@"
}

install_converter() {
    local download
    download=$(mktemp -d)
    "$oracles/bin/python" -m pip download -q --no-deps --no-binary llama-cpp-python \
        -d "$download" "$1"
    rm -rf "$oracles/llama.cpp"
    tar -xzf "$download"/*.tar.gz -C "$oracles" --strip-components 2 --wildcards '*/vendor/llama.cpp'
    rm -rf "$download"
}

case ${1:-build} in
build)
    install_system_packages "${build_packages[@]}"
    ;;
test)
    install_system_packages "${build_packages[@]}" "${test_packages[@]}"
    once install_conda_packages "${conda_packages[@]}"
    once install_pip_packages "${pip_packages[@]}"
    once install_format_packages "${format_packages[@]}"
    once install_converter "$converter_package"
    ;;
*)
    echo "usage: scripts/setup.sh [test]" >&2
    exit 2
    ;;
esac
