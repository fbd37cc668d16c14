#include "tests/unit/oracle/check_verdict.h"

#include "controller/verdict/require.h"
#include "controller/workloads/workloads.h"
#include "tests/unit/oracle/played_run.h"

#include <math.h>
#include <sys/param.h>

#define HEALTHY_UTILISATION 0.7
// A stall is clearly longer than the shortest that must be found if it is so many times as long.
#define CLEARLY 1.5

static void check_soundness(struct ledger *ledger, const struct true_span *interval,
                            const struct verdict *verdict)
{
    ledger_note(ledger, "sound runs", verdict->sound);
    if (ledger_note(ledger, "runs that completed nothing",
                    truth_counts(interval, EVERY_TYPE).completed == 0) &&
        (verdict->sound || require_evaluate("sound", verdict).met))
        ledger_fault(ledger, PROMISE_SOUND, "it completed nothing, and is sound");
}

static bool is_healthy(const struct scenario *scenario)
{
    return scenario->stage_count > 0 && scenario_utilisation(scenario) <= HEALTHY_UTILISATION &&
           !scenario_has_stall(scenario) && scenario->latency_limit_ns == 0 &&
           scenario->drain_limit_ns >= 50 * scenario_slowest_ns(scenario) + NS_PER_S;
}

// The share of the connections' time that the transactions needed, as they were drawn. A few long
// ones can overload a short run whose rate is modest on average.
static double drawn_utilisation(const struct true_span *interval)
{
    const struct scenario *scenario = interval->scenario;
    double needed_ns = 0;
    for (size_t i = 0; i < interval->transactions->count; i++) {
        const struct transaction *each = &interval->transactions->items[i];
        needed_ns += (double)(transaction_began(each) ? each->answer_ns - each->began_ns
                                                      : scenario_usual_ns(scenario, 0));
    }
    return needed_ns / (double)interval->until_ns / (scenario->agents * scenario->connections);
}

// Whether one transaction kept an agent's only connection for most of the run, and beyond its end.
// That overloads the agent even though the fleet has time to spare, so its backlog is real.
static bool has_blocked_agent(const struct true_span *interval)
{
    if (interval->scenario->agents == 1 || interval->scenario->connections > 1)
        return false;
    for (size_t i = 0; i < interval->transactions->count; i++) {
        const struct transaction *each = &interval->transactions->items[i];
        if (transaction_began(each) && each->began_ns < interval->until_ns / 2 &&
            each->answer_ns > interval->until_ns + NS_PER_S)
            return true;
    }
    return false;
}

static void check_health(struct ledger *ledger, const struct true_span *interval,
                         const struct verdict *verdict)
{
    if (!ledger_note(ledger, "healthy runs",
                     is_healthy(interval->scenario) && drawn_utilisation(interval) < 1 &&
                         !has_blocked_agent(interval) &&
                         truth_counts(interval, EVERY_TYPE).completed > 0))
        return;
    unsigned waiting = 0;
    for (size_t i = 0; i < interval->transactions->count; i++) {
        const struct transaction *each = &interval->transactions->items[i];
        waiting += !transaction_began(each) || each->began_ns > interval->until_ns;
    }
    ledger_note(ledger, "healthy runs that end with a queue", waiting > 0);
    struct requirement result = require_evaluate("all.max<10h", verdict);
    if (!result.met)
        ledger_fault(ledger, PROMISE_HEALTHY, "it is healthy, %u waited, and all.max is %s",
                     waiting, result.observed.text);
}

// What the run has seen of one type.
struct seen {
    uint64_t unstalled, stalled; // of those that completed
    uint64_t incomplete;         // abandoned or failed
    int64_t longest_delay_ns;    // by the stall, as far as the agent waited for it
};

static struct seen seen_of(const struct true_span *interval, uint32_t type)
{
    struct seen seen = {0};
    for (size_t i = 0; i < interval->transactions->count; i++) {
        const struct transaction *each = &interval->transactions->items[i];
        if (!transaction_began(each) || each->type != type)
            continue;
        if (transaction_completed(each))
            *(each->stalled_ns > 0 ? &seen.stalled : &seen.unstalled) += 1;
        else
            seen.incomplete++;
        if (each->fate == FATE_FAILED)
            continue;
        seen.longest_delay_ns =
            MAX(seen.longest_delay_ns, each->stalled_ns - (each->answer_ns - each->closed_ns));
    }
    return seen;
}

static void check_planted_stall(struct ledger *ledger, const struct true_span *interval,
                                const struct outages *outages)
{
    const struct scenario *scenario = interval->scenario;
    // By docs/reference/faults.md, a transaction may be late by so much of its mean time without a
    // stall.
    static const double usual_excess[] = {
        [VARIATION_NONE] = 0.5, [VARIATION_MODERATE] = 1.2, [VARIATION_EXPONENTIAL] = 4.8};
    bool is_clear = false;
    for (uint32_t type = 0; type < scenario->type_count; type++) {
        struct seen seen = seen_of(interval, type);
        double shortest_ns = fmax(1e9, usual_excess[scenario->variation] *
                                           (double)scenario_usual_ns(scenario, type));
        // If the stall reached most of a type, the run cannot tell it from that type's usual time.
        is_clear |= scenario_writes(scenario, type) && seen.unstalled > seen.stalled &&
                    (double)seen.longest_delay_ns >= CLEARLY * shortest_ns;
    }
    if (!ledger_note(ledger, "clear stalls", is_clear))
        return;
    ledger_note(ledger, "clear stalls at the start", scenario->stall_from_ns <= interval->from_ns);
    ledger_note(ledger, "clear stalls at the end", scenario->stall_until_ns >= interval->until_ns);
    ledger_note(ledger, "clear stalls in the middle",
                scenario->stall_from_ns > interval->from_ns &&
                    scenario->stall_until_ns < interval->until_ns);
    ledger_note(ledger, "clear stalls of slow work", scenario->types[0].database_ns >= NS_PER_S);
    for (size_t i = 0; i < outages->stall_count; i++)
        if (outages->stalls[i].start_ns < scenario->stall_until_ns &&
            outages->stalls[i].end_ns > scenario->stall_from_ns)
            return;
    ledger_fault(ledger, PROMISE_STALLS, "its stall was not found");
}

static void check_no_stall(struct ledger *ledger, const struct true_span *interval,
                           const struct outages *outages)
{
    const struct scenario *scenario = interval->scenario;
    // Work of a kind that was never seen to finish cannot be told from work that hangs.
    for (uint32_t type = 0; type < scenario->type_count; type++) {
        struct seen seen = seen_of(interval, type);
        if (seen.incomplete > 0 && seen.unstalled == 0)
            return;
    }
    ledger_note(ledger, "steady runs", true);
    ledger_note(ledger, "steady runs of slow work", scenario->types[0].database_ns > NS_PER_S);
    ledger_note(ledger, "steady runs of slow, exponential work",
                scenario->variation == VARIATION_EXPONENTIAL &&
                    scenario->types[0].database_ns >= 100 * NS_PER_MS);
    if (outages->stall_count > 0)
        ledger_fault(ledger, PROMISE_STALLS, "a stall was made up, from %.2f to %.2f s",
                     clock_seconds(outages->stalls[0].start_ns),
                     clock_seconds(outages->stalls[0].end_ns));
}

static bool warns_of_keeping_up(const struct verdict *verdict)
{
    return verdict_finding(verdict, "kept_up")->status >= FINDING_WARN;
}

// The same run is played again with every transaction at the same times, but with no failure.
static void check_keeping_up(struct ledger *ledger, const struct scenario *scenario,
                             const struct verdict *verdict)
{
    if (scenario->stage_count == 0)
        return;
    bool warns = ledger_note(ledger, "runs that did not keep up", warns_of_keeping_up(verdict));
    ledger_note(ledger, "runs that kept up with failures", !warns && scenario->failure_share > 0);
    if (!warns || scenario->failure_share == 0)
        return;
    struct scenario flawless = *scenario;
    flawless.failure_share = 0;
    struct played_run *run = played_run_new(&flawless);
    struct summary *summary = played_run_summary(run, NULL);
    struct verdict other = workload_verdict(summary);
    if (!warns_of_keeping_up(&other))
        ledger_fault(ledger, PROMISE_KEPT_UP, "only because of its failures, %s",
                     verdict_finding(verdict, "kept_up")->detail);
    summary_free(summary);
    played_run_free(run);
}

void check_verdict(struct ledger *ledger, const struct true_span *interval,
                   const struct verdict *verdict)
{
    check_soundness(ledger, interval, verdict);
    check_health(ledger, interval, verdict);
    if (scenario_has_stall(interval->scenario))
        check_planted_stall(ledger, interval, &verdict->summary->outages);
    else
        check_no_stall(ledger, interval, &verdict->summary->outages);
    check_keeping_up(ledger, interval->scenario, verdict);
}
