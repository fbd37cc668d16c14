#include "controller/render/shapes.h"

#include "controller/render/markup.h"

#include <math.h>
#include <stdlib.h>

enum {
    HATCHES = 3, // as many as the page defines
    GUIDE_LABEL_ROWS = 3,
};

// Paths relative to their centre.
static const char *const point_symbols[] = {
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-5l4.5 8h-9z",
    "m0-5l5 5l-5 5l-5-5z",
};
static const char cross_symbol[] = "m-4-4l8 8m0-8l-8 8";
static const char pointer_symbol[] = "m0 4l4-7h-8z";

static const struct {
    const char *css_class;
    const char *name;
    const char *symbol; // NULL for a band
} mark_styles[] = {
    [MARK_UNMEASURED] = {"unmeasured", "not measured", NULL},
    [MARK_OUTAGE] = {"outage", "outage", NULL},
    [MARK_CHECKPOINT] = {"checkpoint", "checkpoint", pointer_symbol},
    [MARK_LOST_AGENT] = {"lost", "agent lost", cross_symbol},
};

static void write_symbol(FILE *out, const char *css_class, const char *symbol, double x, double y)
{
    fprintf(out, "<path class=\"%s\" d=\"M%.1f %.1f%s\"/>", css_class, x, y, symbol);
}

static void write_mark(const struct plot *plot, const struct mark *mark, FILE *out)
{
    double left = scale_px(&plot->x, mark->from);
    double top = plot->y.high_px;
    fprintf(out, "<g class=\"%s\">", mark_styles[mark->kind].css_class);
    html_element(out, "title", NULL, "%s", mark->label);
    if (mark_styles[mark->kind].symbol != NULL) {
        fprintf(out, "<path class=\"stem\" d=\"M%.1f %.0fV%.0f\"/>", left, top, plot->y.low_px);
        write_symbol(out, "sign", mark_styles[mark->kind].symbol, left, top - 7);
    } else {
        double width = fmax(1.5, scale_px(&plot->x, mark->to) - left);
        fprintf(out, "<rect x=\"%.1f\" y=\"%.0f\" width=\"%.1f\" height=\"%.0f\"/>", left, top,
                width, plot->y.low_px - top);
        if (width >= 48) {
            fprintf(out, "<g transform=\"translate(%.1f %.0f)\">", left, top - 5);
            html_element(out, "text", NULL, "%s",
                         mark->kind == MARK_OUTAGE ? mark_styles[mark->kind].name : mark->label);
            fputs("</g>", out);
        }
    }
    fputs("</g>", out);
}

void shapes_write_marks(const struct plot *plot, FILE *out)
{
    // A mark that would land on top of the previous one of its kind adds nothing but bytes.
    double covered_px[MARK_GUIDE] = {0};
    for (size_t i = 0; i < plot->chart->mark_count; i++) {
        const struct mark *mark = &plot->chart->marks[i];
        if (mark->kind == MARK_GUIDE || mark->from > plot->x.high)
            continue;
        double right_px = scale_px(&plot->x, fmax(mark->from, mark->to));
        if (fabs(right_px - covered_px[mark->kind]) < (mark->kind == MARK_CHECKPOINT ? 6 : 2))
            continue;
        covered_px[mark->kind] = right_px;
        write_mark(plot, mark, out);
    }
}

static void write_guides(const struct plot *plot, FILE *out)
{
    const struct chart *chart = plot->chart;
    int row = 0;
    for (size_t i = 0; i < chart->mark_count; i++) {
        const struct mark *mark = &chart->marks[i];
        if (mark->kind != MARK_GUIDE || mark->from > plot->x.high)
            continue;
        double x = scale_px(&plot->x, mark->from);
        bool leftwards = x > plot->x.high_px - 110;
        fprintf(out, "<path class=\"guide\" d=\"M%.1f %.0fV%.0f\"/>", x, plot->y.high_px - 14,
                plot->y.low_px);
        fprintf(out, "<g transform=\"translate(%.1f %.0f)\">", x + (leftwards ? -5 : 5),
                plot->y.high_px - 5 + 15 * (row++ % GUIDE_LABEL_ROWS));
        html_element(out, "text", leftwards ? "note end" : "note", "%s", mark->label);
        fputs("</g>", out);
    }
    if (chart->level_name != NULL)
        fprintf(out, "<path class=\"guide\" d=\"M%.0f %.1fH%.0f\"/>", plot->x.low_px,
                scale_px(&plot->y, chart->level), plot->x.high_px);
}

static void write_vertex(const struct plot *plot, FILE *out, char command, double x, double y)
{
    fprintf(out, "%c%.1f %.1f", command, scale_px(&plot->x, x), scale_px(&plot->y, y));
}

static void write_line(const struct plot *plot, size_t series, FILE *out)
{
    fprintf(out, "<path class=\"line%s\" d=\"", plot->point_count > 200 ? " fine" : "");
    bool joined = false;
    for (size_t p = 0; p < plot->point_count; p++) {
        double value = plot->points[p].readings[series].value;
        if (isnan(value)) {
            joined = joined && plot->chart->kind == CHART_POINTS;
            continue;
        }
        write_vertex(plot, out, joined ? 'L' : 'M', plot->points[p].x, value);
        if (!joined)
            fputs("h.5", out); // so that a lone value shows as a dot
        joined = true;
    }
    fputs("\"/>", out);
}

static void write_band(const struct plot *plot, size_t series, FILE *out)
{
    fputs("<path class=\"band\" d=\"", out);
    char command = 'M';
    for (size_t i = 0; i < 2 * plot->point_count; i++) {
        bool returning = i >= plot->point_count;
        const struct plot_point *point =
            &plot->points[returning ? 2 * plot->point_count - 1 - i : i];
        const struct reading *reading = &point->readings[series];
        if (isnan(reading->value))
            continue;
        write_vertex(plot, out, command, point->x, returning ? reading->least : reading->greatest);
        command = 'L';
    }
    fputs("\"/>", out);
}

static void write_points(const struct plot *plot, size_t series, FILE *out)
{
    for (size_t p = 0; p < plot->point_count; p++) {
        double value = plot->points[p].readings[series].value;
        bool flagged = plot->chart->flagged != NULL && plot->chart->flagged[p];
        if (!isnan(value))
            write_symbol(out, flagged ? "point hollow" : "point",
                         point_symbols[series % ARRAY_LENGTH(point_symbols)],
                         scale_px(&plot->x, plot->points[p].x), scale_px(&plot->y, value));
    }
}

// The first series is plain; the others take turns with the hatches.
static void write_filled(FILE *out, const char *outline, size_t series)
{
    fprintf(out, "<path class=\"area\" d=\"%s\"/>", outline);
    if (series % (HATCHES + 1) > 0)
        fprintf(out, "<path fill=\"url(#hatch%zu)\" d=\"%s\"/>", series % (HATCHES + 1) - 1,
                outline);
}

// Reaches down to the axis; the lower layers are painted over it.
static void write_layer(const struct plot *plot, size_t series, FILE *out)
{
    struct text outline = {0};
    double x_px = scale_px(&plot->x, plot->points[0].x);
    text_add(&outline, "M%.1f %.0f", x_px, plot->y.low_px);
    for (size_t p = 0; p < plot->point_count; p++) {
        double top = 0;
        for (size_t below = 0; below <= series; below++)
            top += fmax(0, plot->points[p].readings[below].value);
        x_px = scale_px(&plot->x, plot->points[p].x);
        text_add(&outline, "L%.1f %.1f", x_px, scale_px(&plot->y, top));
    }
    text_add(&outline, "V%.0fz", plot->y.low_px);
    write_filled(out, outline.bytes, series);
    free(outline.bytes);
}

static void write_bars(const struct plot *plot, FILE *out)
{
    double step_px = (plot->x.high_px - plot->x.low_px) / (double)plot->point_count;
    double width_px = fmin(step_px > 4 ? step_px * 0.85 : step_px, 56);
    for (int flagged = 0; flagged <= 1; flagged++) {
        fprintf(out, "<path class=\"%s\" d=\"", flagged ? "flag" : "area");
        for (size_t p = 0; p < plot->point_count; p++) {
            if ((plot->chart->flagged != NULL && plot->chart->flagged[p]) != flagged)
                continue;
            double x_px = scale_px(&plot->x, plot->points[p].x);
            double y_px = scale_px(&plot->y, fmax(0, plot->points[p].readings[0].value));
            fprintf(out, "M%.2f %.0fV%.1fh%.2fV%.0fz", x_px - width_px / 2, plot->y.low_px, y_px,
                    width_px, plot->y.low_px);
            if (flagged)
                fprintf(out, "M%.1f %.1f%s", x_px, y_px - 8, pointer_symbol);
        }
        fputs("\"/>", out);
    }
}

void shapes_write_data(const struct plot *plot, FILE *out)
{
    enum chart_kind kind = plot->chart->kind;
    for (size_t series = plot->series_count; series-- > 0;) {
        fprintf(out, "<g class=\"s%zu\">", series);
        if (plot->has_bands)
            write_band(plot, series, out);
        if (kind == CHART_STACKED)
            write_layer(plot, series, out);
        else if (kind == CHART_BARS)
            write_bars(plot, out);
        else
            write_line(plot, series, out);
        if (kind == CHART_POINTS)
            write_points(plot, series, out);
        fputs("</g>\n", out);
    }
    write_guides(plot, out);
}

static void begin_key(FILE *out, const char *css_class)
{
    fprintf(out, "<li class=\"%s\"><svg viewBox=\"0 0 28 12\" aria-hidden=\"true\">", css_class);
}

static void end_key(FILE *out, const char *name)
{
    fputs("</svg>", out);
    html_text(out, name);
    fputs("</li>", out);
}

static void write_series_key(const struct plot *plot, size_t series, FILE *out)
{
    enum chart_kind kind = plot->chart->kind;
    char css_class[32];
    snprintf(css_class, sizeof css_class, "series s%zu", series);
    begin_key(out, css_class);
    if (kind == CHART_STACKED || kind == CHART_BARS)
        write_filled(out, "M6 0h22v12H6z", series);
    else
        fputs("<path class=\"line\" d=\"M1 6H27\"/>", out);
    if (kind == CHART_POINTS)
        write_symbol(out, "point", point_symbols[series % ARRAY_LENGTH(point_symbols)], 14, 6);
    end_key(out, plot->chart->series[series].name);
}

static void write_mark_keys(const struct chart *chart, FILE *out)
{
    bool shown[MARK_GUIDE + 1] = {[MARK_GUIDE] = true};
    for (size_t i = 0; i < chart->mark_count; i++) {
        enum mark_kind kind = chart->marks[i].kind;
        if (shown[kind])
            continue;
        shown[kind] = true;
        begin_key(out, mark_styles[kind].css_class);
        if (mark_styles[kind].symbol != NULL)
            write_symbol(out, "sign", mark_styles[kind].symbol, 22, 6);
        else
            fputs("<rect x=\"6\" width=\"22\" height=\"12\"/>", out);
        end_key(out, mark_styles[kind].name);
    }
}

static bool any_flagged(const struct chart *chart)
{
    for (size_t i = 0; chart->flagged != NULL && i < chart->count; i++)
        if (chart->flagged[i])
            return true;
    return false;
}

void shapes_write_legend(const struct plot *plot, FILE *out)
{
    const struct chart *chart = plot->chart;
    fputs("<ul class=\"legend\">", out);
    for (size_t series = 0; series < plot->series_count; series++)
        write_series_key(plot, series, out);
    if (any_flagged(chart)) {
        begin_key(out, "s0");
        if (chart->kind == CHART_BARS)
            write_symbol(out, "flag", pointer_symbol, 22, 6);
        else
            write_symbol(out, "point hollow", point_symbols[0], 22, 6);
        end_key(out, chart->flag_name);
    }
    if (chart->level_name != NULL) {
        begin_key(out, "level");
        fputs("<path class=\"guide\" d=\"M1 6H27\"/>", out);
        end_key(out, chart->level_name);
    }
    if (!chart->half_width)
        write_mark_keys(chart, out);
    fputs("</ul>", out);
}
