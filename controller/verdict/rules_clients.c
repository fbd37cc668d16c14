#include "common/base/clock.h"
#include "common/base/text.h"
#include "controller/figures/breakdown.h"
#include "controller/verdict/remedies.h"
#include "controller/verdict/rules.h"

#include <math.h>
#include <stdlib.h>

// On a shared machine the scheduler delays an event loop by a few milliseconds now and then, which
// is harmless. These limits catch a loop that is delayed all the time, or by far more.
static const struct load_limits {
    double busy_share;
    double mean_lag_us;
    double p99_lag_us;
} failing = {0.90, 10e3, 250e3}, warning = {0.75, 5e3, 50e3};

// Loop lag below this share of the database's mean time cannot have shaped the figures.
#define MATERIAL_SHARE 0.1
// Warn if loop lag, or the wait for a connection, makes up more of the latency than this.
#define MOST_OWN_PERCENT 50.0
// Loop lag of this length means that the agent was paused, which gives a warning even if it
// happened only once.
#define PAUSE_US 250e3
// A loop that was less busy than this was not short of CPU, so its lag has another cause.
#define NOTABLY_BUSY_SHARE 0.5
// A run with --transactions that takes less than this is too short to judge how busy the agents
// were. An event loop that serves a handful of transactions may be busy throughout, by chance.
#define SHORTEST_JUDGED_S 1.0
#define MAX_CLOCK_ERROR_NS (250 * NS_PER_MS)

struct load {
    double busy_share; // the share of the time that the agent's busiest event loop was working
    double p99_lag_us; // the p99 lag of the agent's event loop that lagged most
    double mean_lag_us;
    double max_lag_us;
    double mean_database_us;
};

static bool is_too_short(const struct summary *summary)
{
    return summary->counted.planned > 0 && summary->measured_s < SHORTEST_JUDGED_S;
}

static struct load load_of(const struct summary *summary, const struct agent_summary *agent)
{
    const Pb__AgentStatus *status = agent->status;
    struct load load = {.busy_share = is_too_short(summary) ? 0 : agent->busy_share,
                        .p99_lag_us = (double)status->lag_p99_us,
                        .max_lag_us = (double)status->lag_max_us};
    for (size_t loop = 0; loop < status->n_loops; loop++)
        load.p99_lag_us = fmax(load.p99_lag_us, (double)status->loops[loop]->lag_p99_us);
    if (status->transactions) {
        load.mean_lag_us = (double)status->time->loop_lag_us / (double)status->transactions;
        load.mean_database_us = (double)status->time->database_us / (double)status->transactions;
    }
    return load;
}

// The largest ratio of a measure to its limit, so 1 or more means that a limit was reached.
static double strain(struct load load, struct load_limits limits)
{
    double material_us = MATERIAL_SHARE * load.mean_database_us;
    return fmax(load.busy_share / limits.busy_share,
                fmax(load.mean_lag_us / fmax(limits.mean_lag_us, material_us),
                     load.p99_lag_us / fmax(limits.p99_lag_us, material_us)));
}

static bool has_paused(struct load load)
{
    return load.max_lag_us >= fmax(PAUSE_US, MATERIAL_SHARE * load.mean_database_us);
}

static enum finding_status status_of(struct load load)
{
    if (strain(load, failing) >= 1)
        return FINDING_FAIL;
    return strain(load, warning) >= 1 || has_paused(load) ? FINDING_WARN : FINDING_PASS;
}

static bool is_worse(struct load a, struct load b)
{
    if (status_of(a) != status_of(b))
        return status_of(a) > status_of(b);
    if (has_paused(a) || has_paused(b))
        return a.max_lag_us > b.max_lag_us;
    return strain(a, failing) > strain(b, failing);
}

static struct short_text latency_text(double us)
{
    return text_latency((uint64_t)fmin(us, 1e18));
}

static const char controller_remedy[] =
    "Keep the controller's process and machine from being suspended, or raise --agent-timeout.";

// Agents learn the start time just before the start, so a controller that paused then delays them.
static bool controller_delayed_start(const struct summary *summary)
{
    return summary->end && summary->end->controller_pause_at_ns < 0;
}

// Whether the agent's event loop was busy with real work. A loop that is paused in the middle of
// its work also looks busy, so the agent must have used a matching amount of CPU time too.
static bool was_busy(const struct summary *summary, const struct agent_summary *agent)
{
    return load_of(summary, agent).busy_share >= NOTABLY_BUSY_SHARE &&
           (agent->state != AGENT_FINISHED ||
            agent->status->cpu_s >= agent->busy_share * summary->measured_s / 2);
}

// An agent counts here if it failed the load limits, unless it was mostly idle and had a pause.
// Unlike was_busy, this includes an event loop that was full of work but got little time on a
// crowded core.
bool rules_clients_ran_out(const struct summary *summary)
{
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *agent = &summary->agents[i];
        if (agent->status->n_loops && status_of(load_of(summary, agent)) == FINDING_FAIL &&
            (agent->busy_share >= NOTABLY_BUSY_SHARE || !has_paused(load_of(summary, agent))))
            return true;
    }
    return false;
}

// For an agent that exceeded the limits on busy time or loop lag, appends to `text` what happened
// to it. Returns the remedy.
static const char *explain_load(struct text *text, const struct summary *summary,
                                const struct agent_summary *agent)
{
    struct load load = load_of(summary, agent);
    double start_lag_us = (double)agent->status->start_lag_ns / NS_PER_US;
    text_add(text, "agent %s ", agent->plan->name);
    if (was_busy(summary, agent)) {
        text_add(text, status_of(load) == FINDING_FAIL ? "was the bottleneck" : "was short of CPU");
        return "Add agents or threads, or give the agents cores that nothing else uses.";
    }
    if (!has_paused(load)) {
        text_add(text, "was kept from running");
        return "Give that agent cores that nothing else uses, and look for a CPU quota or a "
               "crowded virtual machine.";
    }
    if (start_lag_us < PAUSE_US || load.max_lag_us >= start_lag_us + PAUSE_US) {
        text_add(text, "paused for %.1f s", load.max_lag_us / 1e6);
        return "Find what stopped that agent: a signal, a suspended or migrated machine, swapping "
               "or a CPU quota.";
    }
    text_add(text, "started %.1f s late", start_lag_us / 1e6);
    if (!controller_delayed_start(summary))
        return "Look at that agent's machine and its network path to the controller.";
    text_add(text, " because the controller paused");
    return controller_remedy;
}

static void judge_load(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "client_load",
                    "each event loop under %.0f%% busy, with a loop lag under %.0f ms on average "
                    "and %.0f ms at p99",
                    100 * failing.busy_share, failing.mean_lag_us / 1e3, failing.p99_lag_us / 1e3);
    const struct agent_summary *worst = NULL;
    size_t strained = 0;
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *agent = &summary->agents[i];
        if (!agent->status->n_loops)
            continue;
        strained += status_of(load_of(summary, agent)) != FINDING_PASS;
        if (!worst || is_worse(load_of(summary, agent), load_of(summary, worst)))
            worst = agent;
    }
    if (!worst) {
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL, "no agent reported its load");
        return;
    }

    struct load load = load_of(summary, worst);
    enum finding_status status = status_of(load);
    struct short_text mean = latency_text(load.mean_lag_us), p99 = latency_text(load.p99_lag_us);
    char *figures = text_format("%.0f%% busy, loop lag %s on average and %s at p99",
                                100 * worst->busy_share, mean.text, p99.text);
    finding_observe(finding, "agent %s: %s", worst->plan->name, figures);
    double loop_lag_percent = time_part_percent(&summary->all->measured.time, PART_LOOP_LAG);
    if (status != FINDING_PASS) {
        struct text detail = {0};
        const char *remedy = explain_load(&detail, summary, worst);
        text_add(&detail, " (%s)", figures);
        if (strained > 1)
            text_add(&detail, "; %zu of %zu agents were overloaded or delayed", strained,
                     summary->agent_count);
        finding_conclude(finding, status, remedy, "%s", detail.bytes);
        free(detail.bytes);
    } else if (is_too_short(summary)) {
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                         "the run took under %.0f s, too short to judge how busy the agents were",
                         SHORTEST_JUDGED_S);
    } else if (loop_lag_percent > MOST_OWN_PERCENT) {
        finding_conclude(finding, FINDING_WARN,
                         "For the database's own speed, read the database time. To start work "
                         "sooner, give the agents cores that nothing else uses.",
                         "loop lag made up %.0f%% of the latency", loop_lag_percent);
    }
    free(figures);
}

void rules_blame_controller(struct finding *finding, const struct summary *summary)
{
    const Pb__End *end = summary->end;
    if (!end || !end->agents_gave_up || summary_agent_counts(summary).lost == 0)
        return;
    finding_conclude(finding, FINDING_FAIL, controller_remedy,
                     "agents gave up because the controller paused for %.1f s at %.1f s",
                     clock_seconds(end->controller_pause_ns),
                     fmax(0, clock_seconds(end->controller_pause_at_ns)));
}

static void judge_controller(struct verdict *verdict, const Pb__End *end)
{
    struct finding *finding = finding_add(verdict, FINDING_SOUND, "controller", "no pause");
    finding_observe(finding, "the controller paused for %.1f s at %.1f s",
                    clock_seconds(end->controller_pause_ns),
                    fmax(0, clock_seconds(end->controller_pause_at_ns)));
    finding_conclude(finding, FINDING_WARN, controller_remedy, "%s; the agents %s",
                     finding->observed, end->agents_gave_up ? "gave up" : "carried on");
}

static void judge_connection_wait(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding = finding_add(verdict, FINDING_SOUND, "connection_wait",
                                          "at most %.0f%% of the latency", MOST_OWN_PERCENT);
    if (time_split_total_us(&summary->all->measured.time) == 0) {
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL, "no latency was measured");
        return;
    }
    double percent = time_part_percent(&summary->all->measured.time, PART_CONNECTION_WAIT);
    finding_observe(finding, "%.1f%% of the latency", percent);
    const char *guess =
        summary->header->n_events > 0
            ? "That includes any queue that an event caused. If work also waits outside the "
              "events, raise --connections."
            : "Raise --connections; if that does not help, the database is the limit.";
    finding->caused_by = outages_lost_connections(&summary->outages) ? "outages" : "kept_up";
    if (percent > MOST_OWN_PERCENT && !offered_queue_is_inherited(summary))
        finding_conclude(finding, FINDING_WARN,
                         outages_lost_connections(&summary->outages)
                             ? "That includes the time without connections in an outage."
                             : remedy_for_queue(summary, guess),
                         "waiting for a connection made up %.0f%% of the latency", percent);
}

static void judge_hosts(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding = finding_add(verdict, FINDING_SOUND, "shared_host",
                                          "no agent reaches the database at a local address");
    size_t sharing = 0;
    for (size_t i = 0; i < summary->agent_count; i++)
        sharing += summary->agents[i].plan->shares_database_host != 0;
    finding_observe(finding, "%zu of %zu agents connected to a local address", sharing,
                    summary->agent_count);
    finding->setup_note = "Clients and database may share a host.";
    if (sharing)
        finding_conclude(finding, FINDING_WARN,
                         "Unless that address is a proxy, clients and database share a host. For "
                         "figures to publish, give the agents their own machines.",
                         "%zu agent%s reached the database at a local address", sharing,
                         text_plural(sharing));
}

static void judge_timeline(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding = finding_add(verdict, FINDING_SOUND, "timeline", "within %s",
                                          text_duration(MAX_CLOCK_ERROR_NS).text);
    const char *starter = NULL, *drifter = NULL;
    // Journals of format 1 record only the clock error at the start, and not that during the run.
    double start_error_ns = -1, run_error_ns = 0;
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *agent = &summary->agents[i];
        double error_ns = fabs((double)agent->plan->clock_uncertainty_ns) +
                          fabs((double)agent->status->start_lag_ns);
        if (error_ns > start_error_ns) {
            start_error_ns = error_ns;
            starter = agent->plan->name;
        }
        if ((double)agent->status->clock_error_ns > run_error_ns) {
            run_error_ns = (double)agent->status->clock_error_ns;
            drifter = agent->plan->name;
        }
    }
    struct short_text at_start = latency_text(start_error_ns / NS_PER_US);
    struct short_text in_run = latency_text(run_error_ns / NS_PER_US);
    finding_observe(finding, "agents started within %s of the agreed time", at_start.text);
    if (drifter)
        finding_observe(finding, "and their clocks stayed within %s of the controller's",
                        in_run.text);
    if (run_error_ns > fmax(start_error_ns, MAX_CLOCK_ERROR_NS))
        finding_conclude(
            finding, FINDING_WARN,
            "Look at the time service on both machines, and at the network between them.",
            "the clock of agent %s may have been %s off the controller's", drifter, in_run.text);
    if (start_error_ns <= MAX_CLOCK_ERROR_NS)
        return;
    if (controller_delayed_start(summary))
        finding_conclude(finding, FINDING_WARN, controller_remedy,
                         "the controller paused, so agents may have started %s late",
                         at_start.text);
    else
        finding_conclude(finding, FINDING_WARN,
                         "Look at that agent's load and its network path to the controller.",
                         "agent %s may have started %s off the agreed time", starter,
                         at_start.text);
}

void rules_judge_clients(struct verdict *verdict, const struct summary *summary)
{
    judge_load(verdict, summary);
    if (summary->end && summary->end->controller_pause_ns > 0)
        judge_controller(verdict, summary->end);
    judge_connection_wait(verdict, summary);
    if (!summary->workload->simulated)
        judge_hosts(verdict, summary);
    judge_timeline(verdict, summary);
}
