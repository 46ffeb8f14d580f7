#include "cli/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/support/clock.h"

#define REDRAW_SECONDS 0.1
// A log gets a line for each tenth of the work, but none this soon after the last.
#define LOG_SECONDS 10.0

struct progress {
    const char *label;
    bool is_quiet;
    bool is_terminal;
    double start;
    double last_shown;
    int last_tenth;
};

struct progress *progress_start(const struct program *program, const char *label) {
    struct arena *arena = program->context->arena;
    struct progress *progress = arena_new(arena, struct progress, 1);
    progress->label = text_printable(arena, text_of(label));
    progress->is_quiet = program->common.quiet;
    progress->is_terminal = isatty(STDERR_FILENO);
    progress->start = clock_seconds();
    progress->last_shown = progress->start;
    return progress;
}

static void draw_bar(const char *label, double share, const char *figures) {
    enum {
        WIDTH = 24
    };
    char bar[WIDTH + 1] = {0};
    for (int cell = 0; cell < WIDTH; cell++) {
        bar[cell] = cell < (int)(share * WIDTH) ? '#' : '-';
    }
    char line[256];
    snprintf(line, sizeof line, "[%s] %s  %s", bar, figures, label);
    // A line that wraps could not be redrawn.
    struct winsize window = {0};
    bool is_known = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    fprintf(stderr, "\r%.*s\033[K", (is_known ? window.ws_col : 80) - 1, line);
}

void progress_update(void *user, uint64_t done_bytes, uint64_t total_bytes) {
    struct progress *progress = user;
    double now = clock_seconds();
    double wait = progress->is_terminal ? REDRAW_SECONDS : LOG_SECONDS;
    if (progress->is_quiet || done_bytes == 0 || now - progress->last_shown < wait) {
        return;
    }
    double share = (double)done_bytes / (double)total_bytes;
    int tenth = (int)(10 * share);
    if (!progress->is_terminal && tenth == progress->last_tenth) {
        return;
    }
    progress->last_shown = now;
    progress->last_tenth = tenth;

    double rate = (double)done_bytes / (now - progress->start);
    long left = (long)((double)(total_bytes - done_bytes) / rate + 0.5);
    char figures[128];
    snprintf(figures, sizeof figures, "%3.0f%% of %s, %s/s, %ld:%02ld left", 100 * share,
             size_text(total_bytes).text, size_text((uint64_t)rate).text, left / 60, left % 60);
    if (progress->is_terminal) {
        draw_bar(progress->label, share, figures);
    } else {
        fprintf(stderr, "%s: %s\n", progress->label, figures);
    }
}

double progress_finish(struct progress *progress) {
    if (progress->is_terminal && !progress->is_quiet) {
        fputs("\r\033[K", stderr);
    }
    return clock_seconds() - progress->start;
}
