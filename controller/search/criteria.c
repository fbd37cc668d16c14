#include "controller/search/criteria.h"

#include "common/base/clock.h"
#include "common/measure/catalog.h"
#include "controller/figures/network.h"
#include "controller/figures/stragglers.h"
#include "controller/search/near_hosts.h"
#include "controller/verdict/require.h"
#include "controller/verdict/rules.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A step is not stopped early until it has measured for this share of its length and this many
// seconds, nor in its last few seconds.
#define PATIENCE_SHARE 0.2
#define PATIENCE_S 3.0

static bool has_status(const struct verdict *verdict, const char *rule, enum finding_status status)
{
    const struct finding *finding = verdict_finding(verdict, rule);
    return finding != NULL && finding->status == status;
}

void criteria_add_reason(struct text *reasons, const char *format, ...)
{
    text_add(reasons, "%s", reasons->length > 0 ? "; " : "");
    va_list arguments;
    va_start(arguments, format);
    text_add_arguments(reasons, format, arguments);
    va_end(arguments);
}

// Adds a reason for each --require rule that was missed, and returns whether any was. In an unsound
// step, missing `sound` or `conforming` does not count, since it says nothing about the load.
static bool add_missed_limits(const struct criteria *criteria, const struct verdict *verdict,
                              struct text *reasons)
{
    bool missed = false;
    for (size_t i = 0; i < criteria->rules.count; i++) {
        const char *rule = criteria->rules.items[i];
        struct requirement requirement = require_evaluate(rule, verdict);
        if (requirement.met)
            continue;
        criteria_add_reason(reasons, "%s was missed with %s", rule, requirement.observed.text);
        missed |= verdict->sound || strpbrk(rule, "<>") != NULL;
    }
    return missed;
}

// Adds the reasons why the step is unsound. Being incomplete is left out, because a step that was
// stopped early always is.
static void add_unsoundness(const struct verdict *verdict, struct text *reasons)
{
    for (size_t i = 0; i < verdict->finding_count; i++)
        if (verdict->findings[i].kind == FINDING_SOUND &&
            verdict->findings[i].status == FINDING_FAIL &&
            strcmp(verdict->findings[i].rule, "complete") != 0)
            criteria_add_reason(reasons, "%s", verdict->findings[i].detail);
}

static struct step_latency latency_of(const struct span *span, size_t type)
{
    return (struct step_latency){latency_value(span, type, STATISTIC_MEAN),
                                 latency_value(span, type, 50), latency_value(span, type, 90),
                                 latency_value(span, type, 99)};
}

static void copy_figures(const struct summary *summary, struct search_step *step)
{
    step->units = summary->workload->units;
    step->connections = summary->header->connections;
    step->latency_includes_queue = summary_latency_includes_queue(summary);
    step->dropped = summary->stopped != NULL;
    step->measured_s = summary->measured_s;
    step->completed = summary_completed(summary);
    step->offered_tps = summary->offered ? summary->offered->measured.offered_tps : NAN;
    step->tps = summary_tps(summary);
    step->leading_count = summary->measured->leading_count;
    step->throughput =
        fmax(row_value(workload_rules_of(summary)->throughput, summary->measured).least, 0);
    step->all_us = latency_of(summary->measured, ALL_TYPES);
    step->leading_us = latency_of(summary->measured, catalog_leading_type(summary->catalog));
    step->ceiling = step->efficiency = NAN;
}

// Whether more transactions failed than --allow-failures accepts. With that option, the share of
// failures is a limit that a step must meet, like a --require rule.
static bool exceeds_allowed_failures(const struct verdict *verdict)
{
    bool allows = false;
    for (size_t i = 0; i < verdict->summary->group_count; i++)
        allows |= verdict->summary->groups[i]->header->allowed_failure_percent > 0;
    return allows && has_status(verdict, "failed", FINDING_FAIL);
}

// Decides whether a failure was caused by the load. After an outage or an agent's pause it never
// counts as that. Errors and failed reconciliation count as that only if there is also a sign of
// overload.
static enum step_outcome kind_of_failure(const struct criteria *criteria,
                                         const struct verdict *verdict, bool fell_short)
{
    const struct outages *outages = &verdict->summary->outages;
    if (outages->count + outages->cut_count > 0)
        return STEP_DISTURBED;
    if (has_status(verdict, "client_load", FINDING_FAIL))
        return rules_clients_ran_out(verdict->summary) ? STEP_FAILED_CLIENTS : STEP_DISTURBED;
    if (has_status(verdict, "kept_up", FINDING_FAIL))
        return STEP_FAILED_CLIENTS;
    if (!fell_short && !has_status(verdict, "unfinished", FINDING_FAIL) &&
        !has_status(verdict, "network", FINDING_FAIL) && !exceeds_allowed_failures(verdict))
        return STEP_DISTURBED;
    const struct pace_criteria *pace = criteria->pace;
    struct verdict own = workload_verdict(verdict->summary->groups[criteria->group]);
    bool waited = has_status(&own, "connection_wait", FINDING_WARN) ||
                  (pace->waited_for_connections && pace->waited_for_connections(own.summary));
    return waited ? STEP_FAILED_WAITING : STEP_FAILED;
}

// Records in the step which agents lagged behind the others, and whether some host's network is to
// blame. A host with a long round trip to the database is not blamed if the nearer hosts miss a
// --require rule too, since the step would have failed without it. A host that loses packets is
// always blamed, since it spoils the run's figures.
static void note_hosts(const struct criteria *criteria, const struct verdict *verdict,
                       struct search_step *step, struct arena *arena)
{
    const struct summary *summary = verdict->summary;
    struct stragglers stragglers = stragglers_find(summary, verdict->workload->throughput, arena);
    step->stragglers = stragglers_describe(summary, &stragglers, &(size_t){0}, arena);
    struct network network = network_of(summary, arena);
    bool blames_distance = network.distance_decides;
    for (size_t i = 0; blames_distance && i < criteria->rules.count; i++)
        blames_distance = !near_hosts_miss_rule(criteria->rules.items[i], verdict, &network);
    step->network =
        blames_distance || network.loss_decides ? network_describe(summary, &network, arena) : NULL;
}

void criteria_judge(const struct criteria *criteria, const struct summary *summary,
                    struct search_step *step, struct arena *arena)
{
    struct verdict verdict = workload_verdict(summary);
    const struct summary *varied = summary->groups[criteria->group];
    copy_figures(varied, step);
    step->sound = verdict.sound;
    step->diagnosis = diagnosis_of(summary, arena);
    note_hosts(criteria, &verdict, step, arena);
    if (step->purpose == STEP_PROBE) {
        step->outcome = STEP_NOT_JUDGED;
        step->reason = "";
        return;
    }
    struct text reasons = {0};
    add_unsoundness(&verdict, &reasons);
    bool fell_short = criteria->pace->add_shortfalls &&
                      criteria->pace->add_shortfalls(criteria, varied, step, &reasons);
    for (size_t i = 0; i < summary->catalog->n_groups; i++) {
        const struct offered *offered = summary->groups[i]->offered;
        if (i == criteria->group || !offered || offered->measured.kept_up)
            continue;
        criteria_add_reason(&reasons, "the group %s did not keep up",
                            summary->catalog->groups[i]->key);
        fell_short = true;
    }
    bool missed = add_missed_limits(criteria, &verdict, &reasons);
    if (step->dropped && reasons.length == 0)
        text_add(&reasons, "%s", summary->stopped->detail);

    step->outcome = reasons.length == 0 ? STEP_PASSED
                                        : kind_of_failure(criteria, &verdict,
                                                          fell_short || missed || step->dropped);
    if (step->outcome == STEP_DISTURBED && has_status(&verdict, "outages", FINDING_WARN))
        text_add(&reasons, "; %s", verdict_finding(&verdict, "outages")->detail);
    if (step->outcome == STEP_DISTURBED && has_status(&verdict, "network", FINDING_WARN))
        text_add(&reasons, "; %s", verdict_finding(&verdict, "network")->detail);
    step->reason = arena_printable(arena, reasons.length > 0 ? reasons.bytes : "");
    free(reasons.bytes);
}

const char *criteria_describe(const struct criteria *criteria, struct arena *arena)
{
    const struct option_list *rules = &criteria->rules;
    const char *listed =
        rules->count ? arena_join(arena, (char *const *)rules->items, rules->count) : NULL;
    return criteria->pace->describe(criteria, listed, arena);
}

const char *criteria_why_hopeless(const struct criteria *criteria, const struct summary *summary)
{
    // A step with events is never stopped early, because the backlog that an event causes may still
    // be worked off.
    if (summary->events.count > 0)
        return NULL;
    summary = summary->groups[criteria->group];
    double duration_s = clock_seconds(summary->workload->duration_ns);
    double patience_s = fmax(PATIENCE_S, PATIENCE_SHARE * duration_s);
    if (!criteria->pace->why_hopeless || summary->measured_s < patience_s ||
        summary->measured_s + PATIENCE_S > duration_s)
        return NULL;
    return criteria->pace->why_hopeless(criteria, summary,
                                        fmin(ceil(patience_s / 2), REMEMBERED_SECONDS));
}

static const char *describe_back_to_back(const struct criteria *criteria, const char *rules,
                                         struct arena *arena)
{
    (void)criteria;
    return rules ? arena_format(arena, "is sound and meets %s", rules) : "is sound";
}

const struct pace_criteria back_to_back_criteria = {.describe = describe_back_to_back};
