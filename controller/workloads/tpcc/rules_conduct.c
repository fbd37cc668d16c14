#include "common/base/text.h"
#include "common/measure/catalog.h"
#include "controller/figures/moves.h"
#include "controller/verdict/lost_commits.h"
#include "controller/verdict/rules.h"
#include "controller/verdict/significance.h"
#include "controller/workloads/tpcc/rules.h"

#include <math.h>
#include <string.h>

enum {
    // A mean that exceeds the p90 by less than this counts as equal to it (clause 5.2.5.6).
    EQUAL_TIMES_US = 100000,
};

static const char *lower_the_load(const struct summary *summary)
{
    return summary->workload->rate ? "Lower the rate, or give the database more resources."
                                   : "Use fewer warehouses, or give the database more resources.";
}

static void judge_length(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding = finding_add(verdict, FINDING_CONFORMING, "interval_length",
                                          "at least %d s without a break", TPCC_MIN_INTERVAL_S);
    finding_observe(finding, "%g s", summary->measured_s);
    if (summary->measured_s < TPCC_MIN_INTERVAL_S)
        finding_conclude(finding, FINDING_FAIL, "Use --duration 2h or more.",
                         "measured for %g s, not 2 hours", summary->measured_s);
    if (summary->header->window)
        finding_conclude(finding, FINDING_FAIL, "Judge the run by its own report.",
                         "the window was chosen after the run");
    if (summary->outages.count + summary->outages.cut_count > 0)
        finding_conclude(finding, FINDING_FAIL, "Measure in a run without outages.",
                         "outages interrupted the run");
}

static void judge_isolation(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding =
        finding_add(verdict, FINDING_CONFORMING, "isolation", "repeatable-read or serializable");
    finding_observe(finding, "%s", tpcc_isolation_names[summary->workload->isolation]);
    if (summary->workload->isolation == PB__ISOLATION__READ_COMMITTED)
        finding_conclude(finding, FINDING_FAIL, "Use --isolation repeatable-read.",
                         "read-committed isolation is too weak");
    if (summary->header->dataset && summary->header->dataset->distributed) {
        finding_observe(finding, "on each worker separately");
        finding_conclude(
            finding, FINDING_FAIL,
            "Citus has no setting for that, so mention it when you publish the figures.",
            "Citus has no snapshot across its workers");
    }
}

static void judge_replicas(struct verdict *verdict, const struct summary *summary)
{
    if (!catalog_uses_replicas(summary->workload))
        return;
    struct finding *finding = finding_add(verdict, FINDING_CONFORMING, "replica_reads",
                                          "every transaction sees all earlier commits");
    finding_observe(finding, "%zu replica%s", summary->header->n_replicas,
                    text_plural(summary->header->n_replicas));
    finding_conclude(finding, FINDING_FAIL, "Leave out --replica.",
                     "read-only transactions ran on replicas, which may be stale");
}

static const char *durability_setting(const Pb__ServerInfo *server, const char *name)
{
    for (size_t i = 0; i < server->n_durability; i++)
        if (strcmp(server->durability[i]->name, name) == 0)
            return server->durability[i]->value;
    return NULL;
}

// Returns the value of a durability setting, such as fsync. It is "off" if any primary that the run
// used had it off. Otherwise it is the last server's value, or NULL if some server did not report
// it.
static const char *weakest_setting(const struct summary *summary, const char *name)
{
    const Pb__Header *header = summary->header;
    for (size_t i = 0; i < summary->move_count; i++) {
        const char *value = durability_setting(summary->moves[i]->server, name);
        if (value && strcmp(value, "off") == 0 && !move_is_of_replica(header, summary->moves[i]))
            return value;
    }
    const char *weakest = NULL;
    bool unknown = false;
    for (size_t i = 0; i < header->n_servers; i++) {
        weakest = durability_setting(header->servers[i], name);
        if (weakest && strcmp(weakest, "off") == 0)
            return weakest;
        unknown |= !weakest;
    }
    return unknown ? NULL : weakest;
}

static void judge_logging(struct finding *finding, const Pb__DatasetInfo *dataset)
{
    if (!dataset || !dataset->tables || dataset->tables->n_unlogged == 0)
        return;
    struct arena arena = {0};
    const char *names = arena_join(&arena, dataset->tables->unlogged, dataset->tables->n_unlogged);
    finding_observe(finding, "unlogged: %s", names);
    finding_conclude(finding, FINDING_FAIL,
                     "Use ALTER TABLE ... SET LOGGED on those tables or their partitions, and "
                     "leave these settings on.",
                     "some tables were unlogged (%s)", finding->observed);
    arena_clear(&arena);
}

static void judge_durability(struct verdict *verdict, const struct summary *summary)
{
    static const char *const names[] = {"fsync", "synchronous_commit", "full_page_writes"};
    const Pb__DatasetInfo *dataset = summary->header->dataset;
    struct finding *finding =
        finding_add(verdict, FINDING_CONFORMING, "durability",
                    "fsync, synchronous_commit and full_page_writes not off%s",
                    dataset && dataset->tables ? "; no unlogged table" : "");
    if (summary->workload->simulated) {
        finding_observe(finding, "simulated");
        finding_conclude(finding, FINDING_FAIL, "Leave out --simulate.",
                         "the database was simulated");
        return;
    }
    bool off = false, unknown = false;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        const char *value = weakest_setting(summary, names[i]);
        finding_observe(finding, "%s=%s", names[i], value ? value : "unknown");
        unknown |= !value;
        off |= value && strcmp(value, "off") == 0;
    }
    if (lost_commits_of(summary, verdict->workload).count > 0)
        finding_conclude(finding, FINDING_FAIL,
                         "Commit synchronously, also on the standby that may take over.",
                         "acknowledged commits were lost");
    judge_logging(finding, dataset);
    if (off || (dataset && dataset->tables && dataset->tables->n_unlogged > 0))
        finding->setup_note =
            off ? "The server has a durability setting off." : "Some tables are unlogged.";
    if (off)
        finding_conclude(finding, FINDING_FAIL,
                         "Turn these settings on, unless the server's storage makes commits "
                         "durable by other means, as some hosted servers do.",
                         "the server reported a durability setting as off (%s)", finding->observed);
    if (unknown)
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                         "the server's durability settings could not be read");
    if (dataset && dataset->distributed) {
        finding_observe(finding, "only on the nodes given as --db");
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                         "the durability settings of the cluster's other nodes were not read");
    }
}

static void judge_waits_of(struct finding *finding, const struct tally *tally,
                           const struct transaction_rules *rules)
{
    static const char remedy[] = "This is a fault in orderstorm: please report it.";
    double keying_s = spread_mean(&tally->keying_us) / US_PER_S;
    double think_s = spread_mean(&tally->think_us) / US_PER_S;
    finding_observe(finding, "%s %.2f s and %.2f s", rules->title, keying_s, think_s);
    if (tally->keying_us.count && keying_s < rules->keying_s)
        finding_conclude(finding, FINDING_FAIL, remedy, "%s keying took %.3f s, under %u s",
                         rules->title, keying_s, rules->keying_s);
    enum finding_status status =
        significance_of_mean(think_s, tally->think_us.count, rules->mean_think_s,
                             (struct allowed){rules->mean_think_s, INFINITY, NAN});
    finding_conclude(finding, status, remedy,
                     "%s think times averaged %.2f s in a sample of %s; the minimum is %u s",
                     rules->title, think_s, text_count(tally->think_us.count).text,
                     rules->mean_think_s);
}

static void judge_waits(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding =
        finding_add(verdict, FINDING_CONFORMING, "waits",
                    "mean keying and think times of at least 18 and 12, 3 and 12, 2 and 10, "
                    "2 and 5, 2 and 5 s");
    double scale = summary->workload->wait_scale;
    if (summary->workload->rate)
        finding_conclude(finding, FINDING_FAIL, "Leave out --rate.",
                         "transactions came at a set rate, without keying or think times");
    else if (scale == 0)
        finding_conclude(finding, FINDING_FAIL, "Use --wait-scale 1.", "no keying or think times");
    else if (scale < 1)
        finding_conclude(finding, FINDING_FAIL, "Use --wait-scale 1.", "waits scaled by %g", scale);
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        judge_waits_of(finding, &summary->transactions[type].measured, &tpcc_rules[type]);
}

// Judges a 90th percentile by the share of the sample that reaches the limit.
static void judge_p90(struct finding *finding, const char *title, const struct summary *summary,
                      size_t type, bool until_done, uint32_t limit_s)
{
    struct response_times times = tpcc_response_times(summary, type, until_done, limit_s);
    uint64_t count = times.answered + times.undone;
    struct short_text p90 = value_text(IN_MICROSECONDS, times.p90);
    finding_observe(finding, "%s %s", title, count ? p90.text : "none");
    struct allowed allowed = {0, 10, NAN};
    if (significance_of_share(times.slow, count, allowed) == FINDING_FAIL)
        finding_conclude(finding, FINDING_FAIL, lower_the_load(summary), "%s p90 was %s, over %u s",
                         title, p90.text, limit_s);
    // The rule passes only if it still holds with every unfinished transaction counted as too slow.
    else if (significance_of_share(times.slow_answered + times.undone, count, allowed) !=
             FINDING_PASS)
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                         "too few samples (%s) for the p90 of %s", text_count(times.answered).text,
                         title);
}

static void judge_response_times(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding = finding_add(verdict, FINDING_CONFORMING, "response_time",
                                          "p90 under 5 s; under 20 s for Stock-Level");
    for (unsigned type = 0; type < TRANSACTION_TYPES; type++)
        judge_p90(finding,
                  type == TRANSACTION_DELIVERY ? "Delivery queueing" : tpcc_rules[type].title,
                  summary, type, false, tpcc_rules[type].p90_limit_s);

    finding = finding_add(verdict, FINDING_CONFORMING, "delivery_completion", "p90 under %d s",
                          TPCC_DELIVERY_LIMIT_S);
    judge_p90(finding, "Delivery completion", summary, TRANSACTION_DELIVERY, true,
              TPCC_DELIVERY_LIMIT_S);
}

static void judge_response_tails(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding = finding_add(verdict, FINDING_CONFORMING, "response_tail",
                                          "each mean less than 100 ms above its p90");
    for (unsigned type = 0; type < TRANSACTION_TYPES; type++) {
        struct response_times times = tpcc_response_times(summary, type, false, 0);
        const char *title = tpcc_rules[type].title;
        double excess_us = isnan(times.p90.least) ? 0 : times.mean.least - times.p90.least;
        const char *how = times.undone > 0 ? " with those left undone" : "";
        finding_observe(finding, "%s %+.1f ms%s", title, excess_us / 1e3, how);
        if (times.answered < MIN_SAMPLE)
            finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                             "too few samples (%s) for the p90 of %s",
                             text_count(times.answered).text, title);
        else if (excess_us >= EQUAL_TIMES_US)
            finding_conclude(finding, FINDING_FAIL, "Look for stalls, such as checkpoints.",
                             "%s's mean was %.0f ms above its p90%s", title, excess_us / 1e3, how);
        else if (times.undone > 0)
            finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                             "work was left undone, so the mean of %s is only a lower bound",
                             title);
    }
}

static void judge_throughput(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding =
        finding_add(verdict, FINDING_CONFORMING, "throughput", "%g to %g NOPM per warehouse",
                    TPCC_MIN_NOPM, TPCC_MAX_NOPM);
    double rate = tpcc_nopm(summary->measured) / summary->workload->units;
    double minutes = summary->workload->units * summary->measured_s / 60;
    uint64_t orders = summary->measured->leading_count;
    finding_observe(finding, "%.2f NOPM per warehouse", rate);
    enum finding_status status = significance_of_count(
        orders, (struct allowed){TPCC_MIN_NOPM * minutes, TPCC_MAX_NOPM * minutes, NAN});
    if (status == FINDING_FAIL)
        finding_conclude(finding, status,
                         !isnan(verdict->workload->efficiency(summary)) ? lower_the_load(summary)
                         : summary->workload->rate                      ? "Leave out --rate."
                                                   : "Leave out --wait-scale and --mix.",
                         "%s, outside %g to %g", finding->observed, TPCC_MIN_NOPM, TPCC_MAX_NOPM);
    else
        finding_conclude(finding, status, NULL, "too few New-Orders (%s) to judge their rate",
                         text_count(orders).text);
}

void tpcc_judge_conduct(struct verdict *verdict, const struct summary *summary)
{
    judge_durability(verdict, summary);
    judge_isolation(verdict, summary);
    judge_replicas(verdict, summary);
    judge_length(verdict, summary);
    judge_waits(verdict, summary);
    judge_throughput(verdict, summary);
    judge_response_times(verdict, summary);
    judge_response_tails(verdict, summary);
}
