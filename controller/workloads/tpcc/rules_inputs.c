#include "common/base/text.h"
#include "controller/verdict/rules.h"
#include "controller/verdict/significance.h"
#include "controller/workloads/tpcc/rules.h"

#include <math.h>

#define RUN_AGAIN "Run again with another --seed; if it stays, please report it."

static double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

static void judge_mix(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding =
        finding_add(verdict, FINDING_CONFORMING, "mix",
                    "the deck of 23 cards; at least 43%% Payments and 4%% of each rare type");
    const uint32_t *deck = summary->workload->deck;
    if (!tpcc_is_standard_deck(deck))
        finding_conclude(finding, FINDING_FAIL, "Leave out --mix.",
                         "a mix of %u:%u:%u:%u:%u, not 10:10:1:1:1", deck[0], deck[1], deck[2],
                         deck[3], deck[4]);
    uint64_t total = summary_completed(summary);
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        const struct transaction_rules *rules = &tpcc_rules[type];
        uint64_t count = outcomes_completed(&summary->transactions[type].measured.outcomes);
        finding_observe(finding, "%s %.2f%%", rules->title, percent_of(count, total));
        enum finding_status status =
            significance_of_share(count, total, (struct allowed){rules->min_mix_percent, 100, NAN});
        if (status == FINDING_FAIL)
            finding_conclude(finding, status, "Measure for longer, at a load that does not queue.",
                             "%s made up %.2f%% of the mix, under %g%%", rules->title,
                             percent_of(count, total), rules->min_mix_percent);
        else
            finding_conclude(finding, status, NULL, "too few transactions (%s) to judge the mix",
                             text_count(total).text);
    }
}

// One rule of TPC-C's clause 5.5.1.5, which says what percentage of some inputs must have a certain
// trait, such as being remote.
struct share_rule {
    const char *name;
    const char *population;
    const char *trait;
    struct allowed percent;
    bool needs_remote_warehouse;
    uint64_t hits;
    uint64_t trials;
};

static void judge_share(struct verdict *verdict, const struct summary *summary,
                        const struct share_rule *rule)
{
    struct finding *finding = finding_add(verdict, FINDING_CONFORMING, rule->name, "%g%% to %g%%",
                                          rule->percent.low, rule->percent.high);
    finding_observe(finding, "%.2f%% of %s %s %s", percent_of(rule->hits, rule->trials),
                    text_count(rule->trials).text, rule->population, rule->trait);
    if (rule->needs_remote_warehouse && summary->workload->units == 1)
        finding_conclude(finding, FINDING_FAIL, "Use two warehouses or more.",
                         "one warehouse allows no remote %s", rule->population);
    enum finding_status status = significance_of_share(rule->hits, rule->trials, rule->percent);
    finding_conclude(finding, status, RUN_AGAIN, "%s, %s %s", finding->observed,
                     status == FINDING_FAIL ? "outside" : "too few to hold against",
                     finding->limit);
}

static void judge_shares(struct verdict *verdict, const struct summary *summary)
{
    const Pb__InputCounts *inputs = &summary->fleet->inputs;
    const Pb__Outcomes *orders = &summary->transactions[TRANSACTION_NEW_ORDER].measured.outcomes;
    uint64_t payments = summary->transactions[TRANSACTION_PAYMENT].inputs_counted;
    uint64_t statuses = summary->transactions[TRANSACTION_ORDER_STATUS].inputs_counted;
    // clang-format off
    const struct share_rule rules[] = {
        {"rollbacks", "New-Orders", "rolled back", {0.9, 1.1, 1}, false,
         orders->rolled_back, outcomes_completed(orders)},
        {"remote_order_lines", "order lines", "were remote", {0.95, 1.05, 1}, true,
         inputs->remote_order_lines, inputs->order_lines},
        {"remote_payments", "Payments", "were remote", {14, 16, 15}, true,
         inputs->remote_payments, payments},
        {"payments_by_name", "Payments", "went by name", {57, 63, 60}, false,
         inputs->payments_by_name, payments},
        {"order_statuses_by_name", "Order-Statuses", "went by name", {57, 63, 60}, false,
         inputs->order_statuses_by_name, statuses},
    };
    // clang-format on
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++)
        judge_share(verdict, summary, &rules[i]);
}

static void judge_order_lines(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding = finding_add(verdict, FINDING_CONFORMING, "order_lines",
                                          "9.5 to 10.5 on average, uniform from 5 to 15");
    uint64_t orders = summary->transactions[TRANSACTION_NEW_ORDER].inputs_counted;
    double mean = orders ? (double)summary->fleet->inputs.order_lines / (double)orders : 0;
    double deviation = sqrt((LINE_COUNT_BINS * LINE_COUNT_BINS - 1) / 12.0);
    finding_observe(finding, "%.2f lines on average in %s orders", mean, text_count(orders).text);

    enum finding_status of_mean =
        significance_of_mean(mean, orders, deviation, (struct allowed){9.5, 10.5, 10});
    enum finding_status of_shape =
        significance_of_uniformity(summary->fleet->orders_by_line_count, LINE_COUNT_BINS);
    if (of_mean == FINDING_FAIL)
        finding_conclude(finding, of_mean, RUN_AGAIN, "%s, outside 9.5 to 10.5", finding->observed);
    if (of_shape == FINDING_FAIL)
        finding_conclude(finding, of_shape, RUN_AGAIN, "the orders' line counts were not uniform");
    if (of_mean != FINDING_PASS || of_shape != FINDING_PASS)
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                         "too few orders (%s) to judge their lines", text_count(orders).text);
}

// Judges how many Deliveries skipped a district that had no order to deliver, which TPC-C's clause
// 5.5.1.6 limits.
static void judge_skips(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding = finding_add(verdict, FINDING_CONFORMING, "skipped_deliveries",
                                          "at most 1%% of Deliveries, or one");
    uint64_t deliveries = summary->transactions[TRANSACTION_DELIVERY].inputs_counted;
    uint64_t skipping = summary->fleet->inputs.deliveries_with_skip;
    finding_observe(finding, "%s of %s Deliveries skipped a district", text_count(skipping).text,
                    text_count(deliveries).text);
    if (skipping > 1 && percent_of(skipping, deliveries) > 1)
        finding_conclude(finding, FINDING_FAIL,
                         "Districts have run out of undelivered orders: load the data again.", "%s",
                         finding->observed);
    if (!deliveries)
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL, "no Delivery was measured");
}

void tpcc_judge_inputs(struct verdict *verdict, const struct summary *summary)
{
    judge_mix(verdict, summary);
    judge_shares(verdict, summary);
    judge_order_lines(verdict, summary);
    judge_skips(verdict, summary);
}
