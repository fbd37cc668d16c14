#include "controller/render/blocks.h"

#include <math.h>

enum {
    WIDE_PX = 490,
    NARROW_PX = 362,
    MARGIN_PX = 28,
    ROW_PX = 48,
    AXIS_PX = 42,
    TICK_SPACING_PX = 100,
};

static struct scale fit_axis(const struct strip_chart *chart, int width_px)
{
    double low = chart->marks_zero ? 0 : NAN, high = low;
    for (const struct strip *strip = chart->strips; strip < chart->strips + chart->count; strip++) {
        for (size_t i = 0; i < strip->count; i++) {
            low = fmin(low, strip->values[i]);
            high = fmax(high, strip->values[i]);
        }
        if (strip->has_interval) {
            low = fmin(low, strip->low);
            high = fmax(high, strip->high);
        }
    }
    // Widen a very narrow range. Tick labels have only three or four digits, and would look equal.
    double padding = fmax(0, 0.05 * high - (high - low)) / 2;
    struct scale scale =
        scale_fit(chart->axis, low - padding, high + padding,
                  width_px / TICK_SPACING_PX + (chart->marks_zero ? 2 : 0), !chart->marks_zero);
    scale.low_px = MARGIN_PX;
    scale.high_px = width_px - MARGIN_PX;
    return scale;
}

static void write_strip(const struct strip *strip, size_t row, const struct scale *scale, FILE *out)
{
    fprintf(out,
            "<g class=\"s%zu\" transform=\"translate(0 %zu)\"><g transform=\"translate(%d 13)\">",
            row % MAX_SERIES, row * ROW_PX, MARGIN_PX);
    html_element(out, "text", "note", strip->name);
    fputs("</g>", out);
    if (strip->has_interval)
        fprintf(out, "<path class=\"interval\" d=\"M%.1f 25v10m0-5H%.1fm0-5v10\"/>",
                scale_px(scale, strip->low), scale_px(scale, strip->high));
    for (size_t i = 0; i < strip->count; i++) {
        if (isnan(strip->values[i]))
            continue;
        // Each point lies a little lower than the previous one, so that equal values can be told
        // apart.
        double y_px = strip->count > 1 ? 23 + 14 * (double)i / (double)(strip->count - 1) : 30;
        fprintf(out, "<circle class=\"point%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"4\">",
                strip->hollow && strip->hollow[i] ? " hollow" : "",
                scale_px(scale, strip->values[i]), y_px);
        html_element(out, "title", NULL, unit_text(scale->axis.unit, strip->values[i]).text);
        fputs("</circle>", out);
    }
    fputs("</g>", out);
}

static void write_view(const struct strip_chart *chart, const char *css_class, int width_px,
                       FILE *out)
{
    struct scale scale = fit_axis(chart, width_px);
    size_t bottom_px = chart->count * ROW_PX;
    fprintf(
        out,
        "<div class=\"%s\"><svg class=\"strips\" viewBox=\"0 0 %d %zu\" role=\"img\" aria-label=\"",
        css_class, width_px, bottom_px + AXIS_PX);
    html_text(out, chart->title);
    fputs("\">", out);
    for (size_t i = 0; i < scale.tick_count; i++) {
        double px = scale_px(&scale, scale.ticks[i]);
        fprintf(out, "<path class=\"grid\" d=\"M%.1f 0V%zu\"/>", px, bottom_px + 4);
        fprintf(out, "<text class=\"middle\" x=\"%.1f\" y=\"%zu\">%s</text>", px, bottom_px + 18,
                unit_text(chart->axis.unit, scale.ticks[i]).text);
    }
    if (chart->marks_zero)
        fprintf(out, "<path class=\"guide\" d=\"M%.1f 0V%zu\"/>", scale_px(&scale, 0), bottom_px);
    fprintf(out, "<path class=\"axis\" d=\"M%.0f %zuH%.0f\"/><g transform=\"translate(%d %zu)\">",
            scale.low_px, bottom_px, scale.high_px, width_px / 2, bottom_px + AXIS_PX - 5);
    html_element(out, "text", "middle title", chart->axis.title);
    fputs("</g>", out);
    for (size_t row = 0; row < chart->count; row++)
        write_strip(&chart->strips[row], row, &scale, out);
    fputs("</svg></div>", out);
}

void strips_write_chart(const struct strip_chart *chart, FILE *out)
{
    fputs("<figure class=\"half\">", out);
    html_element(out, "figcaption", NULL, chart->title);
    write_view(chart, "wide", WIDE_PX, out);
    write_view(chart, "narrow", NARROW_PX, out);
    html_element(out, "p", "caption", chart->caption);
    fputs("</figure>\n", out);
}
