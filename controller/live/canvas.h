// Draws the live view's screen in memory, so nothing here waits for the terminal. Whatever falls
// outside the screen is cut off. Only the display's thread may call these functions, and only while
// it shows the full screen.
#pragma once

#include "common/base/text.h"

#include <stdbool.h>
#include <stddef.h>

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_HEADING,
    STYLE_ACCENT,
    STYLE_WARNING,
    STYLE_ALARM,
};

// A pen that moves from left to right and from top to bottom.
struct canvas {
    int rows;
    int columns;
    int row;
    int column;
    bool colour;
    bool unicode;
};

// Sets up the colours. Call it once after starting ncurses. Returns whether colours are in use.
bool canvas_prepare_colours(void);
struct canvas canvas_begin(bool colour);

// Characters that the terminal would not simply print become '?'.
void canvas_print(struct canvas *canvas, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Prints a name in exactly `width` columns. A short name is padded. A long one is cut in the
// middle, since the names of a fleet's machines tend to differ at their ends.
void canvas_name(struct canvas *canvas, enum style style, int width, const char *name);
// Fills the rest of the row in `style`.
void canvas_finish_row(struct canvas *canvas, enum style style);
// Draws one bar of a chart, in the `height` rows from the pen downwards, and moves the pen one
// column to the right. The bar fills `share` (0 to 1) of those rows from the bottom.
void canvas_chart_column(struct canvas *canvas, enum style style, int height, double share);

// The layout_ functions draw the parts that the screens of a run and of a load have in common. This
// one formats a duration, rounded up to a whole second, as in "45s" or "1h30m".
struct short_text layout_whole_seconds(int64_t ns);

// A row with the phase's name, a bar and `note`, such as the time left. A negative share leaves
// out the bar.
void layout_phase(struct canvas *canvas, const char *phase, double share, const char *note);

// The width of the column of agents' names, beside other columns that need `other_columns`.
int layout_name_width(const struct canvas *canvas, size_t longest_name, int other_columns);

struct agent_table {
    const void *agents;
    size_t count;
    double (*trouble)(const void *agents, size_t agent); // ranks an agent; a larger value is worse
    void (*draw_row)(const void *agents, size_t agent, int name_width, struct canvas *canvas);
    int name_width;
};

// Draws a row for each agent, the worst first. It draws only as many as leave room for a few log
// lines below.
void layout_agents(struct canvas *canvas, const struct agent_table *table);
