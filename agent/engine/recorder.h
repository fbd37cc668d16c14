// A loop's accounts: which second and which phase each event belongs to. Nothing here reads a
// clock. Times count from the start of the run. One thread at a time.
#pragma once

#include "agent/engine/job.h"
#include "agent/workloads/tpcc/terminal.h"
#include "common/base/clock.h"

// The loop's lateness is sampled this often, so that it is known also when no terminal is due.
#define PROBE_PERIOD_NS (20 * NS_PER_MS)

struct recorder_hooks {
    // The measured interval is over, and nothing that happened later has been recorded.
    void (*interval_ended)(void *context, int64_t now_ns);
    // `measured` says whether the second overlaps the measured interval.
    void (*second_ended)(void *context, const struct interval *interval, uint32_t second,
                         bool measured);
    void *context;
};

// Others may read the fields and record into `interval`.
struct recorder {
    struct interval *interval; // the current second
    uint32_t second;
    int64_t measure_from_ns;
    int64_t end_ns; // of the measured interval; no terminal becomes due from then on
    bool ended;
    int64_t next_probe_ns;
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
// Ends the last second.
void recorder_close(struct recorder *recorder, int64_t now_ns);

// Whether something lay wholly inside the measured interval (5.4.2).
bool recorder_measures(const struct recorder *recorder, int64_t from_ns, int64_t to_ns);

// The loop has woken for next_probe_ns. Probes that it slept through count too.
void recorder_probe(struct recorder *recorder, int64_t now_ns);
void recorder_count_start(struct recorder *recorder, int64_t lag_ns, int64_t connection_wait_ns);
void recorder_count_ending(struct recorder *recorder, const struct job *job, enum job_ending ending,
                           int64_t now_ns);
void recorder_count_queueing(struct recorder *recorder, int64_t due_ns, int64_t now_ns);
// The waits of a terminal that has just moved on from a transaction of type `done`.
void recorder_count_waits(struct recorder *recorder, const struct pacing *pacing, bool measured,
                          enum transaction_type done, enum transaction_type next,
                          struct waits waits);
void recorder_count_open(struct recorder *recorder, enum transaction_type type, int64_t due_ns);
void recorder_count_unfinished(struct recorder *recorder, enum transaction_type type,
                               int64_t age_ns, uint64_t retries);
