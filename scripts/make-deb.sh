#!/usr/bin/env bash
# For `make deb`: make-deb.sh STAGE VERSION FOLDER packs an installed tree as FOLDER/ingot_*.deb.
set -euo pipefail
umask 022

stage=$(realpath "$1")
version=$2
folder=$3

strip "$stage"/usr/bin/*
strip --strip-debug "$stage/usr/lib/libingot.a"
gzip -9n "$stage"/usr/share/man/man1/*.1
mv "$stage/usr/share/doc/ingot/LICENSE" "$stage/usr/share/doc/ingot/copyright"

# dpkg-shlibdeps works only inside what looks like a source package.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/debian" "$stage/DEBIAN"
touch "$scratch/debian/control"
depends=$(cd "$scratch" && dpkg-shlibdeps -O "$stage"/usr/bin/*)

cat >"$stage/DEBIAN/control" <<END
Package: ingot
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-The Ingot authors}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk "$stage" | cut -f1)
Depends: ${depends#shlibs:Depends=}, ca-certificates
Suggests: libvulkan1
Section: science
Priority: optional
Description: convert Hugging Face checkpoints to GGUF, and quantize them
 Streams weights from disk or from the Hub, through SIMD, CUDA or Vulkan,
 into files that llama.cpp loads.
END
dpkg-deb --root-owner-group -Zgzip --build "$stage" "$folder"
