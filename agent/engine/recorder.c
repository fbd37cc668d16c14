#include "agent/engine/recorder.h"

#include "common/measure/catalog.h"

#include <math.h>
#include <sys/param.h>

// A running loop reads the clock at every probe, so a gap of several probes means that its thread
// was paused.
#define SHORTEST_PAUSE_NS (5 * PROBE_PERIOD_NS)
// For probes that were missed during a shorter pause, we assume that jobs were waiting as they were
// before it. After a longer pause we assume nothing about the database.
#define LONGEST_BRIDGED_PAUSE_NS (500 * NS_PER_MS)

void recorder_init(struct recorder *recorder, const Pb__Workload *workload, uint32_t endpoints,
                   struct recorder_hooks hooks)
{
    *recorder = (struct recorder){
        .catalog = workload->catalog,
        .read_only = workload->read_only,
        .has_rate = workload->rate != NULL,
        .counts_crossing = workload->counts_crossing,
        .is_counted = workload->transactions_per_unit > 0,
        .latency_limit_ns = workload->latency_limit_ns,
        .interval = interval_new(workload->catalog->n_types, endpoints),
        .measure_from_ns = workload->warmup_ns,
        .end_ns = workload->warmup_ns + workload->duration_ns,
        .hooks = hooks,
    };
    interval_time_commands(recorder->interval, workload->catalog);
}

void recorder_fini(struct recorder *recorder)
{
    interval_free(recorder->interval);
}

static uint64_t to_us(int64_t ns)
{
    return (uint64_t)(MAX(ns, 0) / NS_PER_US);
}

int64_t recorder_second_end_ns(const struct recorder *recorder)
{
    return ((int64_t)recorder->second + 1) * NS_PER_S;
}

int64_t recorder_now_ns(const struct recorder *recorder)
{
    return MIN(recorder->advanced_ns, recorder_second_end_ns(recorder));
}

uint64_t recorder_slot_bit(int64_t at_ns)
{
    return UINT64_C(1) << (MAX(at_ns, 0) % NS_PER_S / SERVICE_SLOT_NS);
}

static void count_waiting(struct recorder *recorder, int64_t at_ns)
{
    struct service_bits *service = recorder->interval->service;
    for (uint64_t rest = recorder->waiting_endpoints; rest; rest &= rest - 1)
        service[__builtin_ctzll(rest)].waited |= recorder_slot_bit(at_ns);
    for (uint64_t rest = recorder->dialing_endpoints; rest; rest &= rest - 1)
        service[__builtin_ctzll(rest)].dialing |= recorder_slot_bit(at_ns);
    for (uint64_t rest = recorder->cut_off_endpoints; rest; rest &= rest - 1)
        service[__builtin_ctzll(rest)].lost |= recorder_slot_bit(at_ns);
}

void recorder_probe(struct recorder *recorder, int64_t now_ns)
{
    int64_t until_ns = MIN(now_ns, recorder_second_end_ns(recorder) - 1);
    for (; recorder->next_probe_ns <= until_ns; recorder->next_probe_ns += PROBE_PERIOD_NS) {
        int64_t lag_ns = now_ns - recorder->next_probe_ns;
        histogram_record(&recorder->interval->loop_lag_us, to_us(lag_ns));
        if (lag_ns < LONGEST_BRIDGED_PAUSE_NS)
            count_waiting(recorder, recorder->next_probe_ns);
    }
}

void recorder_end_second(struct recorder *recorder, int64_t now_ns)
{
    // Record the probes that the loop has missed, so that a stall shows in the seconds in which it
    // happened. Those may be the last seconds of the measured interval.
    recorder_probe(recorder, now_ns);
    int64_t end_ns = recorder_second_end_ns(recorder);
    bool measured =
        MAX(end_ns - NS_PER_S, recorder->measure_from_ns) < MIN(end_ns, recorder->end_ns);
    recorder->hooks.second_ended(recorder->hooks.context, recorder->interval, recorder->second,
                                 measured);
    interval_reset(recorder->interval);
    recorder->second++;
}

void recorder_advance(struct recorder *recorder, int64_t now_ns)
{
    if (now_ns - recorder->advanced_ns >= SHORTEST_PAUSE_NS) {
        recorder->pause_start_ns = recorder->advanced_ns + PROBE_PERIOD_NS;
        recorder->pause_end_ns = now_ns;
        recorder->paused_ns += now_ns - recorder->pause_start_ns;
    }
    recorder->advanced_ns = now_ns;
    for (;;) {
        if (!recorder->ended && recorder->end_ns <= MIN(now_ns, recorder_second_end_ns(recorder))) {
            recorder->ended = true;
            recorder->hooks.interval_ended(recorder->hooks.context, now_ns);
        }
        if (now_ns < recorder_second_end_ns(recorder))
            return;
        recorder_end_second(recorder, now_ns);
    }
}

void recorder_stop(struct recorder *recorder, int64_t at_ns, int64_t now_ns)
{
    recorder->end_ns = MIN(recorder->end_ns, MAX(MAX(at_ns, now_ns + 1), 0));
}

static bool overlaps_interval(const struct recorder *recorder, int64_t to_ns)
{
    // Only the interval's start needs checking, because no job becomes due after its end. If the
    // run was stopped during the warm-up, the interval is empty.
    return to_ns >= recorder->measure_from_ns && recorder->end_ns > recorder->measure_from_ns;
}

bool recorder_measures(const struct recorder *recorder, int64_t from_ns, int64_t to_ns)
{
    if (recorder->counts_crossing)
        return overlaps_interval(recorder, to_ns);
    return (recorder->has_rate ? to_ns : from_ns) >= recorder->measure_from_ns &&
           to_ns < recorder->end_ns;
}

bool recorder_shows_service(const struct recorder *recorder, uint32_t type)
{
    return catalog_shows_service(recorder->catalog, recorder->read_only, type);
}

void recorder_count_service(struct recorder *recorder, const struct job *job, int64_t now_ns)
{
    if (!job->is_on_replica && recorder_shows_service(recorder, job->type))
        recorder->interval->service[job->endpoint].served |= recorder_slot_bit(now_ns);
}

void recorder_count_loss(struct recorder *recorder, uint32_t endpoint, int64_t now_ns)
{
    recorder->interval->service[endpoint].lost |= recorder_slot_bit(now_ns);
    recorder->dialing_endpoints |= UINT64_C(1) << endpoint;
}

void recorder_count_unacknowledged(struct recorder *recorder, uint32_t endpoint)
{
    recorder->interval->service[endpoint].unacknowledged |=
        recorder_slot_bit(recorder->advanced_ns);
}

void recorder_end_cut_off(struct recorder *recorder, uint64_t endpoints, int64_t now_ns)
{
    recorder->cut_off_endpoints &= ~endpoints;
    // Clear the loss in this time slot, because it would override the commit that proved the
    // recovery. The run may have no later slot in which to show that.
    for (uint64_t rest = endpoints; rest; rest &= rest - 1)
        recorder->interval->service[__builtin_ctzll(rest)].lost &= ~recorder_slot_bit(now_ns);
}

struct tally *recorder_tally(struct recorder *recorder, bool measured, uint32_t type)
{
    return measured ? &recorder->interval->measured[type] : &recorder->interval->unmeasured[type];
}

void recorder_count_start(struct recorder *recorder, struct job *job, int64_t noticed_ns,
                          int64_t free_since_ns, int64_t now_ns)
{
    job->parts_ns[PART_CONNECTION_WAIT] = MAX(free_since_ns - noticed_ns, 0);
    histogram_record(&recorder->interval->loop_lag_us,
                     to_us(now_ns - job->due_ns - job->parts_ns[PART_CONNECTION_WAIT]));
    histogram_record(&recorder->interval->connection_wait_us,
                     to_us(job->parts_ns[PART_CONNECTION_WAIT]));
}

static void count_outcome(Pb__Outcomes *outcomes, const struct job *job,
                          enum attempt_outcome ending, bool is_over_limit)
{
    outcomes->committed += ending == ATTEMPT_COMMITTED;
    outcomes->rolled_back += ending == ATTEMPT_ROLLED_BACK;
    outcomes->failed += ending == ATTEMPT_FAILED;
    outcomes->unknown += ending == ATTEMPT_UNKNOWN;
    outcomes->retries += job->retries;
    outcomes->late += is_over_limit;
    outcomes->retried += job->retries > 0;
    outcomes->serialization_failures += job->failure == FAILURE_SERIALIZATION;
    outcomes->deadlock_failures += job->failure == FAILURE_DEADLOCK;
}

// A latency and the second in which the transaction ended leave two possible seconds in which it
// was due. Returns whether it was due in the earlier one. See wrapped_latency_us in interval.proto.
static bool is_wrapped(const struct recorder *recorder, int64_t due_ns, uint64_t age_us)
{
    return due_ns < ((int64_t)recorder->second - (int64_t)(age_us / US_PER_S)) * NS_PER_S;
}

static void count_latency(struct recorder *recorder, struct tally *tally, const struct job *job,
                          uint64_t latency_us)
{
    uint64_t rest_us = latency_us;
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++) {
        uint64_t part_us =
            part == PART_LOOP_LAG ? rest_us : MIN(to_us(job->parts_ns[part]), rest_us);
        if (part_us == 0 && (latency_parts[part].needs || !latency_parts[part].histogram_offset))
            continue;
        rest_us -= part_us;
        *latency_part_sum_us(&tally->time, part) += part_us;
        if (latency_parts[part].histogram_offset)
            histogram_record(&tally->parts_us[part], part_us);
    }
    histogram_record(&tally->latency_us, latency_us);
    if (is_wrapped(recorder, job->due_ns, latency_us))
        histogram_record(&tally->wrapped_latency_us, latency_us);
}

// Returns the fraction of a transaction's running time that came before `at_ns`, in parts per
// million.
static int64_t work_before_ppm(int64_t at_ns, int64_t began_ns, int64_t ended_ns)
{
    if (at_ns > ended_ns || at_ns <= began_ns)
        return at_ns > ended_ns ? PPM : 0;
    return llround(PPM * (double)(at_ns - began_ns) / (double)(ended_ns - began_ns));
}

// Spreads the credit for one completed transaction over the seconds in which it ran, and over the
// edges of the measured interval. Time spent in the queue gets no credit, so a backlog cannot raise
// the throughput.
static void count_work(struct recorder *recorder, struct tally *tally, bool measured,
                       int64_t began_ns, int64_t now_ns)
{
    int64_t inside_ppm = work_before_ppm(recorder->end_ns, began_ns, now_ns) -
                         work_before_ppm(recorder->measure_from_ns, began_ns, now_ns);
    tally->crossing_work_ppm += MAX(inside_ppm, 0) - (measured ? PPM : 0);
    int64_t start_ns = recorder->measure_from_ns;
    tally->warmup_work_ppm +=
        (uint64_t)(work_before_ppm(start_ns, began_ns, now_ns) -
                   work_before_ppm(start_ns - start_ns % NS_PER_S, began_ns, now_ns));
    int64_t until_ns = recorder->second * NS_PER_S;
    for (size_t back = 0; until_ns > began_ns && back < EARLIER_WORK_SECONDS; back++) {
        int64_t from_ns = back + 1 < EARLIER_WORK_SECONDS ? until_ns - NS_PER_S : began_ns;
        tally->earlier_work_ppm[back] += (uint64_t)(work_before_ppm(until_ns, began_ns, now_ns) -
                                                    work_before_ppm(from_ns, began_ns, now_ns));
        tally->earlier_seconds = MAX(tally->earlier_seconds, back + 1);
        until_ns = from_ns;
    }
}

// Records the ages of `count` transactions that will never complete, and returns the tally in which
// they were recorded.
static struct tally *count_undone(struct recorder *recorder, uint32_t type, enum due_fate fate,
                                  int64_t age_ns, uint64_t count)
{
    int64_t now_ns = recorder_now_ns(recorder);
    if (recorder->hooks.work_ended && count > 0)
        recorder->hooks.work_ended(recorder->hooks.context, type, fate, count, now_ns, age_ns);
    struct tally *tally = recorder_tally(recorder, overlaps_interval(recorder, now_ns), type);
    histogram_record_many(&tally->undone_us, to_us(age_ns), count);
    if (is_wrapped(recorder, now_ns - age_ns, to_us(age_ns)))
        histogram_record_many(&tally->wrapped_undone_us, to_us(age_ns), count);
    return tally;
}

static void note_ending_time(struct recorder *recorder, bool measured, int64_t now_ns)
{
    if (recorder->is_counted && measured)
        recorder->interval->last_ending_ns = MAX(recorder->interval->last_ending_ns, now_ns);
}

void recorder_count_ending(struct recorder *recorder, const struct job *job,
                           enum attempt_outcome ending, int64_t now_ns)
{
    uint32_t type = job->type;
    bool measured = recorder_measures(recorder, job->due_ns, now_ns);
    bool completed = attempt_completed(ending);
    uint64_t latency_us = to_us(now_ns - job->due_ns);
    bool is_over_limit = completed && recorder->latency_limit_ns > 0 &&
                         now_ns - job->due_ns > recorder->latency_limit_ns;

    if (ending == ATTEMPT_COMMITTED)
        recorder_count_service(recorder, job, now_ns);
    struct tally *tally = recorder_tally(recorder, measured, type);
    count_outcome(&tally->outcomes, job, ending, is_over_limit);
    note_ending_time(recorder, measured, now_ns);
    if (ending == ATTEMPT_FAILED)
        tally->outcomes.failed_busy_us += to_us(now_ns - job->began_ns);
    if ((ending == ATTEMPT_FAILED || ending == ATTEMPT_ROLLED_BACK) && !job->is_on_replica &&
        recorder_shows_service(recorder, type))
        recorder->interval->service[job->endpoint].failed |= recorder_slot_bit(now_ns);
    if (completed) {
        count_latency(recorder, tally, job, latency_us);
        if (recorder->has_rate)
            spread_record(&tally->start_lag_us, to_us(job->began_ns - job->due_ns));
        count_work(recorder, tally, measured, job->began_ns, now_ns);
    } else if (job->was_abandoned) {
        count_undone(recorder, type, DUE_ABANDONED, now_ns - job->due_ns, 1)->uncredited++;
    }
    if (recorder->hooks.work_ended && (completed || !job->was_abandoned))
        recorder->hooks.work_ended(recorder->hooks.context, type,
                                   completed                  ? DUE_COMPLETED
                                   : ending == ATTEMPT_FAILED ? DUE_FAILED
                                                              : DUE_UNANSWERED,
                                   1, now_ns, now_ns - job->due_ns);
    struct interval *interval = recorder->interval;
    if (interval->endpoint_count == 0)
        return;

    struct endpoint_tally *endpoint =
        &(measured ? interval->endpoints : interval->unmeasured_endpoints)[job->endpoint];
    count_outcome(&endpoint->outcomes, job, ending, is_over_limit);
    if (completed) {
        endpoint->leading_count += recorder->catalog->types[type]->is_leading != 0;
        histogram_record(&endpoint->latency_us, latency_us);
    }
}

void recorder_count_command(struct recorder *recorder, const struct job *job, uint32_t command,
                            int64_t latency_ns, bool is_unmatched, int64_t now_ns)
{
    struct tally *tally =
        recorder_tally(recorder, recorder_measures(recorder, job->due_ns, now_ns), job->type);
    if (command >= tally->command_count)
        return;
    histogram_record(&tally->commands_us[command], to_us(latency_ns));
    tally->commands_unmatched[command] += is_unmatched;
}

void recorder_count_queueing(struct recorder *recorder, uint32_t type, int64_t due_ns,
                             int64_t now_ns)
{
    bool measured = recorder_measures(recorder, due_ns, now_ns);
    histogram_record(&recorder_tally(recorder, measured, type)->queued_us, to_us(now_ns - due_ns));
}

void recorder_count_open(struct recorder *recorder, uint32_t type, int64_t age_ns, uint64_t count)
{
    histogram_record_many(&recorder_tally(recorder, true, type)->open_at_end_us, to_us(age_ns),
                          count);
}

void recorder_count_skipped(struct recorder *recorder, uint32_t type, int64_t age_ns,
                            uint64_t count)
{
    int64_t now_ns = recorder->advanced_ns;
    bool measured = recorder_measures(recorder, now_ns - age_ns, now_ns);
    struct tally *tally = recorder_tally(recorder, measured, type);
    note_ending_time(recorder, measured, now_ns);
    tally->outcomes.skipped += count;
    histogram_record_many(&tally->skipped_us, to_us(age_ns), count);
    count_undone(recorder, type, DUE_NEVER_BEGUN, age_ns, count);
}

void recorder_count_backlog(struct recorder *recorder, uint32_t type, int64_t age_ns,
                            uint64_t count)
{
    recorder_tally(recorder, false, type)->outcomes.backlog += count;
    histogram_record_many(&recorder->interval->backlog_us, to_us(age_ns), count);
    count_undone(recorder, type, DUE_NEVER_BEGUN, age_ns, count);
}

void recorder_count_unfinished(struct recorder *recorder, uint32_t type, int64_t age_ns,
                               uint64_t retries)
{
    struct tally *tally = recorder_tally(recorder, false, type);
    tally->outcomes.unfinished++;
    tally->outcomes.retries += retries;
    histogram_record(&tally->unfinished_us, to_us(age_ns));
    count_undone(recorder, type, DUE_ABANDONED, age_ns, 1)->uncredited++;
}
