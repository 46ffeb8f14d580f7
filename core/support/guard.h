// Keeps the library from harming the program that calls it.
//
// A call runs on a thread of its own, while the caller waits. So the host's locale, rounding mode
// and OpenMP settings neither reach the work nor are changed by it, and the signals that a failed
// write raises are blocked without a handler.
//
// Some failures cannot be returned: an arena finds no memory, ggml aborts, or C++ throws. They come
// on any thread, perhaps while others use its stack and its arena, so nothing can safely be unwound
// or freed. That thread is put to sleep for good, and the caller gets an error. What the call held
// stays held, and nothing that belongs to the caller may be touched afterwards.
#pragma once

#include "core/support/error.h"

struct guarded {
    void (*work)(void *user);
    void (*poll)(void *user); // is called by the waiting thread, ten times a second
    void *user;
};

// False if the work could not start or was given up. `user` must then never be freed.
bool guard_run(struct guarded guarded, struct error *error);

// Gives up this thread's call. A thread outside OpenMP's team cannot tell whose it is, and gives up
// all of them. It returns only if there is no call in this process.
void guard_give_up(enum fault fault, const char *message);

// For the work to call first. OpenMP ends the process if it cannot start a thread, so this tries
// that many itself, and then has OpenMP start the team that it will keep.
bool guard_start_team(int threads, struct error *error);

// Whether this process belongs to a host. Otherwise it is one of Ingot's programs, which may take
// liberties with it.
bool guard_has_host(void);
