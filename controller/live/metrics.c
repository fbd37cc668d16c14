#include "controller/live/metrics.h"

#include <stdio.h>
#include <stdlib.h>

// Among them are the standard's limits for the 90th percentiles: 5, 20 and 80 seconds.
static const uint64_t bucket_bounds_us[] = {
    100,    250,    500,     1000,    2500,    5000,     10000,    25000,    50000,    100000,
    250000, 500000, 1000000, 2500000, 5000000, 10000000, 20000000, 40000000, 80000000,
};

// One metric, whose samples follow each other.
struct family {
    struct text *out;
    const char *name;
};

static struct family begin_family(struct text *out, const char *name, const char *type,
                                  const char *help)
{
    text_add(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    return (struct family){out, name};
}

struct label {
    const char *name;
    const char *value;
};

static void add_label_value(struct text *out, const char *value)
{
    char *printable = text_make_printable(text_format("%s", value), false);
    for (const char *c = printable; *c; c++) {
        if (*c == '"' || *c == '\\')
            text_add_bytes(out, "\\", 1);
        text_add_bytes(out, c, 1);
    }
    free(printable);
}

// `labels` ends with {0}.
static void add_series(struct family family, const char *suffix, const struct label *labels,
                       double value)
{
    text_add(family.out, "%s%s", family.name, suffix);
    for (const struct label *label = labels; label->name; label++) {
        text_add(family.out, "%c%s=\"", label == labels ? '{' : ',', label->name);
        add_label_value(family.out, label->value);
        text_add(family.out, label[1].name ? "\"" : "\"}");
    }
    text_add(family.out, " %.15g\n", value);
}

// `label` may be {0}.
static void add_sample(struct family family, struct label label, double value)
{
    add_series(family, "", (struct label[]){label, {0}}, value);
}

static double seconds(uint64_t us)
{
    return (double)us / 1e6;
}

static void add_bucket(struct family family, struct label label, const char *bound, uint64_t count)
{
    add_series(family, "_bucket", (struct label[]){{"le", bound}, label, {0}}, (double)count);
}

static void add_histogram(struct family family, struct label label,
                          const struct histogram *histogram)
{
    struct histogram_slot slot = {0};
    bool has_slot = histogram_next(histogram, &slot);
    uint64_t count = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(bucket_bounds_us); i++) {
        for (; has_slot && slot.lowest_us <= bucket_bounds_us[i];
             has_slot = histogram_next(histogram, &slot))
            count += slot.count;
        char bound[32];
        snprintf(bound, sizeof bound, "%g", seconds(bucket_bounds_us[i]));
        add_bucket(family, label, bound, count);
    }
    add_bucket(family, label, "+Inf", histogram->spread.count);
    add_series(family, "_sum", (struct label[]){label, {0}}, seconds(histogram->spread.sum));
    add_series(family, "_count", (struct label[]){label, {0}}, (double)histogram->spread.count);
}

static void add_gauge(struct text *out, const char *name, const char *help, double value)
{
    add_sample(begin_family(out, name, "gauge", help), (struct label){0}, value);
}

static void write_run(const struct run_progress *progress, struct text *out)
{
    const Pb__Header *header = progress->header;
    struct label info[] = {
        {"version", header->version},
        {"label", header->label},
        {"simulated", header->workload->simulated ? "true" : "false"},
        {0},
    };
    add_series(begin_family(out, "orderstorm_run_info", "gauge", "Describes the run."), "", info,
               1);

    struct family phases =
        begin_family(out, "orderstorm_phase", "gauge", "1 for the phase that the run is in.");
    enum run_phase current = run_progress_phase(progress).phase;
    for (enum run_phase phase = PHASE_STARTING; phase <= PHASE_FINISHED; phase++)
        add_sample(phases, (struct label){"phase", run_phase_name(phase)}, phase == current);

    add_gauge(out, "orderstorm_warehouses", "Warehouses in the run.", header->workload->units);
    add_gauge(out, "orderstorm_connections", "Database connections planned for the fleet.",
              header->connections);
    add_gauge(out, "orderstorm_wait_scale", "Factor on keying and think times; 1 is the standard.",
              header->workload->wait_scale);

    struct agent_counts counts = run_progress_agent_counts(progress);
    struct family agents = begin_family(out, "orderstorm_agents", "gauge", "Agents by state.");
    add_sample(agents, (struct label){"state", "healthy"},
               (double)(header->n_agents - counts.lost - counts.in_outage));
    add_sample(agents, (struct label){"state", "outage"}, (double)counts.in_outage);
    add_sample(agents, (struct label){"state", "lost"}, (double)counts.lost);
}

static struct label type_label(size_t type)
{
    return (struct label){"type", tpcc_rules[type].key};
}

static void add_typed(struct family family, size_t type, struct label label, double value)
{
    add_series(family, "", (struct label[]){type_label(type), label, {0}}, value);
}

static void write_outcomes(const struct tally *tallies, struct text *out)
{
    struct family family = begin_family(out, "orderstorm_transactions_total", "counter",
                                        "Transactions that ended, by type and outcome.");
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        const Pb__Outcomes *ends = &tallies[type].outcomes;
        add_typed(family, type, (struct label){"outcome", "committed"}, (double)ends->committed);
        add_typed(family, type, (struct label){"outcome", "rolled_back"},
                  (double)ends->rolled_back);
        add_typed(family, type, (struct label){"outcome", "failed"}, (double)ends->failed);
        add_typed(family, type, (struct label){"outcome", "unknown"}, (double)ends->unknown);
        add_typed(family, type, (struct label){"outcome", "unfinished"}, (double)ends->unfinished);
    }
    family = begin_family(out, "orderstorm_retries_total", "counter",
                          "Attempts that were repeated, by type.");
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        add_sample(family, type_label(type), (double)tallies[type].outcomes.retries);
}

static void write_times(const struct interval *whole_run, struct text *out)
{
    const struct tally *tallies = whole_run->unmeasured;
    struct family family = begin_family(out, "orderstorm_latency_seconds", "histogram",
                                        "Time from when a transaction was due to its completion.");
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        add_histogram(family, type_label(type), &tallies[type].latency_us);

    family = begin_family(out, "orderstorm_time_seconds_total", "counter",
                          "Where the latency of the completed transactions went.");
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        const Pb__TimeSplit *time = &tallies[type].time;
        add_typed(family, type, (struct label){"part", "loop_lag"}, seconds(time->loop_lag_us));
        add_typed(family, type, (struct label){"part", "connection_wait"},
                  seconds(time->connection_wait_us));
        add_typed(family, type, (struct label){"part", "retry"}, seconds(time->retry_us));
        add_typed(family, type, (struct label){"part", "database"}, seconds(time->database_us));
    }
    add_histogram(begin_family(out, "orderstorm_loop_lag_seconds", "histogram",
                               "How late the agents' loops took up due terminals."),
                  (struct label){0}, &whole_run->loop_lag_us);
    add_histogram(begin_family(out, "orderstorm_connection_wait_seconds", "histogram",
                               "How long due terminals waited for a connection."),
                  (struct label){0}, &whole_run->connection_wait_us);
}

static void write_errors(const struct interval *whole_run, struct text *out)
{
    struct family family =
        begin_family(out, "orderstorm_errors_total", "counter",
                     "Errors by SQLSTATE, which is none if the server gave none.");
    for (size_t i = 0; i < whole_run->error_count; i++) {
        const struct error_group *group = &whole_run->errors[i];
        add_sample(family, (struct label){"sqlstate", *group->sqlstate ? group->sqlstate : "none"},
                   (double)group->count);
    }
}

static double agent_cpu(const Pb__AgentStatus *status)
{
    return status->cpu_s;
}

static double agent_busy(const Pb__AgentStatus *status)
{
    return status->recent_busy_share;
}

static double agent_lag(const Pb__AgentStatus *status)
{
    return seconds(status->recent_lag_p99_us);
}

static double agent_connection_wait(const Pb__AgentStatus *status)
{
    return seconds(status->recent_connection_wait_p99_us);
}

static void write_agents(const struct run_progress *progress, struct text *out)
{
    static const struct {
        const char *name;
        const char *type;
        const char *help;
        double (*read)(const Pb__AgentStatus *status);
    } metrics[] = {
        {"orderstorm_agent_cpu_seconds_total", "counter", "CPU time that the agent has used.",
         agent_cpu},
        {"orderstorm_agent_busy_ratio", "gauge",
         "Busy share of the agent's busiest loop in the last second.", agent_busy},
        {"orderstorm_agent_loop_lag_p99_seconds", "gauge",
         "99th percentile of the agent's loop lateness in the last second.", agent_lag},
        {"orderstorm_agent_connection_wait_p99_seconds", "gauge",
         "99th percentile of the agent's waits for a connection in the last second.",
         agent_connection_wait},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++) {
        struct family family = begin_family(out, metrics[i].name, metrics[i].type, metrics[i].help);
        for (size_t index = 0; index < progress->header->n_agents; index++) {
            const struct agent_progress *agent = &progress->agents[index];
            if (!agent->lost)
                add_sample(family, (struct label){"agent", agent->plan->name},
                           metrics[i].read(&agent->status));
        }
    }
}

void metrics_write(const struct run_progress *progress, struct text *out)
{
    write_run(progress, out);
    write_outcomes(progress->whole_run->unmeasured, out);
    write_times(progress->whole_run, out);
    write_errors(progress->whole_run, out);
    write_agents(progress, out);
}
