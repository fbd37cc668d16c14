#include "agent/engine/rate_arrivals.h"

#include "agent/engine/schedule.h"
#include "common/base/random.h"
#include "common/measure/catalog.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

// Arrivals that never begin are recorded in groups of nearly equal age, so that a huge backlog
// takes little work to record. A group spans this much time, or the histograms' precision if that
// is more.
#define SHORTEST_AGE_GROUP_NS (100 * NS_PER_US)

// Even a healthy run can end with a few transactions waiting, and leaving them out would bias the
// latencies. So they may still begin during a grace period, of this length plus a few transactions'
// time, provided that it is long enough for all of them.
#define GRACE_NS NS_PER_S

enum {
    AGE_GROUPS_PER_AGE = 2048,
    GRACE_TRANSACTIONS = 4,
};

struct rate_arrivals {
    struct arrivals arrivals;
    struct job_source source;
    const Pb__Workload *workload;
    struct recorder *recorder;
    struct schedule_cursor oldest; // the first arrival that has neither begun nor been dropped
    struct schedule_cursor coming; // the first arrival that has not been counted as due yet
    int64_t woke_ns;               // when the loop last found jobs due after having had none
    // In a --transactions run, the pool's number of arrivals and the due time of its last one. In
    // other runs, both hold their types' maximum values.
    uint64_t total;
    int64_t last_due_ns;

    uint32_t connections;
    uint32_t skipping_connection;
    uint64_t ended; // how many transactions have ended
    double busy_ns; // the total time for which those transactions held a connection
    // The end of the grace period. Jobs that are still waiting then are recorded as backlog.
    int64_t last_start_ns;

    // For dividing dropped arrivals among the transaction types according to the mix. Each type in
    // turn takes its share of what the earlier types have left.
    size_t type_count;
    struct {
        uint64_t weight_from_here;
        uint64_t remainder;
    } mix[MAX_TRANSACTION_TYPES];
};

static size_t count_waiting(const struct arrivals *arrivals)
{
    const struct rate_arrivals *self = (const struct rate_arrivals *)arrivals;
    return self->coming.index - self->oldest.index;
}

// While jobs are waiting, each connection takes the next one as soon as it is free. So an
// overloaded pool needs no timer.
static int64_t next_due_ns(const struct arrivals *arrivals)
{
    const struct rate_arrivals *self = (const struct rate_arrivals *)arrivals;
    return count_waiting(arrivals) > 0 || self->coming.index == self->total ? INT64_MAX
                                                                            : self->coming.due_ns;
}

static uint64_t pass_coming(struct rate_arrivals *self, int64_t until_ns)
{
    return until_ns <= self->last_due_ns
               ? schedule_pass(&self->coming, until_ns)
               : schedule_pass_at_most(&self->coming, until_ns, self->total - self->coming.index);
}

// Counts the arrivals that have become due. It stops at the end of the recorder's current second,
// which may be in the past while the recorder catches up after a pause.
static void count_due(struct rate_arrivals *self, int64_t now_ns)
{
    struct recorder *recorder = self->recorder;
    int64_t until_ns = MIN(MIN(now_ns + 1, recorder->end_ns), recorder_second_end_ns(recorder));
    uint64_t unmeasured = pass_coming(self, MIN(until_ns, recorder->measure_from_ns));
    uint64_t measured = pass_coming(self, until_ns);
    recorder->interval->rate.due += unmeasured + measured;
    recorder->interval->rate.measured_due += measured;
}

static void collect(struct arrivals *arrivals, int64_t now_ns)
{
    struct rate_arrivals *self = (struct rate_arrivals *)arrivals;
    if (next_due_ns(arrivals) <= now_ns)
        self->woke_ns = now_ns;
    count_due(self, now_ns);
}

// Returns when the job could first have been started if a connection had been free. That is its due
// time, plus any delay for which the loop is to blame: waking late, or its latest pause.
static int64_t noticed_ns(const struct rate_arrivals *self, int64_t due_ns)
{
    const struct recorder *recorder = self->recorder;
    int64_t seen_ns = MAX(due_ns, self->woke_ns);
    return seen_ns + MAX(recorder->pause_end_ns - MAX(seen_ns, recorder->pause_start_ns), 0);
}

static void take(struct arrivals *arrivals, struct job *job, int64_t free_since_ns, int64_t now_ns)
{
    struct rate_arrivals *self = (struct rate_arrivals *)arrivals;
    self->source.draw(self->source.context, job);
    job->due_ns = self->oldest.due_ns;
    recorder_count_start(self->recorder, job, noticed_ns(self, job->due_ns), free_since_ns, now_ns);
    // A deferred transaction's response time is the time taken to queue it. With --rate no terminal
    // does that, so it is recorded as zero.
    if (self->recorder->catalog->types[job->type]->deferred)
        recorder_count_queueing(self->recorder, job->type, now_ns, now_ns);
    schedule_step(&self->oldest);
    if (count_waiting(arrivals) == 0)
        count_due(self, now_ns);
}

static void note_ending(struct arrivals *arrivals, const struct job *job, int64_t now_ns)
{
    struct rate_arrivals *self = (struct rate_arrivals *)arrivals;
    self->recorder->interval->rate.overdue +=
        job->due_ns < self->last_due_ns && now_ns > self->last_due_ns;
    self->ended++;
    self->busy_ns += (double)(now_ns - job->began_ns);
}

typedef void count_unbegun(struct recorder *recorder, uint32_t type, int64_t age_ns,
                           uint64_t count);

static void deal_to_types(struct rate_arrivals *self, count_unbegun *record, int64_t age_ns,
                          uint64_t count)
{
    for (uint32_t type = 0; type < self->type_count && count > 0; type++) {
        unsigned __int128 owed =
            (unsigned __int128)count * self->workload->deck[type] + self->mix[type].remainder;
        uint64_t dealt = (uint64_t)(owed / self->mix[type].weight_from_here);
        self->mix[type].remainder = (uint64_t)(owed % self->mix[type].weight_from_here);
        if (dealt > 0)
            record(self->recorder, type, age_ns, dealt);
        if (dealt > 0 && record == recorder_count_skipped && self->source.note_skipped)
            self->source.note_skipped(self->source.context, self->skipping_connection, type, dealt);
        count -= dealt;
    }
}

// Drops up to `most` arrivals that were due before `until_ns`, and records them with their ages at
// `at_ns`. They are handled in groups. The oldest of a group is recorded with its exact age, and
// the others with the lowest age that the group could contain.
static uint64_t give_up(struct rate_arrivals *self, count_unbegun *record, uint64_t most,
                        int64_t until_ns, int64_t at_ns)
{
    uint64_t given_up = 0;
    while (self->oldest.due_ns < until_ns && given_up < most) {
        int64_t age_ns = at_ns - self->oldest.due_ns;
        int64_t width_ns = MAX(age_ns / AGE_GROUPS_PER_AGE, SHORTEST_AGE_GROUP_NS);
        int64_t group_end_ns = MIN(self->oldest.due_ns + width_ns, until_ns);
        uint64_t count = schedule_pass_at_most(&self->oldest, group_end_ns, most - given_up);
        given_up += count;
        deal_to_types(self, record, age_ns, 1);
        // All were due before the load's end. A lower age would put them outside a stopped run.
        int64_t latest_due_ns = MIN(group_end_ns, self->recorder->end_ns - 1);
        deal_to_types(self, record, MAX(at_ns - latest_due_ns, 0), count - 1);
    }
    return given_up;
}

static void write_off_backlog(struct arrivals *arrivals)
{
    struct rate_arrivals *self = (struct rate_arrivals *)arrivals;
    int64_t now_ns = recorder_now_ns(self->recorder);
    give_up(self, recorder_count_backlog, count_waiting(arrivals), now_ns + 1, now_ns);
}

static uint64_t skip_stale(struct arrivals *arrivals, uint32_t connection, uint64_t most,
                           int64_t now_ns)
{
    struct rate_arrivals *self = (struct rate_arrivals *)arrivals;
    if (now_ns > self->last_start_ns)
        write_off_backlog(arrivals);
    int64_t limit_ns = self->workload->latency_limit_ns;
    if (limit_ns == 0 || self->oldest.due_ns >= now_ns - limit_ns)
        return 0;
    collect(arrivals, now_ns);
    self->skipping_connection = connection;
    return give_up(self, recorder_count_skipped, MIN(most, count_waiting(arrivals)),
                   now_ns - limit_ns, now_ns);
}

static void end_load(struct arrivals *arrivals)
{
    struct rate_arrivals *self = (struct rate_arrivals *)arrivals;
    int64_t end_ns = self->recorder->end_ns;
    struct rate_arrivals copy = *self;
    give_up(&copy, recorder_count_open, count_waiting(arrivals), end_ns, end_ns);

    double each_ns = self->ended > 0 ? self->busy_ns / (double)self->ended : 0;
    // The grace period takes at most half of the drain, so that the last jobs to begin have time to
    // end.
    double allowed_ns =
        fmin(GRACE_NS + GRACE_TRANSACTIONS * each_ns, (double)self->workload->drain_limit_ns / 2);
    self->last_start_ns = end_ns + (int64_t)allowed_ns;
    if (each_ns * ceil((double)count_waiting(arrivals) / self->connections) >= allowed_ns)
        write_off_backlog(arrivals);
}

static void release(struct arrivals *arrivals)
{
    free(arrivals);
}

struct arrivals *rate_arrivals_new(struct job_source source, const Pb__Workload *workload,
                                   const struct pool_layout *pool, struct recorder *recorder)
{
    struct rate_arrivals *self = memory_new(1, sizeof *self);
    self->arrivals = (struct arrivals){
        .waiting = count_waiting,
        .take = take,
        .free = release,
        .next_ns = next_due_ns,
        .collect = collect,
        .note_ending = note_ending,
        .skip_stale = skip_stale,
        .end_second = collect,
        .end_load = end_load,
        .abandon = write_off_backlog,
    };
    self->source = source;
    self->workload = workload;
    self->recorder = recorder;
    schedule_begin(&self->oldest, workload, pool);
    self->coming = self->oldest;
    self->total = UINT64_MAX;
    self->last_due_ns = self->last_start_ns = INT64_MAX;
    self->connections = pool->connections;
    if (workload->transactions_per_unit > 0) {
        struct schedule_cursor last = self->oldest;
        self->total = workload->transactions_per_unit * pool->units;
        schedule_pass_at_most(&last, catalog_end_ns(workload), self->total - 1);
        self->last_due_ns = last.due_ns;
    }

    // Each pool starts at a random point in the mix. Otherwise, if each pool dropped only a few
    // arrivals, all would assign them to the same types.
    struct random random = random_stream(self->oldest.seed, ~(uint64_t)pool->first_unit);
    self->type_count = MIN(workload->n_deck, workload->catalog->n_types);
    uint64_t weight = 0;
    for (size_t type = self->type_count; type-- > 0;) {
        weight += workload->deck[type];
        self->mix[type].weight_from_here = MAX(weight, 1);
        self->mix[type].remainder = random_next(&random) % MAX(weight, 1);
    }
    return &self->arrivals;
}
