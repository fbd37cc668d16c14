#include "controller/figures/replicas.h"
#include "controller/journal/result_values.h"
#include "controller/report/result_json.h"

static void put_lag(json_t *object, const struct summary *summary, size_t index)
{
    const struct replica_summary *replica = &summary->replicas[index];
    if (replica->samples > 0)
        put_histogram(object, "lag_us", &replica->lag_us);
    else
        put_value(object, "lag_us", NULL);
    json_t *at_least = put_array(object, "lag_at_least");
    for (size_t i = 1; i < NAMED_STATISTICS; i++)
        if (value_is_bound(replica_lag_value(summary, index, named_statistics[i].percent)))
            json_array_append_new(at_least, json_string(named_statistics[i].key));
    put_count(object, "lag_samples", replica->samples);
    put_count(object, "unseen_commits", replica->unseen_us.spread.count);
    put_text(object, "lag_problem", replica->problem);
}

static void put_reads(json_t *object, const struct summary *summary, size_t index)
{
    const struct endpoint_tally *tally = summary_replica_tally(summary, index);
    const struct replica_account *account = &summary->replica_accounts[index];
    put_counters(object, &tally->outcomes.base);
    put_histogram(object, "latency_us", &tally->latency_us);
    put_count(object, "cancelled", account->cancelled);
    put_count(object, "diverted", account->diverted);
    put_count(object, "lost_connections", account->lost_connections);
    put_number(object, "down_s", clock_seconds(account->down_ns));
    put_number(object, "longest_silence_s", clock_seconds(account->longest_silence_ns));
}

void result_json_put_replicas(json_t *root, const struct summary *summary)
{
    json_t *array = put_array(root, "replicas");
    for (size_t i = 0; i < summary->header->n_replicas; i++) {
        json_t *object = append_object(array);
        put_text(object, "address", summary->header->replicas[i]->address);
        put_lag(object, summary, i);
        put_reads(object, summary, i);
    }
}
