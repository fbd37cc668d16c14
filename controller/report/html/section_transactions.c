// Each transaction's figures and distributions over the measured interval.
#include "controller/render/percentile_curve.h"
#include "controller/report/html/sections.h"

#include <math.h>

enum {
    BINS = 40,          // clauses 5.6.1 and 5.6.3 ask for at least 20
    HISTOGRAM_SPAN = 4, // times the 90th percentile, or times the mean think time
};

static void write_latency_cells(const struct histogram *latency, FILE *out)
{
    const uint64_t cells_us[] = {
        (uint64_t)llround(spread_mean(&latency->spread)),
        histogram_percentile(latency, 50),
        histogram_percentile(latency, 90),
        histogram_percentile(latency, 99),
        histogram_percentile(latency, 99.9),
        latency->spread.max,
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cells_us); i++)
        html_number_cell(out, "%s",
                         latency->spread.count > 0 ? text_latency(cells_us[i]).text : "–");
}

static void write_table(const struct page *page)
{
    FILE *out = page->out;
    html_table_begin(out, (const char *const[]){"Transaction", ">Committed", ">Rolled back",
                                                ">Failed", ">Unknown", ">Retries", ">Mean", ">p50",
                                                ">p90", ">p99", ">p99.9", ">Max", NULL});
    for (int type = 0; type < TRANSACTION_TYPES; type++) {
        const struct tally *tally = &page->summary->transactions[type].measured;
        const Pb__Outcomes *outcomes = &tally->outcomes;
        const uint64_t counts[] = {outcomes->committed, outcomes->rolled_back, outcomes->failed,
                                   outcomes->unknown, outcomes->retries};
        html_row_begin(out);
        html_cell(out, tpcc_rules[type].title);
        for (size_t i = 0; i < ARRAY_LENGTH(counts); i++)
            html_number_cell(out, "%s", text_count(counts[i]).text);
        write_latency_cells(&tally->latency_us, out);
    }
    html_table_end(out);
}

static void write_table_notes(const struct page *page)
{
    struct spread open = {0};
    for (int type = 0; type < TRANSACTION_TYPES; type++)
        spread_add(&open, &page->summary->transactions[type].open_at_end_us.spread);
    const char *left_out =
        open.count == 0
            ? ""
            : arena_format(page->arena,
                           " Left out because still open when the interval ended: %s, the oldest "
                           "for %s.",
                           text_count(open.count).text, text_latency(open.max).text);
    html_element(page->out, "p", "caption",
                 "Latency runs from the moment a terminal was due, so it includes every wait and "
                 "retry; Delivery's runs from queueing to commit. The rollbacks are those that the "
                 "standard asks for.%s",
                 left_out);
}

static void write_curve(const struct page *page, enum transaction_type type)
{
    const struct tally *tally = &page->summary->transactions[type].measured;
    struct chart chart = percentile_chart(
        arena_format(page->arena, "%s percentiles", tpcc_rules[type].title), page->arena);
    chart.series[0] = (struct series){"latency", percentile_curve(&tally->latency_us, page->arena)};
    chart.series[1] =
        (struct series){"in the database", percentile_curve(&tally->database_us, page->arena)};
    if (tally->latency_us.spread.count < 10000)
        chart.caption =
            arena_format(page->arena, "With %s transactions, the far end is simply the maximum.",
                         text_count(tally->latency_us.spread.count).text);
    chart_write(&chart, page->out);
}

// Equal bins from zero.
static struct chart bin_chart(const struct page *page, const char *title, const char *x_title,
                              double width_us, size_t bins, const double *counts)
{
    double *middles = values_new(page->arena, bins);
    const char **labels = arena_new(page->arena, bins, sizeof *labels);
    for (size_t bin = 0; bin < bins; bin++) {
        double from_us = (double)bin * width_us;
        middles[bin] = from_us + width_us / 2;
        labels[bin] =
            arena_format(page->arena, "%s to %s", unit_text(UNIT_LATENCY_US, from_us).text,
                         unit_text(UNIT_LATENCY_US, from_us + width_us).text);
    }
    return (struct chart){
        .title = title,
        .kind = CHART_BARS,
        .half_width = true,
        .x = {.title = x_title, .unit = UNIT_LATENCY_US},
        .y = {.title = "transactions", .unit = UNIT_WHOLE},
        .count = bins,
        .xs = middles,
        .labels = labels,
        .series = {{"transactions", counts}},
    };
}

static struct mark guide(const struct page *page, const char *name, double us)
{
    return (struct mark){
        MARK_GUIDE, us, us,
        arena_format(page->arena, "%s %s", name, unit_text(UNIT_LATENCY_US, us).text)};
}

// Clause 5.6.1.
static void write_histogram(const struct page *page, const char *title,
                            const struct histogram *histogram)
{
    double p90_us = (double)histogram_percentile(histogram, 90);
    double width_us = fmax(1, HISTOGRAM_SPAN * p90_us / BINS);
    double counts[BINS] = {0};
    uint64_t beyond = 0;
    for (struct histogram_slot slot = {0}; histogram_next(histogram, &slot);) {
        size_t bin = (size_t)((double)slot.lowest_us / width_us);
        if (bin < BINS)
            counts[bin] += (double)slot.count;
        else
            beyond += slot.count;
    }
    struct chart chart = bin_chart(page, title, "response time", width_us,
                                   histogram->spread.count > 0 ? BINS : 0, counts);
    const struct mark guides[] = {guide(page, "p90", p90_us),
                                  guide(page, "mean", spread_mean(&histogram->spread))};
    chart.marks = guides;
    chart.mark_count = ARRAY_LENGTH(guides);
    chart.caption = arena_format(page->arena, "Maximum %s; %s beyond the right edge.",
                                 text_latency(histogram->spread.max).text,
                                 beyond > 0 ? text_count(beyond).text : "none");
    chart_write(&chart, page->out);
}

// Clause 5.6.3.
static void write_think_times(const struct page *page)
{
    const struct tally *tally = &page->summary->transactions[TRANSACTION_NEW_ORDER].measured;
    double width_us = 1e6 * tpcc_rules[TRANSACTION_NEW_ORDER].mean_think_s *
                      page->summary->workload->wait_scale / THINK_BINS_PER_MEAN;
    if (width_us <= 0 || tally->think_us.count == 0)
        return;
    double mean_us = spread_mean(&tally->think_us);
    size_t bins =
        (size_t)fmin(THINK_BINS - 1, fmax(BINS, ceil(HISTOGRAM_SPAN * mean_us / width_us)));
    double counts[THINK_BINS];
    for (size_t bin = 0; bin < THINK_BINS; bin++)
        counts[bin] = (double)tally->think_bins[bin];
    struct chart chart =
        bin_chart(page, "New-Order think times", "think time", width_us, bins, counts);
    struct mark mean = guide(page, "mean", mean_us);
    chart.marks = &mean;
    chart.mark_count = 1;
    chart.caption =
        arena_format(page->arena, "Maximum %s. The standard asks for an exponential fall.",
                     text_latency(tally->think_us.max).text);
    chart_write(&chart, page->out);
}

void section_transactions(const struct page *page)
{
    html_section_begin(page->out, "transactions", "Transactions");
    write_table(page);
    write_table_notes(page);
    html_group_begin(page->out, "columns");
    for (enum transaction_type type = 0; (int)type < TRANSACTION_TYPES; type++) {
        write_curve(page, type);
        write_histogram(page,
                        arena_format(page->arena, "%s %s times", tpcc_rules[type].title,
                                     type == TRANSACTION_DELIVERY ? "completion" : "response"),
                        &page->summary->transactions[type].measured.latency_us);
    }
    const struct histogram *queued_us = summary_response_us(page->summary, TRANSACTION_DELIVERY);
    if (queued_us->spread.count > 0)
        write_histogram(page, "Delivery response times, until queued", queued_us);
    write_think_times(page);
    html_group_end(page->out);
    html_section_end(page->out);
}
