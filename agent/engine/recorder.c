#include "agent/engine/recorder.h"

#include <sys/param.h>

void recorder_init(struct recorder *recorder, const Pb__Workload *workload, uint32_t endpoints,
                   struct recorder_hooks hooks)
{
    *recorder = (struct recorder){
        .interval = interval_new(TRANSACTION_TYPES, endpoints),
        .measure_from_ns = workload->warmup_ns,
        .end_ns = workload->warmup_ns + workload->duration_ns,
        .hooks = hooks,
    };
}

void recorder_fini(struct recorder *recorder)
{
    interval_free(recorder->interval);
}

static uint64_t to_us(int64_t ns)
{
    return (uint64_t)(MAX(ns, 0) / NS_PER_US);
}

static int64_t second_end_ns(const struct recorder *recorder)
{
    return ((int64_t)recorder->second + 1) * NS_PER_S;
}

void recorder_probe(struct recorder *recorder, int64_t now_ns)
{
    int64_t until_ns = MIN(now_ns, second_end_ns(recorder) - 1);
    for (; recorder->next_probe_ns <= until_ns; recorder->next_probe_ns += PROBE_PERIOD_NS)
        histogram_record(&recorder->interval->loop_lag_us, to_us(now_ns - recorder->next_probe_ns));
}

static void end_second(struct recorder *recorder, int64_t now_ns)
{
    // A stall must show in the seconds that it covered, which may be the last measured ones.
    recorder_probe(recorder, now_ns);
    int64_t end_ns = second_end_ns(recorder);
    bool measured =
        MAX(end_ns - NS_PER_S, recorder->measure_from_ns) < MIN(end_ns, recorder->end_ns);
    recorder->hooks.second_ended(recorder->hooks.context, recorder->interval, recorder->second,
                                 measured);
    interval_reset(recorder->interval);
    recorder->second++;
}

void recorder_advance(struct recorder *recorder, int64_t now_ns)
{
    for (;;) {
        if (!recorder->ended && recorder->end_ns <= MIN(now_ns, second_end_ns(recorder))) {
            recorder->ended = true;
            recorder->hooks.interval_ended(recorder->hooks.context, now_ns);
        }
        if (now_ns < second_end_ns(recorder))
            return;
        end_second(recorder, now_ns);
    }
}

void recorder_stop(struct recorder *recorder, int64_t at_ns, int64_t now_ns)
{
    recorder->end_ns = MIN(recorder->end_ns, MAX(MAX(at_ns, now_ns + 1), 0));
}

void recorder_close(struct recorder *recorder, int64_t now_ns)
{
    end_second(recorder, now_ns);
}

bool recorder_measures(const struct recorder *recorder, int64_t from_ns, int64_t to_ns)
{
    return from_ns >= recorder->measure_from_ns && to_ns < recorder->end_ns;
}

static struct tally *tally_of(struct recorder *recorder, bool measured, enum transaction_type type)
{
    return measured ? &recorder->interval->measured[type] : &recorder->interval->unmeasured[type];
}

void recorder_count_start(struct recorder *recorder, int64_t lag_ns, int64_t connection_wait_ns)
{
    histogram_record(&recorder->interval->loop_lag_us, to_us(lag_ns));
    histogram_record(&recorder->interval->connection_wait_us, to_us(connection_wait_ns));
}

static void count_outcome(Pb__Outcomes *outcomes, const struct job *job, enum job_ending ending)
{
    outcomes->committed += ending == JOB_COMMITTED;
    outcomes->rolled_back += ending == JOB_ROLLED_BACK;
    outcomes->failed += ending == JOB_FAILED;
    outcomes->unknown += ending == JOB_UNKNOWN;
    outcomes->retries += job->retries;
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

void recorder_count_ending(struct recorder *recorder, const struct job *job, enum job_ending ending,
                           int64_t now_ns)
{
    enum transaction_type type = job->transaction.type;
    bool measured = recorder_measures(recorder, job->due_ns, now_ns);
    bool completed = ending == JOB_COMMITTED || ending == JOB_ROLLED_BACK;
    uint64_t latency_us = to_us(now_ns - job->due_ns);

    struct tally *tally = tally_of(recorder, measured, type);
    count_outcome(&tally->outcomes, job, ending);
    if (completed)
        count_latency(tally, job, latency_us);
    if (completed && measured)
        transaction_count_inputs(&job->transaction, recorder->interval);
    if (!measured || recorder->interval->endpoint_count == 0)
        return;

    struct endpoint_tally *endpoint = &recorder->interval->endpoints[job->endpoint];
    count_outcome(&endpoint->outcomes, job, ending);
    if (completed) {
        endpoint->headline_count += type == TRANSACTION_NEW_ORDER;
        histogram_record(&endpoint->latency_us, latency_us);
    }
}

void recorder_count_queueing(struct recorder *recorder, int64_t due_ns, int64_t now_ns)
{
    bool measured = recorder_measures(recorder, due_ns, now_ns);
    histogram_record(&tally_of(recorder, measured, TRANSACTION_DELIVERY)->queued_us,
                     to_us(now_ns - due_ns));
}

void recorder_count_waits(struct recorder *recorder, const struct pacing *pacing, bool measured,
                          enum transaction_type done, enum transaction_type next,
                          struct waits waits)
{
    struct tally *tally = tally_of(recorder, measured, done);
    double bin = (double)waits.think_ns * THINK_BINS_PER_MEAN / pacing->mean_think_ns[done];
    tally->think_bins[MIN((size_t)bin, THINK_BINS - 1)]++;
    spread_record(&tally->think_us, to_us(waits.think_ns));
    spread_record(&tally_of(recorder, measured, next)->keying_us, to_us(waits.keying_ns));
}

void recorder_count_open(struct recorder *recorder, enum transaction_type type, int64_t due_ns)
{
    histogram_record(&tally_of(recorder, true, type)->open_at_end_us,
                     to_us(recorder->end_ns - due_ns));
}

void recorder_count_unfinished(struct recorder *recorder, enum transaction_type type,
                               int64_t age_ns, uint64_t retries)
{
    struct tally *tally = tally_of(recorder, false, type);
    tally->outcomes.unfinished++;
    tally->outcomes.retries += retries;
    histogram_record(&tally->unfinished_us, to_us(age_ns));
}
