// Records one loop's measurements. It assigns each event to its second, and decides whether it
// belongs to the measured interval or to the warm-up or the drain. Nothing here reads a clock.
// Times count from the start of the run. Only one thread at a time may use it.
#pragma once

#include "agent/engine/job.h"
#include "common/base/clock.h"
#include "common/measure/due_times.h"
#include "common/measure/interval.h"
#include "run.pb-c.h"

// The period of the loop's probe, a regular wake-up. Each probe samples the loop lag, so that it is
// known even when no job is due, and notes whether jobs are waiting for the database.
#define PROBE_PERIOD_NS SERVICE_SLOT_NS

struct recorder_hooks {
    // Called when the measured interval ends, before any later event is recorded.
    void (*interval_ended)(void *context, int64_t now_ns);
    // Called when a second ends. `measured` says whether it overlaps the measured interval.
    void (*second_ended)(void *context, const struct interval *interval, uint32_t second,
                         bool measured);
    void *context;
    // Called when `count` transactions end, `age_ns` after they were due. It may be NULL.
    void (*work_ended)(void *context, uint32_t type, enum due_fate fate, uint64_t count,
                       int64_t now_ns, int64_t age_ns);
};

// Other modules may read the fields, and may add their own counts to `interval`.
struct recorder {
    const Pb__Catalog *catalog;
    bool read_only;
    bool has_rate;
    bool counts_crossing;
    bool is_counted;           // true in a --transactions run
    int64_t latency_limit_ns;  // 0 for none
    struct interval *interval; // the measurements of the current second
    uint32_t second;
    int64_t measure_from_ns;
    int64_t end_ns; // the end of the measured interval; no job becomes due from then on
    bool ended;
    int64_t next_probe_ns;
    int64_t advanced_ns;
    // The total time for which the loop's thread did not run, and so read no answers.
    int64_t paused_ns;
    int64_t pause_start_ns; // this and the next field give the latest such pause
    int64_t pause_end_ns;
    // Bit masks of endpoints, which the next probe records: those that a job is waiting for, and
    // those that are being reconnected. The loop recomputes them after each probe.
    uint64_t waiting_endpoints;
    uint64_t dialing_endpoints;
    // Endpoints that cannot reach some of their rows. This counts as a lost connection for as long
    // as it lasts.
    uint64_t cut_off_endpoints;
    // Slow transactions in this second that had a TCP retransmission; see AgentStatus.
    uint64_t retransmitted;
    struct recorder_hooks hooks;
};

void recorder_init(struct recorder *recorder, const Pb__Workload *workload, uint32_t endpoints,
                   struct recorder_hooks hooks);
void recorder_fini(struct recorder *recorder);

// Moves the recorder's time forward, and calls the hooks for each second that has ended and for the
// end of the measured interval. Call it with each new reading of the clock, before recording or
// starting anything at that time.
void recorder_advance(struct recorder *recorder, int64_t now_ns);
// Ends the measured interval early, at `at_ns`, or now if that time has already passed.
void recorder_stop(struct recorder *recorder, int64_t at_ns, int64_t now_ns);
// Ends the current second. Call it only for the run's last second; recorder_advance ends the
// others.
void recorder_end_second(struct recorder *recorder, int64_t now_ns);
int64_t recorder_second_end_ns(const struct recorder *recorder);

// Returns whether a transaction that was due at `from_ns` and ended at `to_ns` counts in the
// measured interval. Workload.counts_crossing says what happens to one that crosses the interval's
// edge.
bool recorder_measures(const struct recorder *recorder, int64_t from_ns, int64_t to_ns);

// Call this when the loop wakes for `next_probe_ns`. It records the loop lag of that probe, and of
// every later one that the loop missed, which corrects for coordinated omission.
void recorder_probe(struct recorder *recorder, int64_t now_ns);
// Each second is divided into time slots, with one bit for each. Returns the bit of the slot that
// contains `at_ns`.
uint64_t recorder_slot_bit(int64_t at_ns);
// Returns whether a commit of this transaction type proves that the database is available for the
// workload. If the workload writes, only a write proves that.
bool recorder_shows_service(const struct recorder *recorder, uint32_t type);
// Records that the job's ending proves the database to be available. recorder_count_ending does
// this itself for a commit.
void recorder_count_service(struct recorder *recorder, const struct job *job, int64_t now_ns);
void recorder_count_loss(struct recorder *recorder, uint32_t endpoint, int64_t now_ns);
// Notes that packets to the endpoint are not getting through just now.
void recorder_count_unacknowledged(struct recorder *recorder, uint32_t endpoint);
// Records that the endpoints in the bit mask can reach all their rows again.
void recorder_end_cut_off(struct recorder *recorder, uint64_t endpoints, int64_t now_ns);
struct tally *recorder_tally(struct recorder *recorder, bool measured, uint32_t type);
// Records the start of a job. The time from when the loop noticed that the job was due until a
// connection was free counts as waiting for a connection. The rest of the delay since it was due
// counts as loop lag.
void recorder_count_start(struct recorder *recorder, struct job *job, int64_t noticed_ns,
                          int64_t free_since_ns, int64_t now_ns);
void recorder_count_ending(struct recorder *recorder, const struct job *job,
                           enum attempt_outcome ending, int64_t now_ns);
// Records the latency of one command of a job that has just ended. `command` is its index among the
// type's commands. Call it from the workload's note_ending, with the same `now_ns`. Commands beyond
// the limit of catalog_timed_commands are ignored.
void recorder_count_command(struct recorder *recorder, const struct job *job, uint32_t command,
                            int64_t latency_ns, bool is_unmatched, int64_t now_ns);
// Records the response time of a deferred transaction type, whose user waits only until the
// transaction has been queued.
void recorder_count_queueing(struct recorder *recorder, uint32_t type, int64_t due_ns,
                             int64_t now_ns);
// Records that `count` transactions were still open when the measured interval ended, `age_ns`
// after they were due.
void recorder_count_open(struct recorder *recorder, uint32_t type, int64_t age_ns, uint64_t count);
// These two record arrivals of a --rate run that never begin: those skipped for exceeding the
// latency limit, and those left in the backlog at the end. `age_ns` is the time since they were
// due.
void recorder_count_skipped(struct recorder *recorder, uint32_t type, int64_t age_ns,
                            uint64_t count);
void recorder_count_backlog(struct recorder *recorder, uint32_t type, int64_t age_ns,
                            uint64_t count);
void recorder_count_unfinished(struct recorder *recorder, uint32_t type, int64_t age_ns,
                               uint64_t retries);
// Returns the recorder's time, but no later than the end of its current second. The two differ
// while the recorder catches up on several seconds after a pause.
int64_t recorder_now_ns(const struct recorder *recorder);
