#!/usr/bin/env bash
# Fails if a file outside core/system/ uses what differs between systems (core/system/system.h).
# With no arguments, it checks every source file of the library and the programs.
set -euo pipefail
cd "$(dirname "$0")/.."

# Of the system's own headers, POSIX's for files, threads, signals and children are enough.
portable_headers='sys/(stat|statvfs|types|uio|wait)\.h'
other_headers='(sys|linux|asm|mach|mach-o|bits)/.*|(dlfcn|malloc|endian|features|sched|link)\.h'
# These hide in portable headers.
calls=(
    asprintf basename clearenv closefrom copy_file_range fallocate fcntl fdatasync flock fsync
    getentropy getpagesize getrandom ioctl mempcpy memrchr pipe2 posix_fadvise posix_fallocate
    preadv pwritev qsort_r reallocarray renameat2 secure_getenv strchrnul strverscmp
    sync_file_range syncfs syscall sysconf '[a-z_]+_np'
)
names='environ|st_[acm]tim|O_(DIRECT|NOATIME|PATH|TMPFILE)|SEEK_(DATA|HOLE)|FNM_EXTMATCH|__linux__|__APPLE__|__GLIBC__'
forbidden="^#include <($other_headers)>|\b($(IFS='|' && echo "${calls[*]}"))\(|\b($names)\b"
forbidden+='|"/(proc|sys)/|"lib[A-Za-z]+\.(so|dylib)'

if (($# == 0)); then
    set -- .
fi
if grep -rnHE --include='*.[ch]' --include='*.cpp' "$forbidden" "$@" |
    grep -vE "^(\./)?(core/system|tests|build)/|#include <$portable_headers>|^[^:]*:[0-9]*: *//"; then
    echo "these differ between systems: use core/system/system.h, or add them to it" >&2
    echo "(core/support/path.h and pattern.h stand in for basename and FNM_EXTMATCH)" >&2
    exit 1
fi
