#include "agent/engine/recorder.h"

#include <sys/param.h>

// A loop that runs reads the clock at every probe.
#define SHORTEST_PAUSE_NS (5 * PROBE_PERIOD_NS)
// After a longer pause, nothing is known of the database meanwhile.
#define LONGEST_BRIDGED_PAUSE_NS (500 * NS_PER_MS)

void recorder_init(struct recorder *recorder, const Pb__Workload *workload, uint32_t endpoints,
                   struct recorder_hooks hooks)
{
    *recorder = (struct recorder){
        .catalog = workload->catalog,
        .read_only = workload->read_only,
        .has_rate = workload->rate != NULL,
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
        int64_t late_ns = now_ns - recorder->next_probe_ns;
        histogram_record(&recorder->interval->loop_lag_us, to_us(late_ns));
        if (late_ns < LONGEST_BRIDGED_PAUSE_NS)
            count_waiting(recorder, recorder->next_probe_ns);
    }
}

void recorder_end_second(struct recorder *recorder, int64_t now_ns)
{
    // A stall must show in the seconds that it covered, which may be the last measured ones.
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

bool recorder_measures(const struct recorder *recorder, int64_t from_ns, int64_t to_ns)
{
    return (recorder->has_rate ? to_ns : from_ns) >= recorder->measure_from_ns &&
           to_ns < recorder->end_ns;
}

bool recorder_shows_service(const struct recorder *recorder, uint32_t type)
{
    return recorder->read_only || recorder->catalog->types[type]->writes;
}

void recorder_count_loss(struct recorder *recorder, uint32_t endpoint, int64_t now_ns)
{
    recorder->interval->service[endpoint].lost |= recorder_slot_bit(now_ns);
    recorder->dialing_endpoints |= UINT64_C(1) << endpoint;
}

void recorder_end_cut_off(struct recorder *recorder, uint64_t endpoints, int64_t now_ns)
{
    recorder->cut_off_endpoints &= ~endpoints;
    // A loss would outweigh the commit in this slot, which may be the run's last.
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
    job->connection_wait_ns = MAX(free_since_ns - noticed_ns, 0);
    histogram_record(&recorder->interval->loop_lag_us,
                     to_us(now_ns - job->due_ns - job->connection_wait_ns));
    histogram_record(&recorder->interval->connection_wait_us, to_us(job->connection_wait_ns));
}

static void count_outcome(Pb__Outcomes *outcomes, const struct job *job,
                          enum attempt_outcome ending, bool is_late)
{
    outcomes->committed += ending == ATTEMPT_COMMITTED;
    outcomes->rolled_back += ending == ATTEMPT_ROLLED_BACK;
    outcomes->failed += ending == ATTEMPT_FAILED;
    outcomes->unknown += ending == ATTEMPT_UNKNOWN;
    outcomes->retries += job->retries;
    outcomes->late += is_late;
}

static void count_latency(struct tally *tally, const struct job *job, uint64_t latency_us)
{
    uint64_t wait_us = to_us(job->connection_wait_ns);
    uint64_t retry_us = to_us(job->retry_ns);
    uint64_t database_us = to_us(job->database_ns);
    tally->time.connection_wait_us += wait_us;
    tally->time.retry_us += retry_us;
    tally->time.database_us += database_us;
    tally->time.loop_lag_us += latency_us - wait_us - retry_us - database_us;
    histogram_record(&tally->latency_us, latency_us);
    histogram_record(&tally->database_us, database_us);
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
    bool is_late = completed && recorder->latency_limit_ns > 0 &&
                   now_ns - job->due_ns > recorder->latency_limit_ns;

    if (ending == ATTEMPT_COMMITTED && !job->is_on_replica &&
        recorder_shows_service(recorder, type))
        recorder->interval->service[job->endpoint].served |= recorder_slot_bit(now_ns);
    struct tally *tally = recorder_tally(recorder, measured, type);
    count_outcome(&tally->outcomes, job, ending, is_late);
    note_ending_time(recorder, measured, now_ns);
    if (completed)
        count_latency(tally, job, latency_us);
    struct interval *interval = recorder->interval;
    if (interval->endpoint_count == 0)
        return;

    struct endpoint_tally *endpoint =
        &(measured ? interval->endpoints : interval->unmeasured_endpoints)[job->endpoint];
    count_outcome(&endpoint->outcomes, job, ending, is_late);
    if (completed) {
        endpoint->headline_count += recorder->catalog->types[type]->in_headline != 0;
        histogram_record(&endpoint->latency_us, latency_us);
    }
}

void recorder_count_command(struct recorder *recorder, const struct job *job, uint32_t command,
                            int64_t latency_ns, int64_t now_ns)
{
    struct tally *tally =
        recorder_tally(recorder, recorder_measures(recorder, job->due_ns, now_ns), job->type);
    if (command < tally->command_count)
        histogram_record(&tally->commands_us[command], to_us(latency_ns));
}

void recorder_count_queueing(struct recorder *recorder, uint32_t type, int64_t due_ns,
                             int64_t now_ns)
{
    bool measured = recorder_measures(recorder, due_ns, now_ns);
    histogram_record(&recorder_tally(recorder, measured, type)->queued_us, to_us(now_ns - due_ns));
}

void recorder_count_open(struct recorder *recorder, uint32_t type, int64_t due_ns)
{
    histogram_record(&recorder_tally(recorder, true, type)->open_at_end_us,
                     to_us(recorder->end_ns - due_ns));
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
}

void recorder_count_backlog(struct recorder *recorder, uint32_t type, int64_t age_ns,
                            uint64_t count)
{
    recorder_tally(recorder, false, type)->outcomes.backlog += count;
    histogram_record_many(&recorder_tally(recorder, true, type)->open_at_end_us, to_us(age_ns),
                          count);
    histogram_record_many(&recorder->interval->backlog_us, to_us(age_ns), count);
}

void recorder_count_unfinished(struct recorder *recorder, uint32_t type, int64_t age_ns,
                               uint64_t retries)
{
    struct tally *tally = recorder_tally(recorder, false, type);
    tally->outcomes.unfinished++;
    tally->outcomes.retries += retries;
    histogram_record(&tally->unfinished_us, to_us(age_ns));
}
