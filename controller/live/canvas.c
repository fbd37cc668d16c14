#include "controller/live/canvas.h"

#include "common/base/clock.h"
#include "common/base/memory.h"

#include <curses.h>
#include <langinfo.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum {
    MAX_TEXT_BYTES = 1024,
    EIGHTHS = 8,
    LOWER_EIGHTH_BLOCK = 0x2581,
};

static const struct {
    short colour; // -1 is the terminal's default colour
    attr_t attributes;
} styles[] = {
    [STYLE_PLAIN] = {-1, A_NORMAL},
    [STYLE_STRONG] = {-1, A_BOLD},
    [STYLE_FAINT] = {-1, A_DIM},
    [STYLE_HEADING] = {-1, A_REVERSE},
    [STYLE_ACCENT] = {COLOR_CYAN, A_NORMAL},
    [STYLE_WARNING] = {COLOR_YELLOW, A_BOLD},
    [STYLE_ALARM] = {COLOR_RED, A_BOLD},
};

bool canvas_prepare_colours(void)
{
    const char *no_color = getenv("NO_COLOR");
    if ((no_color && *no_color) || !has_colors() || start_color() == ERR)
        return false;
    short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
    for (int style = STYLE_ACCENT; style <= STYLE_ALARM; style++)
        init_pair((short)style, styles[style].colour, background);
    return true;
}

struct canvas canvas_begin(bool colour)
{
    erase();
    return (struct canvas){
        .rows = LINES,
        .columns = COLS,
        .colour = colour,
        .unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
    };
}

static void put(struct canvas *canvas, enum style style, wchar_t character)
{
    int width = wcwidth(character);
    if (canvas->row < canvas->rows && canvas->column + width <= canvas->columns) {
        short pair = (short)(canvas->colour && styles[style].colour >= 0 ? style : 0);
        cchar_t cell;
        setcchar(&cell, (wchar_t[]){character, 0}, styles[style].attributes, pair, NULL);
        mvadd_wch(canvas->row, canvas->column, &cell);
    }
    canvas->column += width;
}

// Converts the text to wide characters, and returns their number. Invalid bytes and characters
// without a width become '?', so each takes at least one column.
static size_t decode(const char *text, wchar_t characters[MAX_TEXT_BYTES])
{
    size_t count = 0;
    for (size_t left = strnlen(text, MAX_TEXT_BYTES); left > 0; count++) {
        size_t bytes = mbrtowc(&characters[count], text, left, &(mbstate_t){0});
        bool valid = bytes <= left;
        if (!valid || wcwidth(characters[count]) < 1)
            characters[count] = L'?';
        text += valid ? bytes : 1;
        left -= valid ? bytes : 1;
    }
    return count;
}

void canvas_print(struct canvas *canvas, enum style style, const char *format, ...)
{
    char text[MAX_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    wchar_t characters[MAX_TEXT_BYTES];
    size_t count = decode(text, characters);
    for (size_t i = 0; i < count; i++)
        put(canvas, style, characters[i]);
}

static void pad(struct canvas *canvas, enum style style, int end_column)
{
    while (canvas->column < end_column)
        put(canvas, style, L' ');
}

void canvas_name(struct canvas *canvas, enum style style, int width, const char *name)
{
    wchar_t characters[MAX_TEXT_BYTES];
    size_t count = decode(name, characters);
    int middle_column = canvas->column + width / 2;
    int end_column = canvas->column + width;
    size_t next = 0;
    if (wcswidth(characters, count) > width) {
        for (; next < count && canvas->column + wcwidth(characters[next]) < middle_column; next++)
            put(canvas, style, characters[next]);
        put(canvas, style, canvas->unicode ? L'…' : L'~');
        while (next < count &&
               canvas->column + wcswidth(characters + next, count - next) > end_column)
            next++;
    }
    for (; next < count; next++)
        put(canvas, style, characters[next]);
    pad(canvas, style, end_column);
}

void canvas_finish_row(struct canvas *canvas, enum style style)
{
    pad(canvas, style, canvas->columns);
    canvas->row++;
    canvas->column = 0;
}

static void draw_bar(struct canvas *canvas, int width, double share)
{
    for (int i = 0; i < width; i++) {
        if (i + 0.5 < share * width)
            put(canvas, STYLE_ACCENT, canvas->unicode ? L'━' : L'#');
        else
            put(canvas, STYLE_FAINT, canvas->unicode ? L'─' : L'-');
    }
}

void canvas_chart_column(struct canvas *canvas, enum style style, int height, double share)
{
    // Rounded up, so that only a true zero leaves a gap.
    int eighths = (int)ceil(share * height * EIGHTHS);
    for (int level = 0; level < height && eighths > 0; level++, eighths -= EIGHTHS) {
        struct canvas pen = *canvas;
        pen.row += height - 1 - level;
        int filled = eighths < EIGHTHS ? eighths : EIGHTHS;
        put(&pen, style,
            canvas->unicode ? LOWER_EIGHTH_BLOCK + filled - 1 : L"___.::##"[filled - 1]);
    }
    canvas->column++;
}

enum {
    PHASE_COLUMNS = 11,
    NOTE_COLUMNS = 18,
    MIN_NAME_COLUMNS = 8,
    MIN_EVENT_ROWS = 4, // the fewest rows to keep for log lines, including their heading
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
        draw_bar(canvas, canvas->columns - canvas->column - NOTE_COLUMNS, share);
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
