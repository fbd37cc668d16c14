// A loop's accounts: which second and which phase each event belongs to. Nothing here reads a
// clock. Times count from the start of the run. One thread at a time.
#pragma once

#include "agent/engine/job.h"
#include "common/base/clock.h"
#include "common/measure/due_times.h"
#include "common/measure/interval.h"
#include "run.pb-c.h"

// The loop's lag is sampled this often, so that it is known also when nothing is due. So is
// whether work waits.
#define PROBE_PERIOD_NS SERVICE_SLOT_NS

struct recorder_hooks {
    // The measured interval is over, and nothing that happened later has been recorded.
    void (*interval_ended)(void *context, int64_t now_ns);
    // `measured` says whether the second overlaps the measured interval.
    void (*second_ended)(void *context, const struct interval *interval, uint32_t second,
                         bool measured);
    void *context;
    // So many transactions have just ended, at that age. It may be NULL.
    void (*work_ended)(void *context, uint32_t type, enum due_fate fate, uint64_t count,
                       int64_t now_ns, int64_t age_ns);
};

// Others may read the fields and record into `interval`.
struct recorder {
    const Pb__Catalog *catalog;
    bool read_only;
    bool has_rate;
    bool counts_crossing;
    bool is_counted;           // the run has transactions_per_unit
    int64_t latency_limit_ns;  // 0 for none
    struct interval *interval; // the current second
    uint32_t second;
    int64_t measure_from_ns;
    int64_t end_ns; // of the measured interval; nothing becomes due from then on
    bool ended;
    int64_t next_probe_ns;
    int64_t advanced_ns;
    int64_t paused_ns;      // in all: time in which the loop did not run, and so read no answers
    int64_t pause_start_ns; // of the latest such time
    int64_t pause_end_ns;
    // A bit for each endpoint, for the probes to record. The loop sets them anew after each probe.
    uint64_t waiting_endpoints;
    uint64_t dialing_endpoints;
    uint64_t cut_off_endpoints; // cannot reach some of their rows, which counts as a lasting loss
    uint64_t retransmitted;     // in the current second; see AgentStatus
    struct recorder_hooks hooks;
};

void recorder_init(struct recorder *recorder, const Pb__Workload *workload, uint32_t endpoints,
                   struct recorder_hooks hooks);
void recorder_fini(struct recorder *recorder);

// Calls the hooks for whatever has ended by now. Call it with each new reading of the clock, before
// anything is recorded or started at that time.
void recorder_advance(struct recorder *recorder, int64_t now_ns);
// Brings the end forward to `at_ns`, or to now if that has passed.
void recorder_stop(struct recorder *recorder, int64_t at_ns, int64_t now_ns);
// recorder_advance ends all but the last.
void recorder_end_second(struct recorder *recorder, int64_t now_ns);
int64_t recorder_second_end_ns(const struct recorder *recorder);

// Whether something counts among the outcomes of the measured interval; see
// Workload.counts_crossing.
bool recorder_measures(const struct recorder *recorder, int64_t from_ns, int64_t to_ns);

// The loop has woken for next_probe_ns. Probes that it slept through count too.
void recorder_probe(struct recorder *recorder, int64_t now_ns);
// The bit that stands for a moment within its second.
uint64_t recorder_slot_bit(int64_t at_ns);
// Whether a commit of this type shows that the database serves the workload.
bool recorder_shows_service(const struct recorder *recorder, uint32_t type);
// The job's ending shows that. It need not be called for a commit.
void recorder_count_service(struct recorder *recorder, const struct job *job, int64_t now_ns);
void recorder_count_loss(struct recorder *recorder, uint32_t endpoint, int64_t now_ns);
// Notes that packets to the endpoint are not getting through just now.
void recorder_count_unacknowledged(struct recorder *recorder, uint32_t endpoint);
// A bit for each endpoint that has just reached its rows again.
void recorder_end_cut_off(struct recorder *recorder, uint64_t endpoints, int64_t now_ns);
struct tally *recorder_tally(struct recorder *recorder, bool measured, uint32_t type);
// A job waits for a connection from when the loop notices it until one is free. The time before
// and after that is the loop's lag.
void recorder_count_start(struct recorder *recorder, struct job *job, int64_t noticed_ns,
                          int64_t free_since_ns, int64_t now_ns);
void recorder_count_ending(struct recorder *recorder, const struct job *job,
                           enum attempt_outcome ending, int64_t now_ns);
// One command of a job that has just ended, by its index in the type's commands. Call it from the
// workload's note_ending, with that time. Commands beyond catalog_timed_commands are left out.
void recorder_count_command(struct recorder *recorder, const struct job *job, uint32_t command,
                            int64_t latency_ns, bool is_unmatched, int64_t now_ns);
// The response of a deferred type.
void recorder_count_queueing(struct recorder *recorder, uint32_t type, int64_t due_ns,
                             int64_t now_ns);
// So many were open at the end of the measured interval, with that age.
void recorder_count_open(struct recorder *recorder, uint32_t type, int64_t age_ns, uint64_t count);
// Arrivals of a rate that are never begun, by their age now.
void recorder_count_skipped(struct recorder *recorder, uint32_t type, int64_t age_ns,
                            uint64_t count);
void recorder_count_backlog(struct recorder *recorder, uint32_t type, int64_t age_ns,
                            uint64_t count);
void recorder_count_unfinished(struct recorder *recorder, uint32_t type, int64_t age_ns,
                               uint64_t retries);
// The recorder's time, which stays within its second while seconds end after a pause.
int64_t recorder_now_ns(const struct recorder *recorder);
