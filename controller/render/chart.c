#include "controller/render/chart.h"

#include "controller/render/markup.h"
#include "controller/render/shapes.h"

#include <math.h>

static void write_axes(const struct plot *plot, FILE *out)
{
    const struct scale *x = &plot->x;
    const struct scale *y = &plot->y;
    for (size_t i = 0; i < y->tick_count; i++) {
        double px = scale_px(y, y->ticks[i]);
        fprintf(out, "<path class=\"grid\" d=\"M%.0f %.1fH%.0f\"/>", x->low_px, px, x->high_px);
        fprintf(out, "<text class=\"end\" x=\"%.0f\" y=\"%.1f\">%s</text>", x->low_px - 7, px + 4,
                unit_tick_text(y->axis.unit, y->ticks[i]).text);
    }
    for (size_t i = 0; i < x->tick_count; i++) {
        double px = scale_px(x, x->ticks[i]);
        fprintf(out, "<path class=\"axis\" d=\"M%.1f %.0fv4\"/>", px, y->low_px);
        fprintf(out, "<text class=\"middle\" x=\"%.1f\" y=\"%.0f\">%s</text>", px, y->low_px + 18,
                unit_tick_text(x->axis.unit, x->ticks[i]).text);
    }
    fprintf(out, "<path class=\"axis\" d=\"M%.0f %.0fH%.0f\"/>", x->low_px, y->low_px, x->high_px);
    fprintf(out, "<g transform=\"translate(%.0f %d)\">", (x->low_px + x->high_px) / 2,
            plot->height_px - 5);
    html_element(out, "text", "middle title", "%s", x->axis.title);
    fprintf(out, "</g><g transform=\"translate(12 %.0f) rotate(-90)\">",
            (y->low_px + y->high_px) / 2);
    html_element(out, "text", "middle title", "%s%s", y->axis.title,
                 y->axis.logarithmic ? " (log scale)" : "");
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
        fprintf(out, "%s%.1f\t", p > 0 ? "\n" : "", scale_px(&plot->x, point->x));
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
            "<div class=\"picture\"><svg class=\"chart\" viewBox=\"0 0 %d %d\" role=\"img\" "
            "tabindex=\"0\" aria-label=\"",
            plot->width_px, plot->height_px);
    html_text(out, plot->chart->title);
    fputs("\" data-values=\"", out);
    write_hover_values(plot, out);
    fputs("\">", out);
    shapes_write_marks(plot, out);
    write_axes(plot, out);
    shapes_write_data(plot, out);
    fprintf(out, "<path class=\"cursor\" d=\"M0 %.0fV%.0f\"/></svg></div>", plot->y.high_px,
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

void chart_write(const struct chart *chart, FILE *out)
{
    struct arena arena = {0};
    struct plot plot = plot_make(chart, &arena);
    fprintf(out, "<figure class=\"%s\">", chart->half_width ? "half" : "full");
    html_element(out, "figcaption", NULL, "%s", chart->title);
    if (plot.has_values) {
        shapes_write_legend(&plot, out);
        write_picture(&plot, out);
        write_caption(&plot, out);
    } else {
        html_element(out, "p", "caption", "%s",
                     chart->empty_note != NULL ? chart->empty_note : "Nothing was recorded.");
    }
    fputs("</figure>\n", out);
    arena_clear(&arena);
}
