// libllama may throw, and C cannot catch.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// Calls `work`. If an exception leaves it, calls `on_exception`, which must not return.
void catch_exceptions(void (*work)(void *user), void *user, void (*on_exception)(const char *what));

#ifdef __cplusplus
}
#endif
