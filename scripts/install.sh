#!/usr/bin/env bash
# For `make install`: install.sh ROOT LIBRARY PROGRAM...
# The environment has PREFIX, PROGRAM_PREFIX, VERSION, PACKAGES, SYSTEM_LIBRARIES and LLAMA_LICENSE.
set -euo pipefail
umask 022

root=$1
library=$2
shift 2

# A page is the program's own --help, and for gguf that of each command too.
write_page() {
    local program=$1 name=$2 command
    echo ".TH ${name^^} 1 \"\" \"Ingot $VERSION\""
    printf '.SH NAME\n%s \\- part of Ingot, which makes and checks GGUF files\n' "$name"
    printf '.SH DESCRIPTION\n.nf\n'
    {
        "$program" --help
        for command in $("$program" --help | sed -n '/^Commands/,$s/^  \([a-z]*\) .*/\1/p'); do
            echo
            "$program" "$command" --help | sed '/^Common options/,$d'
        done
    } | sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\\&&/" \
        -e "s/^Usage: /&$PROGRAM_PREFIX/" -e 's/^\([A-Z].*\):$/.SS \1/'
    printf '.fi\n.SH EXIT STATUS\n0: done. 1: the input or the result is bad. 2: wrong usage.\n'
    printf '3: the network, disk or device failed, and a rerun may help.\n'
    printf '.SH SEE ALSO\nThe manual, in %s/share/doc/ingot.\n' "$PREFIX"
}

install -d "$root"/{bin,include,lib/pkgconfig} \
    "$root"/share/{man/man1,bash-completion/completions,doc/ingot/docs/examples,ingot/slurm}
for program in "$@"; do
    name=$PROGRAM_PREFIX${program##*/}
    install "$program" "$root/bin/$name"
    install -m 644 scripts/completion.bash "$root/share/bash-completion/completions/$name"
    echo "complete -o default -F _ingot $name" >>"$root/share/bash-completion/completions/$name"
    # The programs of a cross build cannot run here.
    if "$program" --help >/dev/null 2>&1; then
        write_page "$program" "$name" >"$root/share/man/man1/$name.1"
    fi
done

# The optional modules that run a model on a GPU.
find "$(dirname "$1")" -name 'lib*ggml*.so*' -exec install -D -m 644 -t "$root/lib/ingot" {} +

install -m 644 run/ingot.h "$root/include"
install -m 644 "$library" "$root/lib"
cat >"$root/lib/pkgconfig/ingot.pc" <<END
prefix=\${pcfiledir}/../..

Name: ingot
Description: Converts Hugging Face checkpoints to GGUF and quantizes them
Version: $VERSION
Requires: $PACKAGES
Cflags: -I\${prefix}/include
Libs: -L\${prefix}/lib -lingot $SYSTEM_LIBRARIES
END

install -m 644 README.md CHANGELOG.md LICENSE "$root/share/doc/ingot"
install -m 644 "$LLAMA_LICENSE" "$root/share/doc/ingot/LICENSE.llama.cpp"
find docs -maxdepth 1 -type f -exec install -m 644 -t "$root/share/doc/ingot/docs" {} +
install -m 644 docs/examples/* "$root/share/doc/ingot/docs/examples"
install scripts/pipeline.sh "$root/share/ingot"
install scripts/slurm/*.sh "$root/share/ingot/slurm"
