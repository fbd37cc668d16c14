#include "controller/figures/open_work.h"

#include "common/measure/catalog.h"

#include <stdlib.h>

// Of the latencies in `times_us`, those longer than `since_ns` belong to transactions that were
// already open `since_ns` earlier. This adds their ages at that earlier moment to `open_us`. The
// journal does not say when in its second a transaction ended, so an age may be up to a second too
// low.
static void add_open_since(struct histogram *open_us, const Pb__Histogram *times_us,
                           int64_t since_ns)
{
    uint64_t since_us = (uint64_t)(since_ns / NS_PER_US);
    if (!times_us || times_us->max <= since_us)
        return;
    struct histogram *decoded_us = memory_new(1, sizeof *decoded_us);
    histogram_add_message(decoded_us, times_us);
    histogram_add_tail(open_us, decoded_us, since_us, since_us);
    free(decoded_us);
}

// Agents report what is open only when their own load ends. A window or a stage may end earlier,
// and so does the interval if an agent heard of a stop too late. For those, the open work is
// inferred from the latencies of later seconds.
static void add_tally(struct histogram *open_us, int64_t at_ns, const struct summary *summary,
                      uint32_t second, const Pb__Tally *tally)
{
    int64_t second_end_ns = (second + INT64_C(1)) * NS_PER_S;
    if (second * NS_PER_S < at_ns) {
        histogram_add_message(open_us, tally->open_at_end_us);
        return;
    }
    int64_t since_ns = second_end_ns - at_ns;
    add_open_since(open_us, tally->open_at_end_us, since_ns);
    bool under_load = second_end_ns <= catalog_end_ns(summary->workload) &&
                      (!summary->stopped || second_end_ns <= summary->stopped->at_ns);
    if (!under_load && (!tally->measured || summary->workload->counts_crossing))
        return;
    add_open_since(open_us, tally->latency_us, since_ns);
    add_open_since(open_us, tally->skipped_us, since_ns);
}

void open_work_add(struct span *span, const struct summary *summary, const Pb__Interval *interval)
{
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        if (span->type_count > 0)
            add_tally(&span->types[tally->type].measured.open_at_end_us, span->until_ns, summary,
                      interval->second, tally);
        add_tally(&span->types[span->type_count].measured.open_at_end_us, span->until_ns, summary,
                  interval->second, tally);
    }
}
