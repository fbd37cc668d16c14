#include "controller/figures/second_row.h"

#include "common/base/message.h"
#include "common/measure/catalog.h"

#include <sys/param.h>

static size_t row_bytes(size_t scope_count)
{
    return sizeof(struct second_row) + scope_count * sizeof(struct tally);
}

struct second_row *second_row_new(const struct summary *summary)
{
    size_t scope_count = catalog_scope_of_group(summary->catalog, summary->catalog->n_groups);
    struct second_row *row = memory_map(row_bytes(scope_count));
    row->scope_count = scope_count;
    row->type_count = summary->catalog->n_types;
    return row;
}

void second_row_free(struct second_row *row)
{
    // Only the tally for all types together has allocated memory.
    tally_fini(&row->types[row->type_count]);
    memory_unmap(row, row_bytes(row->scope_count));
}

static void read_throughput(struct second_row *row, const struct summary *summary,
                            const Pb__Interval *interval)
{
    int64_t start_ns = interval->second * NS_PER_S;
    bool is_cut = summary->load_end_ns > start_ns && summary->load_end_ns < start_ns + NS_PER_S;
    int64_t part_ns = summary->load_end_ns - MAX(start_ns, summary->workload->warmup_ns);
    double seconds = is_cut ? clock_seconds(part_ns) : 1;
    double all = 0, leading_count = 0;
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        // If the load ends within this second, count only the work before that end. The `measured`
        // flag and crossing_work_ppm tell which work that is.
        double count = tally->measured || !is_cut ? (double)outcomes_completed(tally->outcomes) : 0;
        if (is_cut && summary->workload->counts_crossing)
            count += (double)tally->crossing_work_ppm / PPM;
        all += count;
        leading_count += summary->catalog->types[tally->type]->is_leading ? count : 0;
    }
    row->tps = row_throughput(&tps_row, all, seconds);
    row->leading_tps = row_throughput(&tps_row, leading_count, seconds);
}

static void read_groups(struct second_row *row, const struct summary *summary)
{
    int64_t start_ns = row->second * NS_PER_S;
    for (size_t group = 0; group < summary->catalog->n_groups; group++) {
        const struct summary *own = summary->groups[group];
        struct tally *sum = &row->types[summary_scope_of_group(summary, group)];
        for (size_t type = own->first_type; type < own->first_type + own->catalog->n_types;
             type++) {
            message_add_counters(&sum->outcomes, &row->types[type].outcomes);
            histogram_add(&sum->latency_us, &row->types[type].latency_us);
        }
        bool is_at_work = catalog_load_start_ns(own->workload) <= start_ns &&
                          start_ns + NS_PER_S <= own->load_end_ns;
        row->group_tps[group] = is_at_work ? (double)outcomes_completed(&sum->outcomes) : NAN;
    }
}

void second_row_read(struct second_row *row, const struct summary *summary,
                     const Pb__Interval *interval)
{
    struct tally *all = &row->types[row->type_count];
    for (struct tally *tally = row->types; tally < row->types + row->scope_count; tally++)
        tally_reset(tally);
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        message_add_counters(&row->types[tally->type].outcomes, tally->outcomes);
        histogram_add_message(&row->types[tally->type].latency_us, tally->latency_us);
        tally_add_message(all, tally);
    }
    histogram_reset(&row->loop_lag_us);
    histogram_add_message(&row->loop_lag_us, interval->loop_lag_us);
    histogram_reset(&row->connection_wait_us);
    histogram_add_message(&row->connection_wait_us, interval->connection_wait_us);

    row->second = interval->second;
    row->measured_leading_count = summary_leading_of(summary, interval).measured;
    read_throughput(row, summary, interval);
    read_groups(row, summary);
    if (!summary->offered)
        return;
    row->stage = offered_stage_number(summary, interval->second * NS_PER_S);
    row->offered_tps = offered_tps_in_second(summary, interval->second);
    row->due = interval->rate ? interval->rate->due : 0;
    row->waiting = offered_waiting_after(row->waiting, interval);
}
