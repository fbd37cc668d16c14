// Drawing on the live view's screen, in memory: nothing here waits for the terminal. Whatever
// falls outside the screen is cut off. Display thread only, while the terminal is entered.
#pragma once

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

// Once for each screen. Returns whether colours are in use.
bool canvas_prepare_colours(void);
struct canvas canvas_begin(bool colour);

// Characters that the terminal would not simply print become '?'.
void canvas_print(struct canvas *canvas, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Exactly `width` columns: padded, or shortened in the middle, since the names of a fleet's
// machines tend to differ at their ends.
void canvas_name(struct canvas *canvas, enum style style, int width, const char *name);
// Fills the rest of the row in `style`.
void canvas_finish_row(struct canvas *canvas, enum style style);
void canvas_bar(struct canvas *canvas, int width, double share);
// One column of a chart, `height` rows downwards from the pen, which then moves right.
void canvas_chart_column(struct canvas *canvas, enum style style, int height, double share);
