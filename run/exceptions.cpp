#include "run/exceptions.h"

#include <exception>

void catch_exceptions(void (*work)(void *user), void *user,
                      void (*on_exception)(const char *what)) {
    try {
        work(user);
    } catch (const std::exception &exception) {
        on_exception(exception.what());
    }
}
