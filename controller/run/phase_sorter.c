#include "controller/run/phase_sorter.h"

#include "common/base/message.h"
#include "common/measure/due_times.h"
#include "common/measure/interval.h"

#include <stdlib.h>
#include <sys/param.h>

#define LONGEST_AGE_US (4 * US_PER_S * MAX_PHASE_S)

struct waiting_times {
    struct waiting_times *next;
    uint32_t first_type;
    int64_t group_until_ns; // when the group stops; later completions count in no throughput
    Pb__DueTimes *times;
};

struct phase_sorter {
    const Pb__Header *header;
    struct waiting_times *waiting;
    int64_t sorted_until_ns;
    struct interval *scratch;
    // Each event's start and end, which are INT64_MAX until they are known.
    int64_t starts_ns[MAX_EVENTS], ends_ns[MAX_EVENTS];
    size_t phase_count;
    int64_t phases_from_ns[2 * MAX_EVENTS + 1];
};

// One decoded entry of a DueTimes message.
struct ending {
    size_t type;
    enum due_fate fate;
    uint64_t count;
    uint64_t age_us;
    int64_t due_ns;
    int64_t ended_ns;
};

struct phase_sorter *phase_sorter_new(const Pb__Header *header)
{
    if (header->n_events == 0)
        return NULL;
    struct phase_sorter *sorter = memory_new(1, sizeof *sorter);
    sorter->header = header;
    sorter->scratch = interval_new(header->workload->catalog->n_types, 0);
    for (size_t i = 0; i < header->n_events; i++)
        sorter->starts_ns[i] = sorter->ends_ns[i] = INT64_MAX;
    sorter->phases_from_ns[sorter->phase_count++] = header->workload->warmup_ns;
    return sorter;
}

static void drop_seconds(struct phase_sorter *sorter, uint32_t up_to_second)
{
    for (struct waiting_times **place = &sorter->waiting; *place;) {
        struct waiting_times *each = *place;
        if (each->times->second > up_to_second) {
            place = &each->next;
            continue;
        }
        *place = each->next;
        message_free(each->times);
        free(each);
    }
}

void phase_sorter_free(struct phase_sorter *sorter)
{
    if (!sorter)
        return;
    drop_seconds(sorter, UINT32_MAX);
    interval_free(sorter->scratch);
    free(sorter);
}

bool phase_sorter_add(struct phase_sorter *sorter, size_t group, const Pb__DueTimes *times)
{
    const Pb__Catalog *catalog = sorter->header->workload->catalog;
    size_t type_count = catalog->n_groups ? catalog->groups[group]->type_count : catalog->n_types;
    if (times->n_fields % DUE_FIELDS != 0)
        return false;
    for (const uint64_t *entry = times->fields; entry < times->fields + times->n_fields;
         entry += DUE_FIELDS)
        if (entry[DUE_TYPE_AND_FATE] / DUE_FATES >= type_count ||
            entry[DUE_ENDED_US] > LONGEST_AGE_US || entry[DUE_AGE_US] > LONGEST_AGE_US)
            return false;
    struct waiting_times *kept = memory_new(1, sizeof *kept);
    *kept = (struct waiting_times){sorter->waiting,
                                   catalog->n_groups ? catalog->groups[group]->first_type : 0,
                                   catalog->n_groups ? catalog->groups[group]->until_ns : INT64_MAX,
                                   message_clone(&times->base)};
    sorter->waiting = kept;
    return true;
}

void phase_sorter_mark(struct phase_sorter *sorter, Pb__EventMark *mark)
{
    bool starts = mark->kind == PB__EVENT_MARK__KIND__STARTED;
    if (!starts && sorter->starts_ns[mark->event] == INT64_MAX)
        return;
    mark->at_ns =
        MAX(mark->at_ns, MAX(sorter->sorted_until_ns, starts ? sorter->phases_from_ns[0]
                                                             : sorter->starts_ns[mark->event] + 1));
    (starts ? sorter->starts_ns : sorter->ends_ns)[mark->event] = mark->at_ns;
    size_t at = sorter->phase_count;
    while (sorter->phases_from_ns[at - 1] > mark->at_ns)
        at--;
    if (sorter->phases_from_ns[at - 1] < mark->at_ns) {
        for (size_t later = sorter->phase_count++; later > at; later--)
            sorter->phases_from_ns[later] = sorter->phases_from_ns[later - 1];
        sorter->phases_from_ns[at] = mark->at_ns;
    }
}

static struct ending read_entry(const struct waiting_times *from, const uint64_t *entry)
{
    int64_t ended_ns = from->times->second * NS_PER_S + (int64_t)entry[DUE_ENDED_US] * NS_PER_US;
    return (struct ending){from->first_type + entry[DUE_TYPE_AND_FATE] / DUE_FATES,
                           entry[DUE_TYPE_AND_FATE] % DUE_FATES,
                           entry[DUE_COUNT],
                           entry[DUE_AGE_US],
                           ended_ns - (int64_t)entry[DUE_AGE_US] * NS_PER_US,
                           ended_ns};
}

static void count_as_due(struct tally *tally, struct ending ending)
{
    if (ending.fate == DUE_COMPLETED) {
        tally->outcomes.committed += ending.count;
        histogram_record_many(&tally->latency_us, ending.age_us, ending.count);
    } else if (ending.fate == DUE_FAILED || ending.fate == DUE_UNANSWERED) {
        *(ending.fate == DUE_FAILED ? &tally->outcomes.failed : &tally->outcomes.unknown) +=
            ending.count;
    } else {
        histogram_record_many(&tally->undone_us, ending.age_us, ending.count);
        tally->uncredited += ending.fate == DUE_ABANDONED ? ending.count : 0;
    }
}

static bool met_event(const struct phase_sorter *sorter, struct ending ending)
{
    for (size_t i = 0; i < sorter->header->n_events; i++)
        if (sorter->starts_ns[i] <= ending.ended_ns && ending.due_ns < sorter->ends_ns[i])
            return true;
    return false;
}

// Collects what one second adds to the phase with that index. Transactions that were due in the
// warm-up belong to no phase. If one of them failed while an event ran, it is counted among the
// first phase's excused failures.
static Pb__PhaseFigures *fill_phase(struct phase_sorter *sorter, uint32_t second, size_t index,
                                    int64_t until_ns, struct arena *arena)
{
    struct interval *scratch = sorter->scratch;
    Pb__PhaseFigures *phase = message_new(arena, &pb__phase_figures__descriptor);
    phase->from_ns = sorter->phases_from_ns[index];
    uint64_t excused[MAX_TRANSACTION_TYPES] = {0};
    for (const struct waiting_times *each = sorter->waiting; each; each = each->next) {
        for (size_t at = 0; each->times->second == second && at < each->times->n_fields;
             at += DUE_FIELDS) {
            struct ending ending = read_entry(each, each->times->fields + at);
            struct tally *tally = &scratch->measured[ending.type];
            if (ending.due_ns >= phase->from_ns && ending.due_ns < until_ns)
                count_as_due(tally, ending);
            if (ending.fate == DUE_COMPLETED && ending.ended_ns >= phase->from_ns &&
                ending.ended_ns < MIN(until_ns, each->group_until_ns))
                tally->crossing_work_ppm += PPM;
            if (ending.fate == DUE_FAILED && (index == 0 || ending.due_ns >= phase->from_ns) &&
                ending.due_ns < until_ns && met_event(sorter, ending))
                excused[ending.type]++;
        }
    }
    phase->excused_failures =
        counts_to_message(excused, scratch->type_count, &phase->n_excused_failures, arena);
    phase->tallies = arena_new(arena, scratch->type_count, sizeof(Pb__Tally *));
    for (uint32_t type = 0; type < scratch->type_count; type++) {
        struct tally *tally = &scratch->measured[type];
        if (tally_is_empty(tally) && tally->crossing_work_ppm == 0)
            continue;
        phase->tallies[phase->n_tallies++] = tally_to_message(tally, type, true, arena);
        tally_reset(tally);
    }
    return phase;
}

void phase_sorter_sort(struct phase_sorter *sorter, Pb__Interval *second, int64_t end_ns,
                       struct arena *arena)
{
    int64_t earliest_ns = INT64_MAX;
    for (const struct waiting_times *each = sorter->waiting; each; each = each->next)
        for (size_t at = 0; each->times->second == second->second && at < each->times->n_fields;
             at += DUE_FIELDS)
            earliest_ns = MIN(earliest_ns, read_entry(each, each->times->fields + at).due_ns);
    sorter->sorted_until_ns = (second->second + INT64_C(1)) * NS_PER_S;
    second->n_phases = 0;
    second->phases = arena_new(arena, sorter->phase_count, sizeof(Pb__PhaseFigures *));
    for (size_t i = 0;
         i < sorter->phase_count && sorter->phases_from_ns[i] < sorter->sorted_until_ns; i++) {
        int64_t until_ns =
            MIN(i + 1 < sorter->phase_count ? sorter->phases_from_ns[i + 1] : end_ns, end_ns);
        if (until_ns <= earliest_ns)
            continue;
        second->phases[second->n_phases] = fill_phase(sorter, second->second, i, until_ns, arena);
        second->n_phases += second->phases[second->n_phases]->n_tallies +
                                second->phases[second->n_phases]->n_excused_failures >
                            0;
    }
    drop_seconds(sorter, second->second);
}
