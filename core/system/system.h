// The one door to the operating system.
//
// Outside this folder, Ingot uses ISO C and those POSIX calls that mean the same everywhere: open,
// pread, pwrite, stat, rename, threads, signals and the like. Every other call is declared here,
// and `make lint` checks that no file goes round it.
//
// posix/ implements all of it. A file of linux/ or macos/ takes the place of the one with its name
// there; `make SYSTEM=posix` uses neither. A call that only makes things quicker or smaller may do
// nothing on some systems, so no result may depend on it. Failures set errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/uio.h>

// What differs in name alone.
#ifdef __APPLE__
#include <xlocale.h> // for uselocale
#define MODIFICATION_TIME(status) ((status).st_mtimespec)
#define CHANGE_TIME(status) ((status).st_ctimespec)
#define CONSTANTS_SECTION "__TEXT,__const"
#define VULKAN_LIBRARY "libvulkan.1.dylib"
#define OPENCL_LIBRARY "/System/Library/Frameworks/OpenCL.framework/OpenCL"
#else
#define MODIFICATION_TIME(status) ((status).st_mtim)
#define CHANGE_TIME(status) ((status).st_ctim)
#define CONSTANTS_SECTION ".rodata"
#define VULKAN_LIBRARY "libvulkan.so.1"
#define OPENCL_LIBRARY "libOpenCL.so.1"
#endif
#define CUDA_LIBRARY "libcuda.so.1"

// Files (files.c).

// Locks an open file or folder until it is closed. False only if another holder has the lock: on a
// file system without locks, everyone gets it.
bool system_try_lock(int descriptor);
void system_unlock(int descriptor);
// Read and write consecutive bytes of a file from several buffers, as far as they can.
void system_read_parts(int descriptor, uint64_t offset, const struct iovec *parts, int count);
void system_write_parts(int descriptor, uint64_t offset, const struct iovec *parts, int count);
// The width of the terminal, or 0 if it is unknown.
int system_terminal_columns(int descriptor);

// The disk (disk.c).

// Sets disk space aside for a file's first `size` bytes. False only if there is too little.
bool system_reserve_space(int descriptor, uint64_t size);
// From now on, reads and writes go past the file cache, and must be of whole, aligned pages. False
// if the system or the disk cannot do that.
bool system_bypass_cache(int descriptor);
// Wait until a file's data, or all of a file or folder, would survive a power cut. 0, or -1.
int system_sync_data(int descriptor);
int system_sync(int descriptor);

// A file's extents on the disk (extents.c).

// Frees the disk space of a range, which then reads as zeros. False where files cannot have holes.
bool system_punch_hole(int descriptor, uint64_t offset, uint64_t size);
// Makes whole disk blocks of `source` a part of `target` too, without copying them, if it can.
bool system_clone_range(int source, uint64_t source_offset, int target, uint64_t target_offset,
                        uint64_t size);
// Starts to send a file's written pages to the disk, and does not wait.
void system_start_writing(int descriptor);

// Advice to the file cache (cache.c).

void system_will_read(int descriptor, uint64_t offset, uint64_t size);
void system_never_read_ahead(int descriptor);
// Lets go of those pages of a file that are on the disk.
void system_drop_cached_pages(int descriptor);

// Memory (memory.c).

// Zeros that take no memory until they are written, and last as long as the process. Or NULL.
void *system_reserve_pages(size_t size);
// Says that the contents of whole pages are no longer needed. They stay allocated.
void system_forget_pages(void *pages, size_t size);
// Asks that pages not yet written lie in few, unbroken pieces of physical memory. Only the parts
// that are aligned to SYSTEM_HUGE_PAGE_BYTES can.
#define SYSTEM_HUGE_PAGE_BYTES (2 << 20)
void system_prefer_huge_pages(void *pages, size_t size);
// Gives freed memory back to the system: now, and from now on for large blocks.
void system_trim_heap(void);
void system_return_large_blocks(void);
// Lets this process map only `size` more bytes.
void system_limit_memory_growth(uint64_t size);
// An empty file with no name, in memory if possible. It is closed on exec. Or -1.
int system_anonymous_file(void);

// What a process is given and hands on (process.c).

// How many processors' time the container allows, or 0 if there is no such limit.
int system_processor_quota(void);
// A pipe whose ends are closed on exec.
bool system_pipe(int ends[2]);
void system_close_from(int first_descriptor);

// Sorting (sort.c): qsort, with an argument for `compare`.
void system_sort(void *items, size_t count, size_t size,
                 int (*compare)(const void *left, const void *right, void *user), void *user);

// The machine, limits and libraries (machine.c).

uint64_t system_memory_bytes(void);
size_t system_page_bytes(void);
// At most 256 bytes that no other run will get.
bool system_random(void *bytes, size_t size);
void system_raise_open_file_limit(void);
// Ends this process with SIGXCPU after that much processor time, and leaves no core dump.
void system_limit_processor_time(int seconds);
char **system_environment(void);
void system_clear_environment(void);

// Loads a shared library for good: drivers leave threads behind, so none is ever unloaded. Returns
// NULL if it cannot, and `system_library_failure` then says why.
void *system_open_library(const char *name);
const char *system_library_failure(void);
// NULL if the library lacks it.
void *system_find_function(void *library, const char *name);
