// A chart as an inline SVG figure, with axes, a legend and values on hover.
#include "controller/render/blocks.h"
#include "controller/render/plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    HATCHES = 3, // the number of hatch patterns that write_patterns in html.c defines
    GUIDE_LABEL_ROWS = 3,
    FARTHEST_PX = 1000000,
};

// The SVG paths of the symbols for points, each relative to the symbol's centre.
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
    const char *symbol; // NULL if the mark is drawn as a shaded band instead of a symbol
} mark_styles[] = {
    [MARK_UNMEASURED] = {"unmeasured", "not measured", NULL},
    [MARK_OUTAGE] = {"outage", "outage", NULL},
    [MARK_STALL] = {"stall", "stall", NULL},
    [MARK_EVENT] = {"event", "event", NULL},
    [MARK_CUT] = {"outage", "host cut off", NULL},
    [MARK_LINK_DOWN] = {"stall", "link down", NULL},
    [MARK_CHECKPOINT] = {"checkpoint", "checkpoint", pointer_symbol},
    [MARK_LOST_AGENT] = {"lost", "agent lost", cross_symbol},
    [MARK_UNSOUND] = {"lost", "unsound", cross_symbol},
    [MARK_CHANGED_SETTINGS] = {"checkpoint", "settings changed", pointer_symbol},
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
    html_element(out, "title", NULL, mark->label);
    if (mark_styles[mark->kind].symbol != NULL) {
        fprintf(out, "<path class=\"stem\" d=\"M%.1f %.0fV%.0f\"/>", left, top, plot->y.low_px);
        // There can be many checkpoints, so their symbols go inside the plot, below the labels of
        // shaded bands such as outages.
        write_symbol(out, "sign", mark_styles[mark->kind].symbol, left,
                     mark->kind == MARK_CHECKPOINT ? top + 3 : top - 7);
    } else {
        double width = fmax(1.5, scale_px(&plot->x, mark->to) - left);
        fprintf(out, "<rect x=\"%.1f\" y=\"%.0f\" width=\"%.1f\" height=\"%.0f\"/>", left, top,
                width, plot->y.low_px - top);
        // An event's name goes inside the plot. A stall often begins at the same time, and its
        // label takes the place above the plot.
        bool is_event = mark->kind == MARK_EVENT;
        if (width >= 48 || (is_event && left < plot->x.high_px - 48)) {
            fprintf(out, "<g transform=\"translate(%.1f %.0f)\">", left + (is_event ? 4 : 0),
                    top + (is_event ? 12 : -5));
            html_element(out, "text", is_event ? "note" : NULL,
                         mark->kind == MARK_UNMEASURED || is_event ? mark->label
                                                                   : mark_styles[mark->kind].name);
            fputs("</g>", out);
        }
    }
    fputs("</g>", out);
}

static void write_marks(const struct plot *plot, FILE *out)
{
    // A mark that would land on top of the previous one of its kind adds nothing but bytes.
    double covered_px[MARK_GUIDE] = {0};
    for (size_t i = 0; i < plot->chart->mark_count; i++) {
        const struct mark *mark = &plot->chart->marks[i];
        if (mark->kind == MARK_GUIDE || mark->from > plot->x.high)
            continue;
        double right_px = scale_px(&plot->x, fmax(mark->from, mark->to));
        if (fabs(right_px - covered_px[mark->kind]) < 2)
            continue;
        covered_px[mark->kind] = right_px;
        write_mark(plot, mark, out);
    }
}

static void write_guides(const struct plot *plot, FILE *out)
{
    const struct chart *chart = plot->chart;
    int row = 0, first_row = 0;
    for (size_t i = 0; i < chart->mark_count; i++)
        if (chart->marks[i].kind == MARK_STALL)
            // Start one row lower, because the labels of the stalls take the top row.
            first_row = 1;
    for (size_t i = 0; i < chart->mark_count; i++) {
        const struct mark *mark = &chart->marks[i];
        if (mark->kind != MARK_GUIDE || mark->from > plot->x.high)
            continue;
        double x = scale_px(&plot->x, mark->from);
        bool leftwards = x > plot->x.high_px - 110;
        fprintf(out, "<path class=\"guide\" d=\"M%.1f %.0fV%.0f\"/>", x, plot->y.high_px - 14,
                plot->y.low_px);
        fprintf(out, "<g transform=\"translate(%.1f %.0f)\">", x + (leftwards ? -5 : 5),
                plot->y.high_px - 5 + 15 * (first_row + row++ % GUIDE_LABEL_ROWS));
        html_element(out, "text", leftwards ? "note end" : "note", mark->label);
        fputs("</g>", out);
    }
    if (chart->level_name != NULL)
        fprintf(out, "<path class=\"guide\" d=\"M%.0f %.1fH%.0f\"/>", plot->x.low_px,
                scale_px(&plot->y, chart->level), plot->x.high_px);
}

// Formats a coordinate to a tenth of a pixel. A page has thousands of these, and printf is slow
// with floating point.
static struct short_text px_text(double px)
{
    struct short_text digits = {""};
    unsigned long tenths = (unsigned long)lrint(fmin(fabs(px), FARTHEST_PX) * 10);
    size_t end = (px < 0) + strlen("0.0");
    for (unsigned long rest = tenths / 100; rest > 0; rest /= 10)
        end++;
    digits.text[0] = '-'; // for a number that is not negative, a digit overwrites this
    for (size_t place = 0; tenths > 0 || place < 2; place++, tenths /= 10) {
        if (place == 1)
            digits.text[--end] = '.';
        digits.text[--end] = (char)('0' + tenths % 10);
    }
    return digits;
}

static void write_vertex(const struct plot *plot, FILE *out, char command, double x, double y)
{
    fprintf(out, "%c%s %s", command, px_text(scale_px(&plot->x, x)).text,
            px_text(scale_px(&plot->y, y)).text);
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
            fputs("h.5", out); // a short stroke, so that a value without neighbours shows as a dot
        joined = true;
    }
    fputs("\"/>", out);
}

// Finds the next unbroken run of points that have values. It moves `first` to the start of that
// run, and returns the index after its end.
static size_t next_unbroken(const struct plot *plot, size_t series, size_t *first)
{
    while (*first < plot->point_count && isnan(plot->points[*first].readings[series].value))
        ++*first;
    size_t end = *first;
    while (end < plot->point_count && !isnan(plot->points[end].readings[series].value))
        end++;
    return end;
}

static void write_band(const struct plot *plot, size_t series, FILE *out)
{
    const struct plot_point *points = plot->points;
    fputs("<path class=\"band\" d=\"", out);
    for (size_t first = 0, end; (end = next_unbroken(plot, series, &first)) > first; first = end) {
        for (size_t p = first; p < end; p++)
            write_vertex(plot, out, p == first ? 'M' : 'L', points[p].x,
                         points[p].readings[series].greatest);
        for (size_t p = end; p-- > first;)
            write_vertex(plot, out, 'L', points[p].x, points[p].readings[series].least);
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

// Without fills of its own, a chart's first series is plain and the others take turns with the
// hatches.
static struct fill fill_of_series(const struct chart *chart, size_t series)
{
    return chart->fills ? chart->fills[series]
                        : (struct fill){(unsigned)series, series % (HATCHES + 1)};
}

static struct short_text series_class(const struct chart *chart, size_t series)
{
    struct fill fill = fill_of_series(chart, series);
    struct short_text css_class;
    snprintf(css_class.text, sizeof css_class.text, "s%u%s", fill.colour,
             (const char *[]){"", " light", " dark"}[fill.pattern / (HATCHES + 1)]);
    return css_class;
}

static void write_filled(const struct chart *chart, size_t series, const char *outline, FILE *out)
{
    unsigned hatch = fill_of_series(chart, series).pattern % (HATCHES + 1);
    fprintf(out, "<path class=\"area\" d=\"%s\"/>", outline);
    if (hatch > 0)
        fprintf(out, "<path fill=\"url(#hatch%u)\" d=\"%s\"/>", hatch - 1, outline);
}

// Each layer of a stack is filled down to the axis, and the lower layers are then painted over it.
static void write_layer(const struct plot *plot, size_t series, FILE *out)
{
    struct text outline = {0};
    for (size_t first = 0, end; (end = next_unbroken(plot, series, &first)) > first; first = end) {
        text_add(&outline, "M%.1f %.0f", scale_px(&plot->x, plot->points[first].x), plot->y.low_px);
        for (size_t p = first; p < end; p++) {
            double top = 0;
            for (size_t below = 0; below <= series; below++)
                top += fmax(0, plot->points[p].readings[below].value);
            text_add(&outline, "L%s %s", px_text(scale_px(&plot->x, plot->points[p].x)).text,
                     px_text(scale_px(&plot->y, top)).text);
        }
        // A value without neighbours would have no width, so it is drawn 2 pixels wide.
        text_add(&outline, "%sV%.0fz", end - first == 1 ? "h2" : "", plot->y.low_px);
    }
    if (outline.length > 0)
        write_filled(plot->chart, series, outline.bytes, out);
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

static void write_data(const struct plot *plot, FILE *out)
{
    enum chart_kind kind = plot->chart->kind;
    for (size_t series = plot->series_count; series-- > 0;) {
        fprintf(out, "<g class=\"%s\">", series_class(plot->chart, series).text);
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
    char css_class[sizeof "series " + sizeof(struct short_text)];
    snprintf(css_class, sizeof css_class, "series %s", series_class(plot->chart, series).text);
    begin_key(out, css_class);
    if (kind == CHART_STACKED || kind == CHART_BARS)
        write_filled(plot->chart, series, "M6 0h22v12H6z", out);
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

static void write_legend(const struct plot *plot, FILE *out)
{
    const struct chart *chart = plot->chart;
    fputs("<ul class=\"legend\">", out);
    for (size_t series = 0; series < plot->series_count; series++)
        write_series_key(plot, series, out);
    if (chart->flagged != NULL && memchr(chart->flagged, true, chart->count)) {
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

static void write_axes(const struct plot *plot, FILE *out)
{
    const struct scale *x = &plot->x;
    const struct scale *y = &plot->y;
    for (size_t i = 0; i < y->tick_count; i++) {
        double px = scale_px(y, y->ticks[i]);
        fprintf(out, "<path class=\"grid\" d=\"M%ld %sH%ld\"/>", lrint(x->low_px), px_text(px).text,
                lrint(x->high_px));
        fprintf(out, "<text class=\"end\" x=\"%ld\" y=\"%s\">%s</text>", lrint(x->low_px - 7),
                px_text(px + 4).text, unit_tick_text(y->axis.unit, y->ticks[i]).text);
    }
    for (size_t i = 0; i < x->tick_count; i++) {
        double px = scale_px(x, x->ticks[i]);
        fprintf(out, "<path class=\"axis\" d=\"M%s %ldv4\"/>", px_text(px).text, lrint(y->low_px));
        fprintf(out, "<text class=\"middle\" x=\"%s\" y=\"%ld\">%s</text>", px_text(px).text,
                lrint(y->low_px + 18), unit_tick_text(x->axis.unit, x->ticks[i]).text);
    }
    fprintf(out, "<path class=\"axis\" d=\"M%.0f %.0fH%.0f\"/>", x->low_px, y->low_px, x->high_px);
    fprintf(out, "<g transform=\"translate(%.0f %d)\">", (x->low_px + x->high_px) / 2,
            plot->height_px - 5);
    html_element(out, "text", "middle title", x->axis.title);
    fprintf(out, "</g><g transform=\"translate(12 %.0f) rotate(-90)\">",
            (y->low_px + y->high_px) / 2);
    char *title = text_format("%s%s", y->axis.title, y->axis.logarithmic ? " (log scale)" : "");
    html_element(out, "text", "middle title", title);
    free(title);
    fputs("</g>\n", out);
}

static void write_point_name(const struct plot *plot, const struct plot_point *point, FILE *out)
{
    const struct chart *chart = plot->chart;
    enum unit unit = chart->x.unit;
    if (chart->labels != NULL && point->first == point->last)
        html_text(out, chart->labels[point->first]);
    else if (chart->xs == NULL)
        fprintf(out, "%s to %s", unit_text(unit, (double)point->first).text,
                unit_text(unit, (double)point->last + 1).text);
    else if (point->first < point->last)
        fprintf(out, "%s to %s", unit_text(unit, chart->xs[point->first]).text,
                unit_text(unit, chart->xs[point->last]).text);
    else
        fputs(unit_text(unit, point->x).text, out);
}

// For hover.js: a line for each point, with its pixel, its name and a value for each series.
static void write_hover_values(const struct plot *plot, FILE *out)
{
    enum unit unit = plot->chart->y.unit;
    for (size_t p = 0; p < plot->point_count; p++) {
        const struct plot_point *point = &plot->points[p];
        fprintf(out, "%s%s\t", p > 0 ? "\n" : "", px_text(scale_px(&plot->x, point->x)).text);
        write_point_name(plot, point, out);
        for (size_t s = 0; s < plot->series_count; s++) {
            const struct reading *reading = &point->readings[s];
            fputc('\t', out);
            if (isnan(reading->value))
                continue;
            fputs(unit_text(unit, reading->value).text, out);
            if (plot->has_bands && reading->least < reading->greatest)
                fprintf(out, " (%s to %s)", unit_text(unit, reading->least).text,
                        unit_text(unit, reading->greatest).text);
        }
    }
}

static void write_picture(const struct plot *plot, FILE *out)
{
    fprintf(out,
            "<svg class=\"chart\" viewBox=\"0 0 %d %d\" role=\"img\" "
            "tabindex=\"0\" aria-label=\"",
            plot->width_px, plot->height_px);
    html_text(out, plot->chart->title);
    fputs("\" data-values=\"", out);
    write_hover_values(plot, out);
    fputs("\">", out);
    write_marks(plot, out);
    write_axes(plot, out);
    write_data(plot, out);
    fprintf(out, "<path class=\"cursor\" d=\"M0 %.0fV%.0f\"/></svg>", plot->y.high_px,
            plot->y.low_px);
}

static void write_caption(const struct plot *plot, FILE *out)
{
    const struct chart *chart = plot->chart;
    if (chart->caption == NULL && plot->values_per_point == 1)
        return;
    fputs("<p class=\"caption\">", out);
    if (chart->caption != NULL)
        html_text(out, chart->caption);
    if (plot->values_per_point > 1 && plot->values_per_point == chart->least_per_point &&
        chart->reduction == REDUCE_WORST)
        fprintf(out, " Each point covers %zu seconds.", plot->values_per_point);
    else if (plot->values_per_point > 1)
        fprintf(out, " Each point is the %s of %zu %s%s.",
                chart->reduction == REDUCE_WORST ? "highest" : "mean", plot->values_per_point,
                chart->xs == NULL ? "seconds" : "samples",
                plot->has_bands ? "; the band spans the lowest to the highest" : "");
    fputs("</p>", out);
}

static void write_view(const struct plot *plot, const char *css_class, FILE *out)
{
    fprintf(out, "<div class=\"%s\">", css_class);
    write_picture(plot, out);
    write_caption(plot, out);
    fputs("</div>", out);
}

// Writes the chart twice, wide and narrow, and the style sheet shows the one that fits. A wide
// picture scaled down to a phone could not be read.
void svg_write_chart(const struct chart *chart, FILE *out)
{
    struct arena arena = {0};
    struct plot plot = plot_make(chart, chart->half_width ? PLOT_HALF : PLOT_FULL, &arena);
    fprintf(out, "<figure class=\"%s\">", chart->half_width ? "half" : "full");
    html_element(out, "figcaption", NULL, chart->title);
    if (plot.has_values) {
        write_legend(&plot, out);
        write_view(&plot, "wide", out);
        struct plot narrow = plot_make(chart, PLOT_PHONE, &arena);
        write_view(&narrow, "narrow", out);
    } else {
        html_element(out, "p", "caption",
                     chart->empty_note != NULL ? chart->empty_note : "Nothing was recorded.");
    }
    fputs("</figure>\n", out);
    arena_clear(&arena);
}
