#include "controller/journal/upgrade.h"

#include "common/base/message.h"
#include "common/measure/catalog.h"
#include "common/measure/tally.h"
#include "common/tpcc/tpcc.h"

#include <string.h>
#include <sys/param.h>

enum {
    FIRST_FORMAT_WITH_WORK = 3
};

void upgrade_header(Pb__Header *header)
{
    // Release 0.1.0 ran only TPC-C, and wrote no catalog.
    if (header->workload && !header->workload->catalog)
        header->workload->catalog = message_clone(&tpcc_catalog()->base);
    // Release 0.1.0 recorded no revision of TPC-C's SQL, and ran the first.
    if (header->workload && !header->workload->script && header->workload->sql_revision == 0)
        header->workload->sql_revision = 1;
}

static void replace_times(Pb__Histogram **field, const Pb__Histogram *times_us)
{
    message_free(*field);
    *field = times_us ? message_clone(&times_us->base) : NULL;
}

// Recovers the ages of one type's backlog, which an old journal does not list separately. They are
// the `count` youngest of the transactions that were open at the end, since the queue is first in,
// first out.
static void add_backlog(struct histogram *undone_us, const Pb__Interval *interval, uint32_t type,
                        uint64_t count)
{
    struct histogram *open_us = memory_map(sizeof *open_us);
    for (size_t i = 0; i < interval->n_tallies; i++)
        if (interval->tallies[i]->type == type)
            histogram_add_message(open_us, interval->tallies[i]->open_at_end_us);
    for (struct histogram_slot slot = {0}; count > 0 && histogram_next(open_us, &slot);) {
        uint64_t taken = MIN(count, slot.count);
        histogram_record_many(undone_us, MAX(slot.lowest_us, open_us->spread.min), taken);
        count -= taken;
    }
    histogram_record_many(undone_us, 0, count);
    memory_unmap(open_us, sizeof *open_us);
}

// Fills in the fields that an old journal's tally lacks. `drained_ns` is the time from the end of
// the load to the start of the tally's second, and is negative while the load still ran.
static void upgrade_tally(Pb__Tally *tally, const Pb__Interval *interval, int64_t drained_ns)
{
    bool is_in_drain = drained_ns >= 0;
    const Pb__Outcomes *outcomes = tally->outcomes;
    if (!outcomes)
        return;
    // An old journal counts a commit that was given up at the drain limit as `unknown`, and does
    // not record its age. That age is at least the time since the load ended.
    uint64_t unanswered = is_in_drain ? outcomes->unknown : 0;
    if (!tally->measured)
        tally->uncredited = outcomes_completed(outcomes) + outcomes->unfinished + unanswered;
    if (outcomes->skipped + outcomes->unfinished + outcomes->backlog + unanswered > 0) {
        struct arena arena = {0};
        struct histogram *undone_us = memory_map(sizeof *undone_us);
        histogram_add_message(undone_us, tally->skipped_us);
        histogram_add_message(undone_us, tally->unfinished_us);
        histogram_record_many(undone_us, (uint64_t)(drained_ns / NS_PER_US), unanswered);
        add_backlog(undone_us, interval, tally->type, outcomes->backlog);
        replace_times(&tally->undone_us, histogram_to_message(undone_us, &arena));
        memory_unmap(undone_us, sizeof *undone_us);
        arena_clear(&arena);
    }
    // Every transaction that ended after the load did was due before that end. Its latency leaves
    // two possible seconds in which it was due, and listing it as wrapped picks the earlier, so
    // that it counts in the measured interval.
    if (is_in_drain && !tally->measured) {
        replace_times(&tally->wrapped_latency_us, tally->latency_us);
        replace_times(&tally->wrapped_undone_us, tally->undone_us);
    }
}

static void mark_old_header(Pb__Header *header)
{
    static const char *const incidental[] = {"out",
                                             "label",
                                             "format",
                                             "plain",
                                             "progress",
                                             "metrics",
                                             "repeat",
                                             "config",
                                             "require",
                                             "delivery-log",
                                             "join-timeout",
                                             "agent-timeout",
                                             "report-per-command"};
    header->workload->lacks_shares_and_parts = true;
    for (size_t i = 0; i < header->n_settings; i++)
        for (size_t j = 0; j < ARRAY_LENGTH(incidental); j++)
            header->settings[i]->is_incidental |=
                strcmp(header->settings[i]->name, incidental[j]) == 0;
}

void upgrade_record(struct journal_upgrade *upgrade, Pb__Record *record)
{
    if (upgrade->format >= FIRST_FORMAT_WITH_WORK)
        return;
    if (record->kind_case == PB__RECORD__KIND_HEADER) {
        upgrade->load_end_ns = catalog_end_ns(record->header->workload);
        mark_old_header(record->header);
    }
    if (record->kind_case == PB__RECORD__KIND_STOPPED)
        upgrade->load_end_ns = MIN(upgrade->load_end_ns, record->stopped->at_ns);
    if (record->kind_case != PB__RECORD__KIND_INTERVAL)
        return;
    Pb__Interval *interval = record->interval;
    for (size_t i = 0; i < interval->n_tallies; i++)
        upgrade_tally(interval->tallies[i], interval,
                      interval->second * NS_PER_S - upgrade->load_end_ns);
}
