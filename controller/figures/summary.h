// The figures of one run, built from its journal record by record. It keeps no histogram for each
// second: for a time series, read the journal again (journal.h). One thread builds it; once
// finished, any may read it. Times count from the start of the run, warm-up included.
#pragma once

#include "common/base/error.h"
#include "common/measure/interval.h"
#include "common/tpcc/tpcc.h"
#include "controller/figures/outages.h"
#include "controller/journal/record.h"
#include "controller/verdict/verdict.h"

enum agent_state {
    AGENT_RUNNING, // the journal ends before the agent did
    AGENT_FINISHED,
    AGENT_LOST,
};

struct agent_summary {
    const Pb__AgentPlan *plan;
    bool spare; // it had no warehouses; it counts as finished
    enum agent_state state;
    Pb__AgentStatus *status;            // its latest; never NULL, nor is its `time`
    Pb__Reconciliation *reconciliation; // or NULL
    Pb__AgentLost *loss;                // or NULL
    double busy_share;                  // of its busiest loop, 0 to 1
};

struct transaction_summary {
    // The measured interval. Its open_at_end_us and unfinished_us stay empty: see below.
    struct tally measured;
    Pb__Outcomes whole_run;
    struct histogram open_at_end_us; // open when the measured interval ended, by their age then
    struct histogram unfinished_us;  // abandoned at the drain limit, by their age then
    uint64_t inputs_counted;         // completed transactions that the input counts cover
};

// Texts from agents, servers and users are made printable, but need escaping for markup.
struct summary {
    Pb__Header *header;           // NULL until the first record
    const Pb__Workload *workload; // the header's
    struct record_order order;    // next_second is the number of seconds recorded
    Pb__Stopped *stopped;         // or NULL
    Pb__End *end;                 // or NULL
    char *damage;                 // why the journal could not be read to its end, or NULL

    // The measured interval as far as it was recorded, or the header's window if it has one.
    int64_t from_ns;
    int64_t to_ns;

    struct transaction_summary transactions[TRANSACTION_TYPES];
    // Errors of the whole run, commonest first. Inputs, loop lag, connection wait and endpoints
    // of the measured interval. Its tallies stay empty.
    struct interval *fleet;
    size_t agent_count;
    struct agent_summary *agents;
    struct outages outages;

    // Set by summary_finish.
    bool complete;       // ran for as long as planned, and the journal is whole
    int64_t load_end_ns; // when terminals stopped beginning transactions
    double measured_s;
    double nopm;
    bool has_efficiency; // paced as the standard says
    double efficiency;   // percent
    Pb__TimeSplit time;  // over all transaction types
    struct verdict verdict;
};

enum {
    NAMED_PERCENTILES = 5
};

// Those that result.json holds and --require knows.
extern const struct named_percentile {
    const char *name; // p999
    double percent;
} named_percentiles[NAMED_PERCENTILES];

struct summary *summary_new(void);
// False, with nothing added, for a record that record_check refuses.
bool summary_add(struct summary *summary, const Pb__Record *record, struct error *error);
// Call once, after the last record; there must have been a Header.
void summary_finish(struct summary *summary);
// The finished summary of a result folder, up to its journal's last whole record. NULL if not even
// the Header can be read.
struct summary *summary_load(const char *folder, struct error *error);
// NULL is fine.
void summary_free(struct summary *summary);

// Whether any of that second lies between from_ns and to_ns.
bool summary_covers_second(const struct summary *summary, uint32_t second);
// Whether a tally of that second counts in the measured figures.
bool summary_counts_tally(const struct summary *summary, uint32_t second, const Pb__Tally *tally);
// What the terminal waited for: the latency, but for Delivery the time to queue it.
const struct histogram *summary_response_us(const struct summary *summary,
                                            enum transaction_type type);
// Over all transaction types: the whole run's outcomes, and the measured interval's completions.
Pb__Outcomes summary_whole_run(const struct summary *summary);
uint64_t summary_completed(const struct summary *summary);
// Adds up the agents' reconciliations; `error` is that of one that failed. False if any is missing.
bool summary_reconcile(const struct summary *summary, Pb__Reconciliation *total);
double time_split_total_us(const Pb__TimeSplit *time);
// "finished" or "lost"; an agent that the journal leaves running is lost to the report.
const char *agent_state_name(enum agent_state state);
// As the options spell them.
const char *summary_isolation_name(const struct summary *summary);
const char *summary_sql_name(const struct summary *summary);
