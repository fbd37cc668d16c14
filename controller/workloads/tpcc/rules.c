#include "controller/workloads/tpcc/rules.h"

#include "controller/journal/result_values.h"
#include "controller/verdict/lost_commits.h"
#include "controller/verdict/rules.h"
#include "controller/workloads/tpcc/reconciliation.h"

#include <math.h>

struct require_scope tpcc_require_scope(bool is_standard)
{
    return (struct require_scope){.workload = &tpcc_workload_rules,
                                  .catalog = tpcc_catalog(),
                                  .lacks_efficiency = !is_standard};
}

// The standard counts only New-Orders that lie wholly inside the interval (5.4.1).
static struct figure_value nopm(const struct figure *figure, const struct span *span)
{
    if (span->seconds <= 0)
        return UNKNOWN_VALUE;
    double counted = row_throughput(figure->row, (double)span->leading_count, span->seconds);
    return (struct figure_value){counted, span->is_cut ? INFINITY : counted};
}

static const struct figure_row nopm_row = {"nopm",
                                           "NOPM",
                                           KEY_ALONE,
                                           IN_WHOLE_NUMBERS,
                                           .higher_is_better = true,
                                           .value = nopm,
                                           .meaning = "New-Orders per minute",
                                           .period_s = 60,
                                           .absence = "nothing was measured"};

double tpcc_nopm(const struct span *span)
{
    return fmax(row_value(&nopm_row, span).least, 0);
}

double tpcc_ceiling_nopm(const Pb__Workload *workload)
{
    if (workload->wait_scale <= 0)
        return NAN;
    double for_each_warehouse = TPCC_MAX_NOPM;
    if (!tpcc_is_standard_deck(workload->deck)) {
        double cards = 0;
        for (size_t type = 0; type < TRANSACTION_TYPES; type++)
            cards += workload->deck[type];
        for_each_warehouse = row_throughput(
            &nopm_row, (double)TPCC_TERMINALS * workload->deck[TRANSACTION_NEW_ORDER],
            cards * tpcc_mean_waits_s(workload->deck));
    }
    return for_each_warehouse * workload->units / workload->wait_scale;
}

double tpcc_percent_of_ceiling(const struct summary *summary)
{
    return 100 * tpcc_nopm(summary->measured) / tpcc_ceiling_nopm(summary->workload);
}

static double efficiency(const struct summary *summary)
{
    const Pb__Workload *workload = summary->workload;
    bool is_standard = workload->wait_scale == 1 && tpcc_is_standard_deck(workload->deck);
    return is_standard ? tpcc_percent_of_ceiling(summary) : NAN;
}

static struct figure_value efficiency_value(const struct figure *figure, const struct span *span)
{
    (void)figure;
    return span->summary ? value_exact(efficiency(span->summary)) : UNKNOWN_VALUE;
}

static const struct figure_row efficiency_row = {"efficiency",
                                                 "efficiency",
                                                 KEY_ALONE,
                                                 IN_PERCENT,
                                                 .higher_is_better = true,
                                                 .value = efficiency_value,
                                                 .absence = "none: not paced as the standard says"};

static struct figure_value lost_commits(const struct figure *figure, const struct span *span)
{
    (void)figure;
    struct lost_commits lost = {0};
    if (span->summary)
        lost = lost_commits_of(span->summary, &tpcc_workload_rules);
    return lost_commits_value(&lost);
}

static void explain_lost_commits(const struct figure *figure, const struct span *span, char *text,
                                 size_t bytes)
{
    (void)figure;
    struct lost_commits lost = lost_commits_of(span->summary, &tpcc_workload_rules);
    bool has_estimate = lost.estimate > lost.count;
    bool has_most = lost.hidden > 0 && isfinite(lost.hidden);
    snprintf(text, bytes, "%s%s%s%s%s", lost_commits_count_text(&lost).text,
             has_estimate ? ", about " : "", has_estimate ? text_count(lost.estimate).text : "",
             has_most ? ", perhaps " : "",
             has_most ? text_count((uint64_t)fmin(lost_commits_value(&lost).most, 0x1p63)).text
                      : "");
}

static const struct figure_row lost_commits_row = {"lost_commits",
                                                   "Lost commits",
                                                   KEY_ALONE,
                                                   IN_WHOLE_NUMBERS,
                                                   .value = lost_commits,
                                                   .absence = "commits that were not reconciled",
                                                   .explain = explain_lost_commits};

struct response_times tpcc_response_times(const struct summary *summary, size_t type,
                                          bool until_done, uint32_t limit_s)
{
    const struct tally *tally = &summary->transactions[type].measured;
    // The response time of a deferred transaction (Delivery) ends when it is queued. So it is known
    // even if the transaction itself never finished.
    bool is_queued = summary->catalog->types[type]->deferred && !until_done;
    struct censored_times times = {is_queued ? &tally->queued_us : &tally->latency_us,
                                   .at_least_us = is_queued ? NULL : &tally->undone_us};
    struct response_times response = {
        .mean = censored_statistic(times, STATISTIC_MEAN),
        .p90 = censored_statistic(times, 90),
        .answered = times.known_us->spread.count,
        .undone = is_queued ? 0 : tally->undone_us.spread.count,
        .slow_answered = histogram_count_from(times.known_us, limit_s * US_PER_S),
    };
    response.slow = response.slow_answered +
                    (is_queued ? 0 : histogram_count_from(&tally->undone_us, limit_s * US_PER_S));
    return response;
}

static uint32_t latency_limit_s(size_t type)
{
    return type == TRANSACTION_DELIVERY ? TPCC_DELIVERY_LIMIT_S : tpcc_rules[type].p90_limit_s;
}

static void judge_conformance(struct verdict *verdict, const struct summary *summary)
{
    tpcc_judge_tables(verdict, summary);
    tpcc_judge_conduct(verdict, summary);
    tpcc_judge_inputs(verdict, summary);
}

static void put_names(json_t *object, const char *key, char *const *names, size_t count)
{
    json_t *array = put_array(object, key);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(names[i]));
}

static void put_tables(json_t *object, const Pb__TableCondition *tables)
{
    put_names(object, "unlogged", tables->unlogged, tables->n_unlogged);
    put_names(object, "missing_indexes", tables->missing_indexes, tables->n_missing_indexes);
    put_names(object, "unanalyzed", tables->unanalyzed, tables->n_unanalyzed);
}

static void put_dataset(json_t *object, const Pb__DatasetInfo *dataset)
{
    put_text(object, "schema", dataset->schema);
    put_count(object, "warehouses", dataset->warehouses);
    put_count(object, "size_bytes", dataset->size_bytes);
    put_count(object, "orders_since_load", dataset->orders_since_load);
    put_count(object, "c_load", dataset->c_load);
    if (dataset->tables)
        put_tables(put_object(object, "tables"), dataset->tables);
    else
        put_value(object, "tables", NULL);
    put_flag(object, "distributed", dataset->distributed);
    put_flag(object, "loaded_by_orderstorm", dataset->ours);
    if (!dataset->ours)
        return;
    put_count(object, "schema_version", dataset->schema_version);
    put_count(object, "seed", dataset->seed);
    put_flag(object, "foreign_keys", dataset->foreign_keys);
    put_count(object, "partitions", dataset->partitions);
    put_count(object, "fillfactor", dataset->fillfactor);
    put_text(object, "before_load", dataset->before_load[0] ? dataset->before_load : NULL);
    put_text(object, "after_load", dataset->after_load[0] ? dataset->after_load : NULL);
}

static void add_result_keys(json_t *root, const struct summary *summary)
{
    put_number(root, "wait_scale", summary->workload->wait_scale);
    put_count(root, "sql_revision", summary->workload->sql_revision);
    put_counters(put_object(root, "inputs"), &summary->fleet->inputs.base);
    json_t *transactions = json_object_get(root, "transactions");
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        json_t *object = json_object_get(transactions, tpcc_rules[type].key);
        put_spread(object, "keying_us", &summary->transactions[type].measured.keying_us);
        put_spread(object, "think_us", &summary->transactions[type].measured.think_us);
    }
    if (summary->workload->simulated)
        put_value(root, "reconciliation", NULL);
    else
        tpcc_put_reconciliation(put_object(root, "reconciliation"), summary);
    if (summary->header->dataset)
        put_dataset(put_object(root, "dataset"), summary->header->dataset);
    else
        put_value(root, "dataset", NULL);
}

const char tpcc_disclaimer[] =
    "These unaudited figures come from a workload derived from TPC-C. It does not meet every "
    "requirement of that standard, so they are not comparable to published TPC-C results.";

const struct workload_rules tpcc_workload_rules = {
    .throughput = &nopm_row,
    .own_figures =
        (const struct figure_row *const[]){&nopm_row, &efficiency_row, &lost_commits_row, NULL},
    .leading_key = "new_orders",
    .leading_title = "New-Order",
    .report = &tpcc_workload_report,
    .disclaimer = tpcc_disclaimer,
    .standing_deviations = "terminals share pooled connections and draw no screens",
    .efficiency = efficiency,
    .latency_limit_s = latency_limit_s,
    .judge_reconciliation = tpcc_judge_reconciliation,
    .describe_reconciliation = tpcc_describe_reconciliation,
    .count_lost_commits = tpcc_count_lost_commits,
    .judge_conformance = judge_conformance,
    .add_result_keys = add_result_keys,
};
