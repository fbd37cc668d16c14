#include "controller/figures/span.h"

#include "common/base/message.h"
#include "common/measure/catalog.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

static size_t span_bytes(size_t type_count)
{
    return sizeof(struct span) + (type_count + 1) * sizeof(struct span_type);
}

struct span *span_new(const Pb__Workload *workload, bool by_type, int64_t from_ns, int64_t until_ns)
{
    size_t type_count = by_type ? workload->catalog->n_types : 0;
    size_t group_count = by_type ? workload->catalog->n_groups : 0;
    struct span *span = memory_map(span_bytes(type_count + group_count));
    *span = (struct span){from_ns, until_ns, .workload = workload, .type_count = type_count,
                          .group_count = group_count};
    for (size_t type = 0; type <= type_count + group_count; type++)
        tally_init(&span->types[type].measured);
    for (size_t type = 0; type < type_count; type++)
        tally_time_commands(&span->types[type].measured,
                            catalog_timed_commands(workload->catalog, type));
    return span;
}

void span_free(struct span *span)
{
    if (!span)
        return;
    for (size_t type = 0; type <= span->type_count + span->group_count; type++)
        tally_fini(&span->types[type].measured);
    memory_unmap(span, span_bytes(span->type_count + span->group_count));
}

const struct span_type *span_type(const struct span *span, size_t type)
{
    return &span->types[type <= span->type_count + span->group_count ? type : span->type_count];
}

double span_seconds(const struct span *span, size_t type)
{
    const Pb__TypeGroup *group =
        span->group_count ? catalog_group_of(span->workload->catalog, type) : NULL;
    if (!group || span->is_sum)
        return group ? span_type(span, type)->summed_s : span->seconds;
    double from_s = clock_seconds(span->from_ns);
    return fmax(fmin(from_s + span->seconds, clock_seconds(group->until_ns)) -
                    fmax(from_s, clock_seconds(group->from_ns)),
                0);
}

// Lists the totals that a transaction type counts in: all types together, the type itself, and its
// group. Returns how many there are.
static size_t scopes_of(struct span *span, size_t type, struct span_type *scopes[3])
{
    size_t count = 0;
    scopes[count++] = &span->types[span->type_count];
    if (span->type_count > 0)
        scopes[count++] = &span->types[type];
    for (size_t i = 0; i < span->group_count; i++) {
        const Pb__TypeGroup *group = span->workload->catalog->groups[i];
        if (type >= group->first_type && type - group->first_type < group->type_count)
            scopes[count++] = &span->types[span->type_count + 1 + i];
    }
    return count;
}

void span_add_due(struct span *span, const Pb__Tally *tally)
{
    struct span_type *scopes[3];
    for (size_t i = scopes_of(span, tally->type, scopes); i-- > 0;) {
        tally_add_message(&scopes[i]->measured, tally);
        scopes[i]->work += (double)tally->crossing_work_ppm / PPM;
        scopes[i]->abandoned += tally->uncredited;
        if (tally->latency_us)
            spread_add(&scopes[i]->unsplit_us,
                       &(struct spread){tally->latency_us->count, tally->latency_us->sum,
                                        .max = tally->latency_us->max});
    }
}

static bool is_before(const struct span *span, uint32_t second)
{
    return (second + INT64_C(1)) * NS_PER_S <= span->from_ns || span->until_ns <= span->from_ns;
}

bool span_covers_second(const struct span *span, uint32_t second)
{
    return !is_before(span, second) && second * NS_PER_S < span->until_ns;
}

bool span_counts(const struct span *span, uint32_t second, const Pb__Tally *tally)
{
    if (span_covers_second(span, second))
        return tally->measured || span->is_window;
    // A measured tally from the drain counts too, but not after a stop. An agent that heard of the
    // stop too late goes on flagging its tallies as measured.
    return tally->measured && !span->is_window && !is_before(span, second) &&
           span->until_ns >= catalog_end_ns(span->workload);
}

// `times_us` has the latencies or ages of transactions that ended in `second`. This adds to `to`
// those of the transactions that were due before the span's end. A long enough time proves that.
// For those in doubt, `wrapped_us` tells the second in which they were due; see wrapped_latency_us
// in interval.proto.
static void select_times(const struct span *span, uint32_t second, const Pb__Histogram *times_us,
                         const Pb__Histogram *wrapped_us, struct histogram *to)
{
    int64_t seconds_after_end = second - ((span->until_ns - 1) / NS_PER_S + 1);
    if (seconds_after_end < 0) {
        histogram_add_message(to, times_us);
        return;
    }
    uint64_t least_us = (uint64_t)seconds_after_end * US_PER_S;
    if (!times_us || times_us->max < least_us)
        return;
    struct histogram *decoded_us = memory_map(2 * sizeof *decoded_us);
    struct histogram *chosen_us = decoded_us + 1;
    histogram_add_message(decoded_us, times_us);
    histogram_add_between(chosen_us, decoded_us, least_us + US_PER_S, UINT64_MAX, true);
    histogram_reset(decoded_us);
    histogram_add_message(decoded_us, wrapped_us);
    uint64_t taken_from_us = chosen_us->spread.count > 0 ? least_us + US_PER_S : UINT64_MAX;
    histogram_add_between(chosen_us, decoded_us, least_us, taken_from_us, false);
    // If every time was chosen, add the original histogram, because only it has an exact sum and
    // maximum.
    if (chosen_us->spread.count == times_us->count)
        histogram_add_message(to, times_us);
    else
        histogram_add(to, chosen_us);
    memory_unmap(decoded_us, 2 * sizeof *decoded_us);
}

// Whether any of a tally's transactions can belong to the span. If the span starts within a second,
// that second's unmeasured tally is left out, because it holds mostly the warm-up's work.
static bool may_belong(const struct span *span, uint32_t second, const Pb__Tally *tally)
{
    return !is_before(span, second) && (tally->measured || second * NS_PER_S >= span->from_ns);
}

void span_select_crossing(const struct span *span, uint32_t second, const Pb__Tally *tally,
                          struct histogram *latency_us)
{
    if (may_belong(span, second, tally))
        select_times(span, second, tally->latency_us, tally->wrapped_latency_us, latency_us);
}

static void add_work(struct span_type *to, const struct span *span, uint32_t second,
                     const Pb__Tally *tally)
{
    double completed = (double)outcomes_completed(tally->outcomes);
    // Each completed transaction is one unit of work. The tally lists the work that lay in earlier
    // seconds, and the rest lay in the tally's own second.
    bool has_own = span_covers_second(span, second);
    double ppm = 0;
    for (uint32_t back = 0; back < tally->n_earlier_work_ppm && back < second; back++)
        ppm += (span_covers_second(span, second - 1 - back) - has_own) *
               (double)tally->earlier_work_ppm[back];
    double work = (has_own ? completed : 0) + ppm / PPM;
    // The sum above goes by whole seconds, but the measured interval may begin within one.
    if (!span->is_window &&
        span_covers_second(span, (uint32_t)(span->workload->warmup_ns / NS_PER_S)))
        work -= (double)tally->warmup_work_ppm / PPM;
    // The measured interval may also end within a second. The agent's crossing_work_ppm allows for
    // that, but is used only as an upper limit, because it is too high if the agent heard of a stop
    // late.
    if (!span->is_window)
        work =
            fmin(work, (tally->measured ? completed : 0) + (double)tally->crossing_work_ppm / PPM);
    to->work += fmax(work, 0);
    to->carried_work += ppm / PPM;
}

static void add_counted(struct span_type *to, const Pb__Tally *tally)
{
    Pb__Tally kept = *tally;
    kept.open_at_end_us = kept.wrapped_latency_us = kept.wrapped_undone_us = NULL;
    kept.n_earlier_work_ppm = 0;
    tally_add_message(&to->measured, &kept);
    if (tally->measured)
        to->inputs_counted += outcomes_completed(tally->outcomes);
}

static void add_crossing(struct span_type *to, const struct span *span, uint32_t second,
                         const Pb__Tally *tally)
{
    struct histogram *latency_us = &to->measured.latency_us;
    uint64_t before = latency_us->spread.count, sum_before_us = latency_us->spread.sum;
    select_times(span, second, tally->latency_us, tally->wrapped_latency_us, latency_us);
    uint64_t count = latency_us->spread.count - before;
    // The parts' histograms can be added only if the whole tally belongs to the span. That is not
    // certain if it has failed transactions, whose commands are timed too and which may have been
    // due after the span's end.
    bool has_failed_commands = span->workload->catalog->types[tally->type]->n_commands > 0 &&
                               tally->outcomes &&
                               tally->outcomes->failed + tally->outcomes->unknown > 0;
    if (count > 0 && count == tally->latency_us->count && !has_failed_commands)
        tally_add_parts(&to->measured, tally);
    else if (count > 0)
        spread_add(&to->unsplit_us, &(struct spread){count, latency_us->spread.sum - sum_before_us,
                                                     .max = tally->latency_us->max});
    select_times(span, second, tally->undone_us, tally->wrapped_undone_us, &to->measured.undone_us);
}

static void add_tally(struct span_type *to, const struct span *span, uint32_t second,
                      const Pb__Tally *tally)
{
    const struct spread *completed = &to->measured.latency_us.spread;
    const struct spread *undone = &to->measured.undone_us.spread;
    uint64_t completed_before = completed->count, undone_before = undone->count;
    bool is_counted = span_counts(span, second, tally);
    if (is_counted)
        add_counted(to, tally);
    else if (!span->leaves_later_endings || span_covers_second(span, second))
        add_crossing(to, span, second, tally);
    add_work(to, span, second, tally);
    uint64_t abandoned = MIN(tally->uncredited, undone->count - undone_before);
    to->abandoned += abandoned;
    // An old journal does not say how a transaction's work was spread over the seconds. In a window
    // of such a journal, a transaction counts in full where it ended.
    to->uncredited += span->is_window || !span->workload->lacks_shares_and_parts
                          ? abandoned
                          : MIN(tally->uncredited, abandoned + completed->count - completed_before);
}

void span_add_second(struct span *span, const Pb__Interval *interval)
{
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        struct span_type *scopes[3];
        if (!may_belong(span, interval->second, tally)) {
            // The tally is left out, but if the span starts within this second, crossing_work_ppm
            // says how much of the tally's work lay after that start.
            if (!is_before(span, interval->second))
                for (size_t at = scopes_of(span, tally->type, scopes); at-- > 0;)
                    scopes[at]->work += (double)tally->crossing_work_ppm / PPM;
            continue;
        }
        for (size_t at = scopes_of(span, tally->type, scopes); at-- > 0;)
            add_tally(scopes[at], span, interval->second, tally);
        if (span->workload->catalog->types[tally->type]->is_leading &&
            span_counts(span, interval->second, tally))
            span->leading_count += outcomes_completed(tally->outcomes);
    }
}

static void add_type(struct span_type *to, const struct span_type *from)
{
    struct tally *sum = &to->measured;
    const struct tally *tally = &from->measured;
    message_add_counters(&sum->outcomes, &tally->outcomes);
    message_add_counters(&sum->time, &tally->time);
    histogram_add(&sum->latency_us, &tally->latency_us);
    histogram_add(&sum->undone_us, &tally->undone_us);
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
        histogram_add(&sum->parts_us[part], &tally->parts_us[part]);
    for (size_t i = 0; i < MIN(sum->command_count, tally->command_count); i++) {
        histogram_add(&sum->commands_us[i], &tally->commands_us[i]);
        sum->commands_unmatched[i] += tally->commands_unmatched[i];
    }
    to->work += from->work;
    to->uncredited += from->uncredited;
    to->abandoned += from->abandoned;
    spread_add(&to->unsplit_us, &from->unsplit_us);
}

void span_add_part(struct span *to, const struct span *part)
{
    to->is_cut |= part->is_cut;
    to->leading_count += part->leading_count;
    for (size_t type = 0; type <= to->type_count + to->group_count; type++)
        add_type(&to->types[type], span_type(part, type == to->type_count ? ALL_TYPES : type));
}

void span_add(struct span *to, const struct span *from)
{
    for (size_t type = 0; type <= to->type_count + to->group_count; type++)
        to->types[type].summed_s = span_seconds(to, type) + span_seconds(from, type);
    to->is_sum = true;
    to->seconds += from->seconds;
    span_add_part(to, from);
}
