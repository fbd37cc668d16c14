// The thread that shows a view, full screen or as plain lines. Only it writes to standard error
// while it runs, log lines included, so a slow, blocked or closed terminal holds up nothing else.
// One thread calls these functions.
#pragma once

#include "common/base/text.h"
#include "controller/live/canvas.h"
#include "controller/live/settings.h"

#include <time.h>

// What a display shows. The display's thread calls `draw` and `describe` while it holds the
// display's lock, so they must not log.
struct display_source {
    // Draws the full screen. The rows that it leaves empty are filled with the latest log lines.
    void (*draw)(const void *state, struct canvas *canvas);
    // Writes one line of progress into `line`, without a newline. Nothing is printed if it stays
    // empty.
    void (*describe)(const void *state, struct text *line);
    const void *state;
    // The source prints its own progress lines with display_add_line. `describe` is then called
    // only when such a line is overdue.
    bool brings_lines;
};

struct display;

struct display *display_new(const struct view_settings *settings, struct display_source source);
// Begins to show the source; later calls do nothing.
void display_start(struct display *display);

// Hold the lock while changing the source's state, and do not log meanwhile.
void display_lock(struct display *display);
void display_unlock(struct display *display);
// Restarts the timer for progress lines, so that the next is due a whole period from now. The
// caller must hold the display's lock.
void display_begin_period(struct display *display);
// Prints a line of progress, unless the full screen is shown. Hold the lock.
void display_add_line(struct display *display, const char *line);

// Restores the terminal and prints the log lines that the full screen showed. If standard error
// is blocked, this gives up after a while, unless standard output is a terminal: results must not
// reach it before the full screen is left, and they would have to wait just as long.
void display_free(struct display *display);

// The latest lines of a view's log. Memory stays flat however many come. Starts as {0}.
enum {
    KEPT_EVENTS = 2048 // enough for one line about each agent, and more
};

struct events {
    uint64_t count;
    uint64_t printed;
    struct event {
        time_t unix_s;
        char *text;
    } latest[KEPT_EVENTS];
};

void events_add(struct events *events, const char *text);
// Appends to `out` the log lines that no earlier call has appended.
void events_print_new(struct events *events, struct text *out);
// Fills the rest of the canvas with a heading and the latest log lines.
void events_draw(const struct events *events, struct canvas *canvas);
void events_fini(struct events *events);
