#!/usr/bin/env bash
# For `make test-installs`: clean_installs.sh ROOT PACKAGE TARBALL WAY...
# Installs Ingot each way in a bare system under ROOT, and converts a model from the Hub with it.
# Every way must write the file that the checkout's own build does. The wheel is the one in the
# folder wheels beside PACKAGE.
set -euo pipefail

root=$1
package=$2
tarball=$3
shift 3
model=HuggingFaceTB/SmolLM2-135M-Instruct
main_job=(--remote "$model" --outtype q4_k_m --validate --quiet)

inside() {
    chroot "$root" env DEBIAN_FRONTEND=noninteractive HOME=/root MAKEFLAGS="-s -j$(nproc)" \
        bash -euc "cd /ingot; $*"
}

add_packages() {
    inside apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

make_root() {
    local release
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    if [[ -d $root/ingot ]]; then
        rm -rf "$root"
    fi
    debootstrap --variant=minbase "$release" "$root" >/dev/null
    mkdir -p "$root/ingot" "$root/usr/local/share"
    # For a network whose proxy has a certificate of its own.
    cp -r /usr/local/share/ca-certificates "$root/usr/local/share"
}

check() {
    inside "$* --version && $* ${main_job[*]} --outfile made.gguf >/dev/null"
    cmp "$root/ingot/made.gguf" "$root/ingot/expected.gguf"
    rm "$root/ingot/made.gguf"
}

# check_python ENVIRONMENT
check_python() {
    inside "$1/bin/python -c \"
import ingot
made = ingot.convert('$model', outtype='q4_k_m', outfile='made.gguf', validate=True, progress=False)
assert ingot.validate(made, progress=False).passed\""
    cmp "$root/ingot/made.gguf" "$root/ingot/expected.gguf"
    inside "$1/bin/ingot-validate --quiet made.gguf >/dev/null && rm made.gguf"
}

add_python() {
    add_packages python3-venv
    inside python3 -m venv "$1"
}

add_repository() {
    add_packages git
    rm -rf "$root/ingot/ingot.git"
    git clone -q --bare --no-hardlinks . "$root/ingot/ingot.git"
}

# It must come first, while the root has none of the libraries that the wheel brings.
from_wheel() {
    cp "$(dirname "$package")"/wheels/*.whl "$root/ingot"
    add_python /opt/wheel
    inside "! ldconfig -p | grep -E 'libcurl|libcjson|libgomp'"
    inside /opt/wheel/bin/pip install -q './ingot-*.whl'
    check_python /opt/wheel
}

# The first try lacks a compiler, and the second follows its advice. To save minutes, llama.cpp's
# objects come from this machine's cache; its source is fetched, and Ingot is compiled afresh.
from_pip_and_git() {
    local install=(/opt/pip/bin/pip install -q git+file:///ingot/ingot.git) said
    add_python /opt/pip
    add_repository
    if said=$(inside "${install[@]}" 2>&1); then
        echo "pip_and_git must come before the ways that add a compiler" >&2
        return 1
    fi
    add_packages "$(sed -n 's/^ *apt-get install //p' <<<"$said")"
    mkdir -p "$root/root/.cache/ingot"
    cp -a "${XDG_CACHE_HOME:-$HOME/.cache}"/ingot/llama.cpp-build-* "$root/root/.cache/ingot"
    inside "${install[@]}"
    rm -rf "$root/root/.cache/ingot"
    check_python /opt/pip
}

# The package has the GPU back ends of the machine that built it, and the root has no driver.
from_deb() {
    cp "$package" "$root/ingot/ingot.deb"
    add_packages ./ingot.deb
    check ingot-convert
    inside apt-get purge -y -qq ingot >/dev/null
}

unpack() {
    mkdir "$root/ingot/source"
    tar -xzf "$tarball" -C "$root/ingot/source" --strip-components 1
}

install_source() {
    inside "cd source && scripts/setup.sh >/dev/null && make $* install && rm -rf ../source"
}

from_tarball() {
    unpack
    install_source PREFIX=/opt/tarball
    check /opt/tarball/bin/ingot-convert
}

from_git_with_clang() {
    add_packages clang libomp-dev
    add_repository
    inside git clone -q file:///ingot/ingot.git source
    install_source PREFIX=/opt/git CC=clang
    check /opt/git/bin/ingot-convert
}

from_aarch64() {
    inside "dpkg --add-architecture arm64 && apt-get update -qq"
    add_packages crossbuild-essential-arm64 qemu-user pkgconf:arm64 \
        {libcurl4-openssl,libcjson,libxxhash,zlib1g,libyaml,libpcre2,libssl,libvulkan}-dev:arm64 \
        libutf8proc-dev:arm64 \
        libgomp1:arm64 libstdc++6:arm64
    unpack
    install_source PREFIX=/opt/aarch64 CC=aarch64-linux-gnu-gcc \
        PKG_CONFIG=aarch64-linux-gnu-pkg-config
    check qemu-aarch64 /opt/aarch64/bin/ingot-convert
}

make_root
"${INGOT_BIN:-bin}/convert" "${main_job[@]}" --outfile "$root/ingot/expected.gguf" >/dev/null
for way in "$@"; do
    "from_$way"
    echo "$way: the same file"
done
