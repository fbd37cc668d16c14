#include "controller/workloads/tpcc/reconciliation.h"

#include "common/base/message.h"
#include "common/tpcc/tpcc.h"
#include "controller/journal/result_values.h"
#include "controller/verdict/lost_commits.h"
#include "controller/verdict/rules.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum balance_kind {
    ORDERS,
    PAYMENT_CENTS,
    DELIVERED_ORDERS,
    LAST_ORDERS,
    BALANCE_KINDS
};

struct fleet_reconciliation {
    Pb__Balance balances[BALANCE_KINDS];
    bool is_complete;    // no agent's part is missing
    bool has_every_type; // false for a journal of release 0.1.0, which checked only ORDERS
    const char *error;   // why some agent could not query the database; or NULL
    uint64_t uncancelled;
};

// Older agents did not find out whether a commit of unknown outcome had happened. If it had, it may
// mask a lost commit in the totals. This returns the most that can be masked in that way.
static uint64_t unresolved_amount(const Pb__Balance *part)
{
    __int128 shown =
        (__int128)part->growth - part->acknowledged + part->lost_at_least - part->unexplained;
    return part->unknown - (uint64_t)MIN(MAX(shown, 0), (__int128)part->unknown) + part->rounding;
}

static void add_balance(Pb__Balance *total, const Pb__Balance *part, bool bounds_hidden)
{
    if (!part)
        return;
    message_add_counters(total, part);
    if (!bounds_hidden)
        total->hidden_at_most += unresolved_amount(part);
    total->growth = (int64_t)((uint64_t)total->growth + (uint64_t)part->growth);
    if (!total->first_w_id) {
        total->first_w_id = part->first_w_id;
        total->first_d_id = part->first_d_id;
    }
}

static Pb__Balance orders_of(const Pb__Reconciliation *part)
{
    if (part->orders)
        return *part->orders;
    Pb__Balance orders = PB__BALANCE__INIT;
    orders.growth = part->growth;
    orders.acknowledged = part->acknowledged;
    orders.unknown = part->unknown;
    orders.lost_at_least = part->lost_at_least;
    orders.unexplained = part->unexplained;
    orders.first_w_id = part->first_w_id;
    orders.first_d_id = part->first_d_id;
    return orders;
}

static struct fleet_reconciliation add_up_agents(const struct summary *summary)
{
    struct fleet_reconciliation total = {.is_complete = true};
    for (size_t kind = 0; kind < BALANCE_KINDS; kind++)
        pb__balance__init(&total.balances[kind]);
    for (size_t i = 0; i < summary->agent_count && !summary->workload->read_only; i++) {
        const Pb__Reconciliation *part = summary->agents[i].reconciliation;
        if (!part || part->error[0]) {
            total.is_complete &= summary->agents[i].spare;
            if (part)
                total.error = part->error;
            continue;
        }
        Pb__Balance orders = orders_of(part);
        add_balance(&total.balances[ORDERS], &orders, part->bounds_hidden);
        add_balance(&total.balances[PAYMENT_CENTS], part->payment_cents, part->bounds_hidden);
        add_balance(&total.balances[DELIVERED_ORDERS], part->delivered_orders, part->bounds_hidden);
        add_balance(&total.balances[LAST_ORDERS], part->last_orders, part->bounds_hidden);
        total.has_every_type |= part->payment_cents != NULL;
        total.uncancelled += part->uncancelled;
    }
    return total;
}

static uint64_t committed(const struct summary *summary, enum transaction_type type)
{
    return summary->whole_run->types[type].measured.outcomes.committed;
}

static bool has_unchecked_writes(const struct summary *summary,
                                 const struct fleet_reconciliation *total)
{
    return !total->has_every_type &&
           (committed(summary, TRANSACTION_PAYMENT) || committed(summary, TRANSACTION_DELIVERY));
}

// Estimates how many commits a missing amount stands for, from the average size of the run's
// commits.
static uint64_t estimate_commits(const struct summary *summary, size_t kind,
                                 const Pb__Balance *balance, uint64_t amount)
{
    if ((kind != PAYMENT_CENTS && kind != DELIVERED_ORDERS) || balance->acknowledged == 0)
        return 0;
    double share = fmin((double)amount / (double)balance->acknowledged, 1);
    uint64_t commits =
        committed(summary, kind == PAYMENT_CENTS ? TRANSACTION_PAYMENT : TRANSACTION_DELIVERY);
    return (uint64_t)fmin(round(share * (double)commits), 0x1p63);
}

static uint64_t fewest_commits(size_t kind, uint64_t amount)
{
    // For Payments and Deliveries, only the missing total is known, in cents or in orders. The
    // fewest commits that explain it are commits of the largest possible size.
    static const uint64_t most_per_commit[BALANCE_KINDS] = {
        [ORDERS] = 1,
        [PAYMENT_CENTS] = TPCC_MAX_PAYMENT_CENTS,
        [DELIVERED_ORDERS] = TPCC_DISTRICTS,
        [LAST_ORDERS] = 1,
    };
    return amount / most_per_commit[kind] + (amount % most_per_commit[kind] > 0);
}

void tpcc_count_lost_commits(const struct summary *summary, struct lost_commits *lost)
{
    struct fleet_reconciliation total = add_up_agents(summary);
    uint64_t orders = total.balances[ORDERS].acknowledged;
    bool has_unchecked = has_unchecked_writes(summary, &total);
    lost->is_known = total.is_complete && orders == committed(summary, TRANSACTION_NEW_ORDER) &&
                     (orders > 0 || !has_unchecked);
    lost->count_is_lower_bound = has_unchecked;
    lost->hidden = has_unchecked ? INFINITY : 0;
    for (size_t kind = 0; kind < BALANCE_KINDS; kind++) {
        const Pb__Balance *balance = &total.balances[kind];
        uint64_t amount = balance->lost_at_least, hidden = balance->hidden_at_most;
        // Another writer's commits may hide any number of lost ones.
        bool may_hide = hidden || balance->unexplained;
        lost->count += fewest_commits(kind, amount);
        lost->estimate +=
            MAX(fewest_commits(kind, amount), estimate_commits(summary, kind, balance, amount));
        lost->hidden += balance->unexplained
                            ? INFINITY
                            : (double)MAX(fewest_commits(kind, hidden),
                                          estimate_commits(summary, kind, balance, hidden));
        lost->count_is_lower_bound |= may_hide || (amount > 0 && kind != ORDERS);
        // The mix is steady, so the lost share of any one type stands for the lost share of all
        // work. New-Orders come first, and give the most exact share.
        if (lost->share == 0 && amount > 0 && balance->acknowledged > 0 && kind != LAST_ORDERS) {
            lost->share = (double)amount / (double)balance->acknowledged;
            lost->work_is_lower_bound = may_hide;
        }
    }
}

static void add_to_list(struct text *list, uint64_t amount, const char *noun, const char *tail)
{
    if (amount)
        text_add(list, "%s%s %s%s%s", list->length ? ", " : "", text_count(amount).text, noun,
                 text_plural(amount), tail);
}

static const char *remedy_for_loss(const struct summary *summary, const struct lost_commits *lost)
{
    if (lost->is_allowed)
        return "--allow-lost-commits allows that.";
    if (summary->header->allow_lost_commits)
        return "No outage or failover explains that, so --allow-lost-commits does not excuse it.";
    return summary->outages.count
               ? "Check synchronous_commit, fsync and replication. If the loss is what you "
                 "measure, pass --allow-lost-commits."
               : "Commits must be durable: check synchronous_commit, fsync and replication.";
}

static void judge_losses(struct finding *finding, const struct verdict *verdict,
                         const Pb__Balance *balances)
{
    struct text list = {0};
    add_to_list(&list, balances[ORDERS].lost_at_least, "acknowledged New-Order", "");
    add_to_list(&list, balances[PAYMENT_CENTS].lost_at_least, "cent", " of acknowledged Payments");
    add_to_list(&list, balances[DELIVERED_ORDERS].lost_at_least, "order",
                " of acknowledged Deliveries");
    if (!list.length)
        return;
    const Pb__Balance *first = balances;
    while (!first->lost_at_least)
        first++;
    struct arena arena = {0};
    struct lost_commits lost = lost_commits_of(verdict->summary, verdict->workload);
    finding->is_allowed_loss = lost.is_allowed && lost.is_known;
    const char *work = lost.is_known ? lost_commits_work_text(&lost, &arena) : NULL;
    finding_conclude(finding, lost.is_allowed ? FINDING_WARN : FINDING_FAIL,
                     remedy_for_loss(verdict->summary, &lost),
                     "the database lost at least %s (first mismatch: warehouse %" PRIu32
                     ", district %" PRIu32 ")%s%s",
                     list.bytes, first->first_w_id, first->first_d_id, work ? ", which is " : "",
                     work ? work : "");
    arena_clear(&arena);
    free(list.bytes);
}

static void judge_last_orders(struct finding *finding, const Pb__Balance *last)
{
    if (last->lost_at_least)
        finding_conclude(finding, FINDING_FAIL,
                         "Look for triggers, rules or unlogged tables that drop rows; "
                         "`orderstorm check` examines the data.",
                         "in %s district%s the last order is missing or lacks rows (first "
                         "mismatch: warehouse %" PRIu32 ", district %" PRIu32 ")",
                         text_count(last->lost_at_least).text, text_plural(last->lost_at_least),
                         last->first_w_id, last->first_d_id);
}

static void judge_excess(struct finding *finding, const Pb__Balance *balance, const char *noun,
                         const char *tail, const char *remedy)
{
    if (balance->unexplained)
        finding_conclude(finding, FINDING_FAIL, remedy,
                         "the database has %s %s%s %s (first mismatch: warehouse %" PRIu32
                         ", district %" PRIu32 ")",
                         text_count(balance->unexplained).text, noun,
                         text_plural(balance->unexplained), tail, balance->first_w_id,
                         balance->first_d_id);
}

static void observe(struct finding *finding, const struct fleet_reconciliation *total)
{
    static const char *const titles[] = {"orders", "cents", "delivered"};
    struct text seen = {0};
    for (size_t kind = 0; kind < (total->has_every_type ? LAST_ORDERS : 1); kind++) {
        const Pb__Balance *balance = &total->balances[kind];
        text_add(&seen, "%s%s: growth %" PRId64 ", acknowledged %" PRIu64 ", unknown %" PRIu64,
                 kind ? "; " : "", titles[kind], balance->growth, balance->acknowledged,
                 balance->unknown);
    }
    finding_observe(finding, "%s", seen.bytes);
    free(seen.bytes);
}

void tpcc_judge_reconciliation(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "reconciliation",
                    "the database has every acknowledged commit, and no others except those of "
                    "unknown outcome%s",
                    summary->header->allow_lost_commits ? "; a failure may lose some" : "");
    if (summary->workload->read_only) {
        finding_observe(finding, "not needed: the run writes nothing");
        return;
    }
    struct fleet_reconciliation total = add_up_agents(summary);
    const Pb__Balance *balances = total.balances;
    observe(finding, &total);
    judge_losses(finding, verdict, balances);
    judge_last_orders(finding, &balances[LAST_ORDERS]);
    const char *write_alone = "Let nothing else write to the tables in a run; `orderstorm check` "
                              "examines the data.";
    judge_excess(finding, &balances[ORDERS], "order", "that this run did not make", write_alone);
    judge_excess(finding, &balances[PAYMENT_CENTS], "cent", "that this run did not pay",
                 write_alone);
    judge_excess(finding, &balances[DELIVERED_ORDERS], "delivered order",
                 "that this run did not deliver",
                 "Either something else wrote to the tables in the run, or new_order has gaps, "
                 "which count as delivered; `orderstorm check` finds gaps (condition 3).");
    if (total.error)
        finding_conclude(finding, FINDING_FAIL,
                         "Keep the database reachable until the run has ended.",
                         "the commits could not be reconciled with the database: %s", total.error);
    uint64_t orders = committed(summary, TRANSACTION_NEW_ORDER);
    if (!total.is_complete)
        finding_conclude(finding, summary->complete ? FINDING_FAIL : FINDING_INSUFFICIENT_DATA,
                         "Run again.", "not every agent compared its commits with the database");
    else if (balances[ORDERS].acknowledged != orders)
        finding_conclude(finding, FINDING_FAIL, "This is a fault in orderstorm: please report it.",
                         "the agents acknowledged %s New-Orders, but the journal holds %s",
                         text_count(balances[ORDERS].acknowledged).text, text_count(orders).text);
    if (total.uncancelled)
        finding_conclude(
            finding, FINDING_WARN,
            "Such work may commit during the next run: look in pg_stat_activity.",
            "the server did not confirm the end of %s statement%s cancelled at the drain limit",
            text_count(total.uncancelled).text, text_plural(total.uncancelled));
}

void tpcc_describe_reconciliation(const struct summary *summary, struct text *clause)
{
    struct lost_commits lost = {0};
    tpcc_count_lost_commits(summary, &lost);
    if (lost.count > 0) {
        text_add(clause, "the commits that the database lost were counted: %s",
                 lost_commits_count_text(&lost).text);
        return;
    }
    struct fleet_reconciliation total = add_up_agents(summary);
    const Pb__Balance *balances = total.balances;
    struct text list = {0};
    add_to_list(&list, balances[ORDERS].acknowledged, "New-Order",
                total.has_every_type ? " (by number, and each district's last with its lines)"
                                     : " (by number)");
    if (total.has_every_type) {
        add_to_list(&list, committed(summary, TRANSACTION_PAYMENT), "Payment",
                    balances[PAYMENT_CENTS].rounding ? " (within the rounding of d_ytd, a float)"
                                                     : " (to the cent)");
        add_to_list(&list, balances[DELIVERED_ORDERS].acknowledged, "delivered order", "");
    }
    bool has_unchecked = has_unchecked_writes(summary, &total);
    if (list.length)
        text_add(clause, "for the whole run the database confirms %s", list.bytes);
    else
        text_add(clause, "there was no %s to confirm", has_unchecked ? "New-Order" : "write");
    if (lost.hidden > 0 && !has_unchecked)
        text_add(clause, "; unknown commits or rounding may hide a loss");
    if (has_unchecked)
        text_add(clause, "; the release that made this run did not check Payments or Deliveries");
    free(list.bytes);
}

static void put_balance(json_t *object, const Pb__Balance *balance)
{
    put_value(object, "growth", json_integer(balance->growth));
    put_count(object, "acknowledged", balance->acknowledged);
    put_count(object, "unknown", balance->unknown);
    put_count(object, "lost_at_least", balance->lost_at_least);
    put_count(object, "unexplained", balance->unexplained);
}

void tpcc_put_reconciliation(json_t *object, const struct summary *summary)
{
    struct fleet_reconciliation total = add_up_agents(summary);
    const Pb__Balance *balances = total.balances;
    put_flag(object, "complete", total.is_complete);
    put_balance(object, &balances[ORDERS]);
    if (!total.has_every_type) {
        put_value(object, "payment_cents", NULL);
        put_value(object, "delivered_orders", NULL);
        put_value(object, "last_orders", NULL);
        return;
    }
    json_t *cents = put_object(object, "payment_cents");
    put_balance(cents, &balances[PAYMENT_CENTS]);
    put_count(cents, "rounding", balances[PAYMENT_CENTS].rounding);
    put_balance(put_object(object, "delivered_orders"), &balances[DELIVERED_ORDERS]);
    json_t *last = put_object(object, "last_orders");
    put_count(last, "checked", balances[LAST_ORDERS].acknowledged);
    put_count(last, "incomplete", balances[LAST_ORDERS].lost_at_least);
}
