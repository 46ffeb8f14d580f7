#!/usr/bin/env bash
# For `make ggml-cuda` and `make ggml-vulkan`: build-ggml-module.sh cuda|vulkan SOURCE WORK BIN
# CMAKE_FLAGS passes on settings, such as -DCMAKE_CUDA_ARCHITECTURES=90.
set -euo pipefail

kind=$1
source=$2
work=$3
bin=$4
read -ra flags <<<"${CMAKE_FLAGS:-}"

cmake -S "$source" -B "$work" -DCMAKE_BUILD_TYPE=Release "-DGGML_${kind^^}=ON" \
    -DGGML_BACKEND_DL=ON -DGGML_{CPU,NATIVE}=OFF -DLLAMA_BUILD_{COMMON,TESTS,TOOLS,EXAMPLES,APP}=OFF \
    -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON "-DCMAKE_INSTALL_RPATH=\$ORIGIN" \
    -DCMAKE_INSTALL_RPATH_USE_LINK_PATH=ON "${flags[@]}"
cmake --build "$work" --target "ggml-$kind" -j "$(nproc)"
mkdir -p "$bin"
# Under a name of our own, so that a module of another llama.cpp is never taken for it.
cp "$work/bin/libggml-$kind.so" "$bin/libingot-ggml-$kind.so"
cp -L "$work/bin/libggml-base.so.1" "$bin"
