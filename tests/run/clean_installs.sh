#!/usr/bin/env bash
# For `make test-installs`: clean_installs.sh ROOT PACKAGE TARBALL WAY...
# Installs Ingot each way in a bare system under ROOT, and converts a model from the Hub with it.
# Every way must write the file that the checkout's own build does.
set -euo pipefail

root=$1
package=$2
tarball=$3
shift 3
main_job=(--remote HuggingFaceTB/SmolLM2-135M-Instruct --outtype q4_k_m --validate --quiet)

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
    add_packages git clang libomp-dev
    git clone -q --bare --no-hardlinks . "$root/ingot/ingot.git"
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
