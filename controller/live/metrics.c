#include "controller/live/run_progress.h"

#include "controller/figures/replicas.h"
#include "controller/figures/server_names.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

// The upper bounds of the buckets of the Prometheus histograms. They include TPC-C's limits for the
// 90th percentiles: 5, 20 and 80 seconds.
static const uint64_t bucket_bounds_us[] = {
    100,    250,    500,     1000,    2500,    5000,     10000,    25000,    50000,    100000,
    250000, 500000, 1000000, 2500000, 5000000, 10000000, 20000000, 40000000, 80000000,
};

// The SQLSTATEs of failovers, conflicts and overload. Their series start at 0, because rate() does
// not count the value with which a series appears.
static const char *const usual_sqlstates[] = {
    "none",  "08006", "08P01", "25006", "40001", "40P01",
    "53300", "55P03", "57014", "57P01", "57P02", "57P03",
};

// One Prometheus metric that is being written. All of its samples must follow each other in the
// output.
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

// Appends a label's value, with quotes and backslashes escaped. Its control characters have already
// been replaced.
static void add_label_value(struct text *out, const char *value)
{
    for (const char *c = value; *c; c++) {
        if (*c == '"' || *c == '\\')
            text_add_bytes(out, "\\", 1);
        text_add_bytes(out, c, 1);
    }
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

// Adds a sample with one label, or with none if `label` is {0}.
static void add_sample(struct family family, struct label label, double value)
{
    add_series(family, "", (struct label[]){label, {0}}, value);
}

static double seconds(uint64_t us)
{
    return (double)us / 1e6;
}

static uint64_t count_up_to(const struct histogram *histogram, uint64_t bound_us)
{
    uint64_t count = 0;
    for (struct histogram_slot slot = {0};
         histogram_next(histogram, &slot) && slot.lowest_us <= bound_us;)
        count += slot.count;
    return count;
}

// Adds the samples of one Prometheus histogram, which counts the times in `times_us` and, unless it
// is NULL, in `more_us`. For one label, pass {0} as `other`, and for none, as `label` too.
static void add_histogram(struct family family, struct label label, struct label other,
                          const struct histogram *times_us, const struct histogram *more_us)
{
    for (size_t i = 0; i < ARRAY_LENGTH(bucket_bounds_us); i++) {
        char bound[32];
        snprintf(bound, sizeof bound, "%g", seconds(bucket_bounds_us[i]));
        add_series(family, "_bucket", (struct label[]){{"le", bound}, label, other, {0}},
                   (double)(count_up_to(times_us, bucket_bounds_us[i]) +
                            (more_us ? count_up_to(more_us, bucket_bounds_us[i]) : 0)));
    }
    struct spread all = times_us->spread;
    if (more_us)
        spread_add(&all, &more_us->spread);
    add_series(family, "_bucket", (struct label[]){{"le", "+Inf"}, label, other, {0}},
               (double)all.count);
    add_series(family, "_sum", (struct label[]){label, other, {0}}, seconds(all.sum));
    add_series(family, "_count", (struct label[]){label, other, {0}}, (double)all.count);
}

static void add_gauge(struct text *out, const char *name, const char *help, double value)
{
    add_sample(begin_family(out, name, "gauge", help), (struct label){0}, value);
}

static void write_run(const struct run_progress *progress, struct text *out)
{
    const Pb__Header *header = progress->summary->header;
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

    char units[64];
    snprintf(units, sizeof units, "orderstorm_%ss", header->workload->catalog->unit);
    add_gauge(out, units, "The units that the run is divided by.", header->workload->units);
    add_gauge(out, "orderstorm_connections", "Database connections planned for the fleet.",
              header->connections);
    if (!header->workload->script && header->n_groups == 0)
        add_gauge(out, "orderstorm_wait_scale",
                  "Factor on keying and think times; 1 is the standard.",
                  header->workload->wait_scale);

    struct agent_counts counts = summary_agent_counts(progress->summary);
    struct family agents = begin_family(out, "orderstorm_agents", "gauge", "Agents by state.");
    add_sample(agents, (struct label){"state", "healthy"},
               (double)(header->n_agents - counts.lost - counts.in_outage));
    add_sample(agents, (struct label){"state", "outage"}, (double)counts.in_outage);
    add_sample(agents, (struct label){"state", "lost"}, (double)counts.lost);
}

static struct label type_label(const struct summary *summary, size_t type)
{
    return (struct label){"type", summary->catalog->types[type]->key};
}

static void add_typed(struct family family, struct label type, const char *name, const char *value,
                      double amount)
{
    add_series(family, "", (struct label[]){type, {name, value}, {0}}, amount);
}

static void write_outcomes(const struct summary *summary, struct text *out)
{
    struct family family = begin_family(out, "orderstorm_transactions_total", "counter",
                                        "Transactions that ended, by type and outcome.");
    for (size_t type = 0; type < summary->catalog->n_types; type++) {
        const Pb__Outcomes *ends = &summary->whole_run->types[type].measured.outcomes;
        struct label label = type_label(summary, type);
        add_typed(family, label, "outcome", "committed", (double)ends->committed);
        add_typed(family, label, "outcome", "rolled_back", (double)ends->rolled_back);
        add_typed(family, label, "outcome", "failed", (double)ends->failed);
        add_typed(family, label, "outcome", "unknown", (double)ends->unknown);
        add_typed(family, label, "outcome", "unfinished", (double)ends->unfinished);
        if (!summary->offered)
            continue;
        add_typed(family, label, "outcome", "skipped", (double)ends->skipped);
        add_typed(family, label, "outcome", "backlog", (double)ends->backlog);
    }
    family = begin_family(out, "orderstorm_retries_total", "counter",
                          "Attempts that were repeated, by type.");
    for (size_t type = 0; type < summary->catalog->n_types; type++)
        add_sample(family, type_label(summary, type),
                   (double)summary->whole_run->types[type].measured.outcomes.retries);
}

// Writes the metrics about --rate. Without a rate, they are declared but have no samples.
static void write_rate(const struct summary *summary, struct text *out)
{
    static const char *const metrics[][3] = {
        {"orderstorm_offered_tps", "gauge", "Transactions a second that the schedule offers."},
        {"orderstorm_stage", "gauge", "The stage of the rate, from 1; 0 outside the stages."},
        {"orderstorm_due_total", "counter", "Transactions that came due."},
        {"orderstorm_late_total", "counter", "Transactions completed beyond the latency limit."},
        {"orderstorm_waiting", "gauge", "Transactions that are due and have not ended."},
    };
    const struct offered *offered = summary->offered;
    uint32_t latest = MAX(summary->order.next_second, 1) - 1;
    for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++) {
        struct family family = begin_family(out, metrics[i][0], metrics[i][1], metrics[i][2]);
        if (!offered)
            continue;
        double values[ARRAY_LENGTH(metrics)] = {
            offered_tps_in_second(summary, latest),
            offered_stage_number(summary, latest * NS_PER_S), (double)offered->whole_run_due,
            (double)summary_whole_run(summary).late, (double)offered->waiting};
        add_sample(family, (struct label){0}, values[i]);
    }
}

static void write_times(const struct summary *summary, struct text *out)
{
    static const struct label none = {0};
    const struct span_type *types = summary->whole_run->types;
    size_t count = summary->catalog->n_types;
    struct family family = begin_family(out, "orderstorm_latency_seconds", "histogram",
                                        "Time from when a transaction was due to its completion.");
    for (size_t type = 0; type < count; type++)
        add_histogram(family, type_label(summary, type), none, &types[type].measured.latency_us,
                      NULL);
    add_histogram(begin_family(out, "orderstorm_all_latency_seconds", "histogram",
                               "The latency of all types together."),
                  none, none, &types[count].measured.latency_us, NULL);

    family = begin_family(out, "orderstorm_latency_part_seconds", "histogram",
                          "A part of the latency of the completed transactions.");
    for (size_t type = 0; type < count; type++)
        for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
            if (types[count].measured.parts_us[part].spread.count > 0)
                add_histogram(family, type_label(summary, type),
                              (struct label){"part", latency_parts[part].key},
                              &types[type].measured.parts_us[part], NULL);
    family = begin_family(out, "orderstorm_time_seconds_total", "counter",
                          "Where the latency of the completed transactions went.");
    for (size_t type = 0; type < count; type++)
        for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
            add_typed(family, type_label(summary, type), "part", latency_parts[part].key,
                      seconds(*latency_part_sum_us(&types[type].measured.time, part)));
    add_histogram(begin_family(out, "orderstorm_loop_lag_seconds", "histogram",
                               "How late the agents' loops took up due work."),
                  none, none, &summary->fleet->loop_lag_us, &summary->outside->loop_lag_us);
    add_histogram(begin_family(out, "orderstorm_connection_wait_seconds", "histogram",
                               "How long due transactions waited for a connection."),
                  none, none, &summary->fleet->connection_wait_us,
                  &summary->outside->connection_wait_us);
}

// Writes each group's metrics. Without named groups, they are declared but have no samples.
static void write_groups(const struct summary *summary, struct text *out)
{
    static const char *const gauges[][2] = {
        {"orderstorm_group_tps", "Transactions of a group completed in the latest second."},
        {"orderstorm_group_offered_tps", "Transactions a second that a group's schedule offers."},
        {"orderstorm_group_waiting", "Transactions of a group that are due and have not ended."},
    };
    Pb__TypeGroup *const *groups = summary->catalog->groups;
    for (size_t i = 0; i < ARRAY_LENGTH(gauges); i++) {
        struct family family = begin_family(out, gauges[i][0], "gauge", gauges[i][1]);
        for (size_t group = 0; group < summary->catalog->n_groups; group++) {
            const struct summary *own = summary->groups[group];
            uint32_t seconds = MAX(summary->order.next_second, 1);
            double values[ARRAY_LENGTH(gauges)] = {
                own->order.next_second >= seconds ? summary_recent_tps(own, 1) : 0,
                own->offered ? offered_tps_in_second(own, seconds - 1) : NAN,
                own->offered ? (double)own->offered->waiting : NAN};
            if (!isnan(values[i]))
                add_sample(family, (struct label){"group", groups[group]->key}, values[i]);
        }
    }
    struct family family = begin_family(out, "orderstorm_group_latency_seconds", "histogram",
                                        "The latency of a group's transactions.");
    for (size_t group = 0; group < summary->catalog->n_groups; group++)
        add_histogram(family, (struct label){"group", groups[group]->key}, (struct label){0},
                      &span_type(summary->whole_run, summary_scope_of_group(summary, group))
                           ->measured.latency_us,
                      NULL);
}

static void write_events(const struct summary *summary, struct text *out)
{
    struct family family =
        begin_family(out, "orderstorm_event_running", "gauge", "1 while an event is running.");
    for (size_t i = 0; i < summary->events.count; i++) {
        const struct event_summary *event = &summary->events.events[i];
        add_sample(family, (struct label){"event", event->plan->name},
                   event->has_started && !event->has_ended);
    }
}

// Writes the metrics about replica lag. Without replicas, they are declared but have no samples.
static void write_replica_lags(const struct summary *summary, struct text *out)
{
    struct family family = begin_family(out, "orderstorm_replica_lag_seconds", "histogram",
                                        "Time from a commit until the replica showed it.");
    for (size_t i = 0; i < summary->header->n_replicas; i++)
        add_histogram(family, (struct label){"replica", text_count(i + 1).text}, (struct label){0},
                      &summary->replicas[i].seen_us, &summary->replicas[i].outside_us);
    family = begin_family(out, "orderstorm_replica_oldest_unseen_seconds", "gauge",
                          "Age of the oldest sampled commit that the replica does not show yet.");
    for (size_t i = 0; i < summary->header->n_replicas; i++)
        add_sample(family, (struct label){"replica", text_count(i + 1).text},
                   seconds(summary->replicas[i].oldest_unseen_us));
}

static const char *sqlstate_label(const struct error_group *group)
{
    return *group->sqlstate ? group->sqlstate : "none";
}

static bool has_occurred(const struct interval *errors, const char *sqlstate)
{
    for (size_t i = 0; i < errors->error_count; i++)
        if (strcmp(sqlstate_label(&errors->errors[i]), sqlstate) == 0)
            return true;
    return false;
}

static void write_errors(const struct interval *errors, struct text *out)
{
    struct family family =
        begin_family(out, "orderstorm_errors_total", "counter",
                     "Errors by SQLSTATE, which is none if the server gave none.");
    uint64_t total = 0;
    for (size_t i = 0; i < errors->error_count; i++) {
        const struct error_group *group = &errors->errors[i];
        add_sample(family, (struct label){"sqlstate", sqlstate_label(group)}, (double)group->count);
        total += group->count;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(usual_sqlstates); i++)
        if (!has_occurred(errors, usual_sqlstates[i]))
            add_sample(family, (struct label){"sqlstate", usual_sqlstates[i]}, 0);
    add_sample(
        begin_family(out, "orderstorm_all_errors_total", "counter", "Errors of any SQLSTATE."),
        (struct label){0}, (double)total);
}

static void write_agents(const struct run_progress *progress, struct text *out)
{
    static const char *const metrics[][3] = {
        {"orderstorm_agent_cpu_seconds_total", "counter", "CPU time that the agent has used."},
        {"orderstorm_agent_busy_ratio", "gauge",
         "Busy share of the agent's busiest loop in the last second."},
        {"orderstorm_agent_loop_lag_p99_seconds", "gauge",
         "99th percentile of the agent's loop lag in the last second."},
        {"orderstorm_agent_connection_wait_p99_seconds", "gauge",
         "99th percentile of the agent's waits for a connection in the last second."},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++) {
        struct family family = begin_family(out, metrics[i][0], metrics[i][1], metrics[i][2]);
        for (size_t index = 0; index < progress->summary->agent_count; index++) {
            const struct agent_summary *agent = &progress->summary->agents[index];
            const Pb__AgentStatus *status = &progress->statuses[index];
            double values[ARRAY_LENGTH(metrics)] = {status->cpu_s, status->recent_busy_share,
                                                    seconds(status->recent_lag_p99_us),
                                                    seconds(status->recent_connection_wait_p99_us)};
            if (!agent->loss)
                add_sample(family, (struct label){"agent", agent->plan->name}, values[i]);
        }
    }
}

// Writes the metrics from the database server's statistics. A metric whose value is unknown has no
// sample.
static void write_server(const struct summary *summary, struct text *out)
{
    struct arena arena = {0};
    struct server_figures figures = server_figures_of(summary, &arena);
    for (size_t i = 0; i < NAMED_SERVER_FIGURES; i++) {
        const struct named_server_figure *named = &named_server_figures[i];
        struct family family = begin_family(
            out,
            arena_format(&arena, "orderstorm_server_%s%s", named->key,
                         named->per_transaction ? "" : "_total"),
            named->per_transaction ? "gauge" : "counter",
            arena_format(&arena, "%s, in the measured interval so far.", named->title));
        double value = server_figure_value(named, &figures);
        if (!isnan(value))
            add_sample(family, (struct label){0}, value);
    }
    struct family family =
        begin_family(out, "orderstorm_server_wait_sessions", "gauge",
                     "Mean sessions in each wait event, in the measured interval so far.");
    for (size_t i = 0; !figures.misses_sessions && i < figures.wait_count; i++)
        add_sample(family, (struct label){"event", figures.waits[i].label},
                   figures.waits[i].sessions);
    arena_clear(&arena);
}

void metrics_write(const struct run_progress *progress, struct text *out)
{
    write_run(progress, out);
    write_outcomes(progress->summary, out);
    add_gauge(out, "orderstorm_tps", "Transactions of all types completed in the latest second.",
              summary_recent_tps(progress->summary, 1));
    write_rate(progress->summary, out);
    write_times(progress->summary, out);
    write_groups(progress->summary, out);
    write_events(progress->summary, out);
    write_replica_lags(progress->summary, out);
    write_errors(progress->summary->outside, out);
    write_agents(progress, out);
    write_server(progress->summary, out);
}
