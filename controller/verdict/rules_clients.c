#include "common/base/clock.h"
#include "common/base/text.h"
#include "controller/figures/breakdown.h"
#include "controller/verdict/rules.h"

#include <math.h>

// A shared machine's scheduler delays a loop by a few milliseconds now and then. A starved loop is
// late all the time, or by far more.
static const struct load_limits {
    double busy_share;
    double mean_lag_us;
    double p99_lag_us;
} failing = {0.90, 10e3, 250e3}, warning = {0.75, 5e3, 50e3};

// Lateness below this share of the database's mean time cannot have shaped the figures.
#define MATERIAL_SHARE 0.1
#define MAX_CLOCK_ERROR_NS (250 * NS_PER_MS)

struct load {
    double busy_share; // of the busiest loop
    double p99_lag_us; // of the latest loop
    double mean_lag_us;
    double mean_database_us;
};

static struct load load_of(const struct agent_summary *agent)
{
    const Pb__AgentStatus *status = agent->status;
    struct load load = {.busy_share = agent->busy_share, .p99_lag_us = (double)status->lag_p99_us};
    for (size_t loop = 0; loop < status->n_loops; loop++)
        load.p99_lag_us = fmax(load.p99_lag_us, (double)status->loops[loop]->lag_p99_us);
    if (status->transactions) {
        load.mean_lag_us = (double)status->time->loop_lag_us / (double)status->transactions;
        load.mean_database_us = (double)status->time->database_us / (double)status->transactions;
    }
    return load;
}

// 1 or more where a limit is reached.
static double strain(struct load load, struct load_limits limits)
{
    double material_us = MATERIAL_SHARE * load.mean_database_us;
    return fmax(load.busy_share / limits.busy_share,
                fmax(load.mean_lag_us / fmax(limits.mean_lag_us, material_us),
                     load.p99_lag_us / fmax(limits.p99_lag_us, material_us)));
}

static enum finding_status status_of(struct load load)
{
    if (strain(load, failing) >= 1)
        return FINDING_FAIL;
    return strain(load, warning) >= 1 ? FINDING_WARN : FINDING_PASS;
}

static bool is_worse(struct load a, struct load b)
{
    if (status_of(a) != status_of(b))
        return status_of(a) > status_of(b);
    return strain(a, failing) > strain(b, failing);
}

static struct short_text latency_text(double us)
{
    return text_latency((uint64_t)fmin(us, 1e18));
}

static void judge_load(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding = finding_add(
        verdict, FINDING_SOUND, "client_load",
        "each loop under %.0f%% busy, and late by under %.0f ms on average and %.0f ms at p99",
        100 * failing.busy_share, failing.mean_lag_us / 1e3, failing.p99_lag_us / 1e3);
    const struct agent_summary *worst = NULL;
    size_t agents_by_status[FINDING_FAIL + 1] = {0};
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *agent = &summary->agents[i];
        if (!agent->status->n_loops)
            continue;
        agents_by_status[status_of(load_of(agent))]++;
        if (!worst || is_worse(load_of(agent), load_of(worst)))
            worst = agent;
    }
    if (!worst) {
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL, "no agent reported its load");
        return;
    }

    struct load load = load_of(worst);
    enum finding_status status = status_of(load);
    finding_observe(finding, "agent %s: %.0f%% busy, late by %s on average and %s at p99",
                    worst->plan->name, 100 * load.busy_share, latency_text(load.mean_lag_us).text,
                    latency_text(load.p99_lag_us).text);
    finding_conclude(finding, status,
                     "Add agents or threads, or give the agents cores that nothing else uses.",
                     "the client %s on %zu of %zu agent%s; the worst was %s",
                     status == FINDING_FAIL ? "was the bottleneck" : "was short of CPU",
                     agents_by_status[status], summary->agent_count,
                     text_plural(summary->agent_count), finding->observed);
}

static void judge_connection_wait(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "connection_wait", "at most 50%% of the latency");
    if (time_split_total_us(&summary->time) == 0) {
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL, "no latency was measured");
        return;
    }
    double percent = time_part_percent(&summary->time, PART_CONNECTION_WAIT);
    finding_observe(finding, "%.1f%% of the latency", percent);
    if (percent > 50)
        finding_conclude(
            finding, FINDING_WARN,
            summary->outages.count > 0
                ? "That includes the time without connections in an outage."
                : "Raise --connections; if that does not help, the database is the limit.",
            "waiting for a connection made up %.0f%% of the latency", percent);
}

static void judge_hosts(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "shared_host", "no agent on the database's host");
    size_t sharing = 0;
    for (size_t i = 0; i < summary->agent_count; i++)
        sharing += summary->agents[i].plan->shares_database_host != 0;
    finding_observe(finding, "%zu of %zu agents on the database's host", sharing,
                    summary->agent_count);
    if (sharing)
        finding_conclude(
            finding, FINDING_WARN, "For figures to publish, give the agents machines of their own.",
            "%zu agent%s shared a host with the database", sharing, text_plural(sharing));
}

static void judge_timeline(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding = finding_add(verdict, FINDING_SOUND, "timeline", "within %s",
                                          text_duration(MAX_CLOCK_ERROR_NS).text);
    const char *name = NULL;
    double worst_ns = -1;
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *agent = &summary->agents[i];
        double error_ns = fabs((double)agent->plan->clock_uncertainty_ns) +
                          fabs((double)agent->status->start_lag_ns);
        if (error_ns > worst_ns) {
            worst_ns = error_ns;
            name = agent->plan->name;
        }
    }
    struct short_text worst = latency_text(worst_ns / NS_PER_US);
    finding_observe(finding, "agents started within %s of the agreed time", worst.text);
    if (worst_ns > MAX_CLOCK_ERROR_NS)
        finding_conclude(finding, FINDING_WARN,
                         "Look at that agent's load and its network path to the controller.",
                         "agent %s may have started %s off the agreed time", name, worst.text);
}

void rules_judge_clients(struct verdict *verdict, const struct summary *summary)
{
    judge_load(verdict, summary);
    judge_connection_wait(verdict, summary);
    if (!summary->workload->simulated)
        judge_hosts(verdict, summary);
    judge_timeline(verdict, summary);
}
