// The latest lines of a view's log. Memory stays flat however many come. Starts as {0}.
#pragma once

#include "common/base/text.h"
#include "controller/live/canvas.h"

#include <time.h>

enum {
    KEPT_EVENTS = 2048 // enough for one about each agent, and more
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
// Adds the lines that no earlier call added.
void events_print_new(struct events *events, struct text *out);
// Fills the rest of the canvas with a heading and the latest events.
void events_draw(const struct events *events, struct canvas *canvas);
void events_fini(struct events *events);
