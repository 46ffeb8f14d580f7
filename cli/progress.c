#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "core/support/clock.h"
#include "core/support/text.h"
#include "core/system/system.h"

#define REDRAW_SECONDS 0.1
// A log gets a line for each tenth of the work, but lines lie between these two times apart.
#define LEAST_LOG_SECONDS 5.0
#define MOST_LOG_SECONDS 30.0

static void draw_bar(const char *label, double fraction, const char *figures) {
    enum {
        WIDTH = 24
    };
    char bar[WIDTH + 1] = {0};
    for (int cell = 0; cell < WIDTH; cell++) {
        bar[cell] = cell < (int)(fraction * WIDTH) ? '#' : '-';
    }
    char line[1024];
    snprintf(line, sizeof line, "[%s] %s  %s", bar, figures, label);
    // A line that wraps could not be redrawn.
    int columns = system_terminal_columns(STDERR_FILENO);
    fprintf(stderr, "\r%.*s\033[K", (columns > 0 ? columns : 80) - 1, line);
}

static bool is_due(const struct progress *progress, double waited, int tenth) {
    if (progress->is_terminal) {
        return waited >= REDRAW_SECONDS;
    }
    return waited >= (tenth == progress->last_tenth ? MOST_LOG_SECONDS : LEAST_LOG_SECONDS);
}

static void update(void *user, uint64_t done, uint64_t total) {
    struct progress *progress = user;
    double now = clock_seconds();
    // A resumed task begins with some of its work done, which says nothing of its pace.
    if (progress->first_done == 0) {
        progress->first_done = done;
        progress->start = now;
    }
    double fraction = (double)done / (double)total;
    if (done <= progress->first_done ||
        !is_due(progress, now - progress->last_shown, (int)(10 * fraction))) {
        return;
    }
    progress->last_shown = now;
    progress->last_tenth = (int)(10 * fraction);

    double rate = (double)(done - progress->first_done) / (now - progress->start);
    long left = (long)((double)(total - done) / rate + 0.5);
    char sizes[64] = "";
    if (progress->counts_bytes && progress->status[0] == '\0') {
        snprintf(sizes, sizeof sizes, " of %s, %s/s", size_text(total).text,
                 size_text((uint64_t)rate).text);
    }
    char figures[256];
    snprintf(figures, sizeof figures, "%3.0f%%%s%s, %ld:%02ld left", 100 * fraction, sizes,
             progress->status, left / 60, left % 60);
    if (progress->is_terminal) {
        draw_bar(progress->label, fraction, figures);
    } else {
        fprintf(stderr, "%s: %s\n", progress->label, figures);
    }
}

static void describe(void *user, const char *status) {
    struct progress *progress = user;
    snprintf(progress->status, sizeof progress->status, ", %s", status);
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
    progress->counts_bytes = !starts_with(label, "Running");
    progress->last_shown = clock_seconds();
    return (struct meter){update, progress, describe};
}
