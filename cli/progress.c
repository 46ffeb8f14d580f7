#include "cli/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/support/clock.h"
#include "core/support/text.h"

#define REDRAW_SECONDS 0.1
// A log gets a line for each tenth of the work, but none this soon after the last.
#define LOG_SECONDS 10.0

static void draw_bar(const char *label, double share, const char *figures) {
    enum {
        WIDTH = 24
    };
    char bar[WIDTH + 1] = {0};
    for (int cell = 0; cell < WIDTH; cell++) {
        bar[cell] = cell < (int)(share * WIDTH) ? '#' : '-';
    }
    char line[512];
    snprintf(line, sizeof line, "[%s] %s  %s", bar, figures, label);
    // A line that wraps could not be redrawn.
    struct winsize window = {0};
    bool is_known = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    fprintf(stderr, "\r%.*s\033[K", (is_known ? window.ws_col : 80) - 1, line);
}

static void update(void *user, uint64_t done_bytes, uint64_t total_bytes) {
    struct progress *progress = user;
    double now = clock_seconds();
    double wait = progress->is_terminal ? REDRAW_SECONDS : LOG_SECONDS;
    if (done_bytes == 0 || now - progress->last_shown < wait) {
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

struct meter progress_begin(struct progress *progress, const char *label) {
    if (progress->is_terminal) {
        fputs("\r\033[K", stderr);
    }
    *progress = (struct progress){0};
    if (label == NULL) {
        return (struct meter){0};
    }
    text_make_printable(text_of(label), false, progress->label, sizeof progress->label);
    progress->is_terminal = isatty(STDERR_FILENO);
    progress->start = clock_seconds();
    progress->last_shown = progress->start;
    return (struct meter){update, progress};
}
