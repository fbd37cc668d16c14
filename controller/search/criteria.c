#include "controller/search/criteria.h"

#include "common/base/clock.h"
#include "controller/figures/latency_bounds.h"
#include "controller/verdict/require.h"
#include "controller/verdict/rules.h"
#include "controller/workloads/tpcc/rules.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// No step is dropped before this much of its measured interval, nor when it is nearly over.
#define PATIENCE_SHARE 0.2
#define PATIENCE_S 3.0
// A step this far below the pass mark, both overall and lately, is not going to catch up.
#define HOPELESS_SHARE 0.8
// Of the ceiling: what the deck allows when the database takes no time.
#define DECK_SHARE 0.977

static bool has_status(const struct verdict *verdict, const char *rule, enum finding_status status)
{
    const struct finding *finding = verdict_finding(verdict, rule);
    return finding != NULL && finding->status == status;
}

static const char *separator(const struct text *reasons)
{
    return reasons->length > 0 ? "; " : "";
}

// True if any was missed, but for `sound` and `conforming` in a step that is unsound anyway.
static bool add_missed_limits(const struct criteria *criteria, const struct verdict *verdict,
                              struct text *reasons)
{
    bool missed = false;
    for (size_t i = 0; i < criteria->rules.count; i++) {
        const char *rule = criteria->rules.items[i];
        struct requirement requirement = require_evaluate(rule, verdict);
        if (requirement.met)
            continue;
        text_add(reasons, "%s%s was missed with %s", separator(reasons), rule,
                 requirement.observed.text);
        missed |= verdict->sound || strpbrk(rule, "<>") != NULL;
    }
    size_t length = reasons->length;
    for (enum transaction_type type = 0; !criteria->rules.count && (int)type < TRANSACTION_TYPES;
         type++) {
        struct p90_evidence evidence = latency_bound_p90(
            latency_until_response(verdict->summary, type), tpcc_rules[type].p90_limit_s);
        if (evidence.slow > evidence.count / 10)
            text_add(reasons, "%s%s p90 was %s, over %u s", separator(reasons),
                     tpcc_rules[type].title, latency_bound_text(evidence.p90).text,
                     tpcc_rules[type].p90_limit_s);
    }
    return missed || reasons->length > length;
}

// That a dropped step is incomplete goes without saying.
static void add_unsoundness(const struct verdict *verdict, struct text *reasons)
{
    for (size_t i = 0; i < verdict->finding_count; i++)
        if (verdict->findings[i].kind == FINDING_SOUND &&
            verdict->findings[i].status == FINDING_FAIL &&
            strcmp(verdict->findings[i].rule, "complete") != 0)
            text_add(reasons, "%s%s", separator(reasons), verdict->findings[i].detail);
}

static void copy_figures(const struct summary *summary, struct search_step *step)
{
    const struct histogram *latency =
        &summary->transactions[TRANSACTION_NEW_ORDER].measured.latency_us;
    bool any = latency->spread.count > 0;
    step->connections = summary->header->connections;
    step->wait_scale = summary->workload->wait_scale;
    step->latency_includes_queue = summary_latency_includes_queue(summary);
    step->dropped = summary->stopped != NULL;
    step->measured_s = summary->measured_s;
    step->nopm = summary->headline_per_minute;
    step->ceiling_nopm = tpcc_ceiling_nopm(summary->workload);
    step->efficiency = tpcc_percent_of_ceiling(summary);
    step->new_order_us.mean = any ? spread_mean(&latency->spread) : NAN;
    step->new_order_us.p50 = any ? (double)histogram_percentile(latency, 50) : NAN;
    step->new_order_us.p90 = any ? (double)histogram_percentile(latency, 90) : NAN;
    step->new_order_us.p99 = any ? (double)histogram_percentile(latency, 99) : NAN;
}

// With few New-Orders, the terminals' own chance can keep a perfect database from the pass mark.
static bool may_be_chance(const struct summary *summary)
{
    double minutes = summary->measured_s / 60;
    double expected = DECK_SHARE * tpcc_ceiling_nopm(summary->workload) * minutes;
    return (double)summary_measured_headline(summary) > expected - 3 * sqrt(expected);
}

// An outage or an agent's pause spoils a step's figures, whatever they show. Errors and books that
// do not agree count against the load only beside a sign of overload.
static enum step_outcome kind_of_failure(const struct verdict *verdict, bool fell_short)
{
    if (verdict->summary->outages.count > 0)
        return STEP_DISTURBED;
    if (has_status(verdict, "client_load", FINDING_FAIL))
        return rules_clients_ran_out(verdict->summary) ? STEP_FAILED_CLIENTS : STEP_DISTURBED;
    if (!fell_short && !has_status(verdict, "unfinished", FINDING_FAIL))
        return STEP_DISTURBED;
    return has_status(verdict, "connection_wait", FINDING_WARN) ? STEP_FAILED_WAITING : STEP_FAILED;
}

void criteria_judge(const struct criteria *criteria, const struct summary *summary,
                    struct search_step *step, struct arena *arena)
{
    struct verdict verdict = workload_verdict(summary);
    copy_figures(summary, step);
    step->sound = verdict.sound;
    struct text reasons = {0};
    add_unsoundness(&verdict, &reasons);
    bool inefficient = step->efficiency < criteria->min_efficiency && !may_be_chance(summary);
    if (inefficient)
        text_add(&reasons, "%sefficiency was %.1f%%, under %g%%", separator(&reasons),
                 floor(10 * step->efficiency) / 10, criteria->min_efficiency);
    bool missed = add_missed_limits(criteria, &verdict, &reasons);
    if (step->dropped && reasons.length == 0)
        text_add(&reasons, "%s", summary->stopped->detail);

    step->outcome = reasons.length == 0
                        ? STEP_PASSED
                        : kind_of_failure(&verdict, inefficient || missed || step->dropped);
    if (step->outcome == STEP_DISTURBED && has_status(&verdict, "outages", FINDING_WARN))
        text_add(&reasons, "; %s", verdict_finding(&verdict, "outages")->detail);
    step->reason =
        text_make_printable(arena_text(arena, reasons.length > 0 ? reasons.bytes : ""), false);
    free(reasons.bytes);
}

const char *criteria_describe(const struct criteria *criteria, bool paced, struct arena *arena)
{
    const char *limits = "the standard's 90th-percentile limits";
    for (size_t i = 0; i < criteria->rules.count; i++)
        limits = arena_format(arena, "%s%s%s", i > 0 ? limits : "", i > 0 ? ", " : "",
                              criteria->rules.items[i]);
    if (!paced)
        return arena_format(arena, "is sound and meets %s", limits);
    return arena_format(arena, "is sound, reaches %g%% of the ceiling for its pacing and meets %s",
                        criteria->min_efficiency, limits);
}

static const char *judge_prospects(const struct prospects *prospects, double duration_s)
{
    const struct summary *summary = prospects->summary;
    double measured_s = summary->measured_s;
    double ceiling_per_s = tpcc_ceiling_nopm(summary->workload) / 60;
    double done = (double)summary_measured_headline(summary);
    double needed_per_s = prospects->criteria->min_efficiency / 100 * ceiling_per_s;
    // Terminals that are held up now may all complete at once, and chance may add some more.
    double paced_rest = ceiling_per_s * (duration_s - measured_s);
    double at_best = done + (double)summary->workload->units * TPCC_TERMINALS + paced_rest +
                     4 * sqrt(paced_rest);
    if (at_best < needed_per_s * duration_s)
        return "the efficiency could no longer be reached";

    double hopeless = HOPELESS_SHARE * needed_per_s * measured_s;
    if (done < hopeless - 4 * sqrt(hopeless) &&
        prospects->recent_per_s < HOPELESS_SHARE * needed_per_s)
        return "throughput stayed far below the pass mark";

    uint64_t slow = latency_count_slow(summary_response_us(summary, TRANSACTION_NEW_ORDER),
                                       tpcc_rules[TRANSACTION_NEW_ORDER].p90_limit_s);
    if (prospects->criteria->rules.count == 0 && (double)slow > at_best / 10)
        return "New-Order's 90th-percentile limit could no longer be met";
    return NULL;
}

const char *prospects_update(struct prospects *prospects)
{
    const struct summary *summary = prospects->summary;
    double duration_s = clock_seconds(summary->workload->duration_ns);
    double patience_s = fmax(PATIENCE_S, PATIENCE_SHARE * duration_s);
    double completed = (double)summary_headline_in_second(summary, summary->order.next_second - 1);
    prospects->recent_per_s += (completed - prospects->recent_per_s) / (patience_s / 3);
    if (summary->workload->wait_scale == 0 || summary->measured_s < patience_s ||
        summary->measured_s + PATIENCE_S > duration_s)
        return NULL;
    return judge_prospects(prospects, duration_s);
}
