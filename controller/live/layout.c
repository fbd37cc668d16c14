#include "controller/live/layout.h"

#include "common/base/clock.h"
#include "common/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    PHASE_COLUMNS = 11,
    NOTE_COLUMNS = 18,
    MIN_NAME_COLUMNS = 8,
    MIN_EVENT_ROWS = 4, // with their heading
    MIN_AGENT_ROWS = 2,
};

struct short_text layout_whole_seconds(int64_t ns)
{
    return text_duration(ns > 0 ? (ns + NS_PER_S - 1) / NS_PER_S * NS_PER_S : NS_PER_S);
}

void layout_phase(struct canvas *canvas, const char *phase, double share, const char *note)
{
    canvas_print(canvas, STYLE_STRONG, "%-*s ", PHASE_COLUMNS - 1, phase);
    if (share < 0) {
        canvas_print(canvas, STYLE_PLAIN, "%s", note);
    } else {
        canvas_bar(canvas, canvas->columns - canvas->column - NOTE_COLUMNS, share);
        canvas_print(canvas, STYLE_PLAIN, "%*s", NOTE_COLUMNS, note);
    }
    canvas_finish_row(canvas, STYLE_PLAIN);
}

int layout_name_width(const struct canvas *canvas, size_t longest_name, int other_columns)
{
    int width = canvas->columns - other_columns;
    if (width > 0 && longest_name < (size_t)width)
        width = (int)longest_name;
    return width > MIN_NAME_COLUMNS ? width : MIN_NAME_COLUMNS;
}

struct rank {
    double trouble;
    size_t agent;
};

static int worst_first(const void *left, const void *right)
{
    const struct rank *a = left;
    const struct rank *b = right;
    if (a->trouble != b->trouble)
        return a->trouble > b->trouble ? -1 : 1;
    return a->agent < b->agent ? -1 : 1;
}

void layout_agents(struct canvas *canvas, const struct agent_table *table)
{
    int event_rows = canvas->rows / 6 > MIN_EVENT_ROWS ? canvas->rows / 6 : MIN_EVENT_ROWS;
    int free_rows = canvas->rows - canvas->row - event_rows;
    size_t room = free_rows > MIN_AGENT_ROWS ? (size_t)free_rows : MIN_AGENT_ROWS;
    size_t shown = table->count <= room ? table->count : room - 1;

    struct rank *ranks = memory_new(table->count + 1, sizeof *ranks);
    for (size_t agent = 0; agent < table->count; agent++)
        ranks[agent] = (struct rank){table->trouble(table->agents, agent), agent};
    qsort(ranks, table->count, sizeof *ranks, worst_first);
    for (size_t i = 0; i < shown; i++) {
        table->draw_row(table->agents, ranks[i].agent, table->name_width, canvas);
        canvas_finish_row(canvas, STYLE_PLAIN);
    }
    free(ranks);

    if (shown < table->count)
        canvas_print(canvas, STYLE_FAINT, "and %s more, none worse than these",
                     text_count(table->count - shown).text);
    if (shown < room)
        canvas_finish_row(canvas, STYLE_PLAIN);
}
