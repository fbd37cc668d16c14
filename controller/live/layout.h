// The parts that the screens of a run and of a load have in common.
#pragma once

#include "common/base/text.h"
#include "controller/live/canvas.h"

// Rounded up to a whole second: 45s, 1h30m.
struct short_text layout_whole_seconds(int64_t ns);

// A row with the phase's name, a bar and `note`, such as the time left. A negative share leaves
// out the bar.
void layout_phase(struct canvas *canvas, const char *phase, double share, const char *note);

// The width of the column of agents' names, beside other columns that need `other_columns`.
int layout_name_width(const struct canvas *canvas, size_t longest_name, int other_columns);

struct agent_table {
    const void *agents;
    size_t count;
    double (*trouble)(const void *agents, size_t agent); // larger is worse
    void (*draw_row)(const void *agents, size_t agent, int name_width, struct canvas *canvas);
    int name_width;
};

// Draws as many rows as leave room for some events, the worst first.
void layout_agents(struct canvas *canvas, const struct agent_table *table);
