#include "controller/report/result_json.h"

#include "common/base/clock.h"
#include "controller/journal/timestamp.h"
#include "controller/verdict/require.h"

#include <jansson.h>
#include <stdlib.h>

enum {
    RESULT_FORMAT = 1
};

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value ? value : json_null());
}

static void put_count(json_t *object, const char *key, uint64_t count)
{
    put(object, key, count <= INT64_MAX ? json_integer((json_int_t)count) : NULL);
}

static void put_seconds(json_t *object, const char *key, int64_t ns)
{
    put(object, key, json_real(clock_seconds(ns)));
}

static json_t *string_of(const char *text)
{
    char *copy = text_make_printable(text_format("%s", text), false);
    json_t *string = json_string(copy);
    free(copy);
    return string;
}

static void put_text(json_t *object, const char *key, const char *text)
{
    put(object, key, text ? string_of(text) : NULL);
}

static json_t *put_object(json_t *parent, const char *key)
{
    json_t *object = json_object();
    put(parent, key, object);
    return object;
}

static json_t *put_array(json_t *parent, const char *key)
{
    json_t *array = json_array();
    put(parent, key, array);
    return array;
}

static json_t *add_object(json_t *array)
{
    json_t *object = json_object();
    json_array_append_new(array, object);
    return object;
}

// Each single uint64 field, under its name in the protocol.
static void put_counters(json_t *object, const ProtobufCMessage *message)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type == PROTOBUF_C_TYPE_UINT64 && field->label != PROTOBUF_C_LABEL_REPEATED)
            put_count(object, field->name,
                      *(const uint64_t *)((const char *)message + field->offset));
    }
}

static json_t *put_spread(json_t *parent, const char *key, const struct spread *spread)
{
    json_t *object = put_object(parent, key);
    put_count(object, "count", spread->count);
    put_count(object, "min", spread->min);
    put(object, "mean", json_real(spread_mean(spread)));
    put_count(object, "max", spread->max);
    return object;
}

static void put_histogram(json_t *parent, const char *key, const struct histogram *histogram)
{
    json_t *object = put_spread(parent, key, &histogram->spread);
    for (size_t i = 0; i < NAMED_PERCENTILES; i++)
        put_count(object, named_percentiles[i].name,
                  histogram_percentile(histogram, named_percentiles[i].percent));
}

static void put_transactions(json_t *root, const struct summary *summary)
{
    json_t *measured = put_object(root, "transactions");
    json_t *whole_run = put_object(root, "whole_run");
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        const struct transaction_summary *transaction = &summary->transactions[type];
        const struct tally *tally = &transaction->measured;
        json_t *object = put_object(measured, tpcc_rules[type].key);
        put_counters(object, &tally->outcomes.base);
        put_histogram(object, "latency_us", &tally->latency_us);
        if (type == TRANSACTION_DELIVERY)
            put_histogram(object, "queued_us", &tally->queued_us);
        put_histogram(object, "database_us", &tally->database_us);
        put_histogram(object, "open_at_end_us", &transaction->open_at_end_us);
        put_spread(object, "keying_us", &tally->keying_us);
        put_spread(object, "think_us", &tally->think_us);
        put_counters(put_object(object, "time"), &tally->time.base);

        object = put_object(whole_run, tpcc_rules[type].key);
        put_counters(object, &transaction->whole_run.base);
        put_histogram(object, "unfinished_us", &transaction->unfinished_us);
    }
    put_counters(put_object(root, "inputs"), &summary->fleet->inputs.base);
    put_histogram(root, "loop_lag_us", &summary->fleet->loop_lag_us);
    put_histogram(root, "connection_wait_us", &summary->fleet->connection_wait_us);
}

static void put_agent(json_t *object, const struct agent_summary *agent)
{
    const Pb__AgentStatus *status = agent->status;
    const Pb__Share *share = agent->plan->share;
    put_text(object, "name", agent->plan->name);
    put_text(object, "host", agent->plan->host);
    put(object, "spare", json_boolean(agent->spare));
    put(object, "first_warehouse", agent->spare ? NULL : json_integer(share->first_unit));
    put(object, "last_warehouse", agent->spare ? NULL : json_integer(share->last_unit));
    put_text(object, "state", agent_state_name(agent->state));
    put(object, "lost_at_s", agent->loss ? json_real(clock_seconds(agent->loss->at_ns)) : NULL);
    put_text(object, "lost_because", agent->loss ? agent->loss->cause : NULL);
    put_count(object, "connections", share->connections);
    put_count(object, "loops", status->n_loops);
    put_count(object, "new_orders", status->headline_count);
    put_count(object, "transactions", status->transactions);
    put_count(object, "latency_p99_us", status->latency_p99_us);
    put(object, "cpu_s", json_real(status->cpu_s));
    put_count(object, "peak_rss_bytes", status->peak_rss_bytes);
    put(object, "busy_share", json_real(agent->busy_share));
    json_t *lag = put_object(object, "loop_lag_us");
    put_count(lag, "p99", status->lag_p99_us);
    put_count(lag, "max", status->lag_max_us);
    put_counters(put_object(object, "time"), &status->time->base);
    put(object, "start_lag_us", json_integer(status->start_lag_ns / NS_PER_US));
    put(object, "clock_uncertainty_us",
        json_integer(agent->plan->clock_uncertainty_ns / NS_PER_US));
}

static void put_outage(json_t *object, const struct outage *outage)
{
    put_seconds(object, "start_s", outage->start_ns);
    put_seconds(object, "length_s", outage->end_ns - outage->start_ns);
    put(object, "over", json_boolean(outage->over));
    put(object, "recovery_s",
        outage->recovered ? json_real(clock_seconds(outage->recovered_ns - outage->start_ns))
                          : NULL);
    put_count(object, "agents", outage->agent_count);
    json_t *endpoints = put_array(object, "endpoints");
    for (unsigned endpoint = 0; endpoint < MAX_ENDPOINTS; endpoint++)
        if (outage->endpoints >> endpoint & 1)
            json_array_append_new(endpoints, json_integer(endpoint + 1));
}

static void put_troubles(json_t *root, const struct summary *summary)
{
    json_t *outages = put_array(root, "outages");
    for (size_t i = 0; i < summary->outages.count; i++)
        put_outage(add_object(outages), &summary->outages.merged[i]);

    json_t *errors = put_array(root, "errors");
    for (size_t i = 0; i < summary->fleet->error_count; i++) {
        const struct error_group *group = &summary->fleet->errors[i];
        json_t *object = add_object(errors);
        put_text(object, "sqlstate", group->sqlstate[0] ? group->sqlstate : NULL);
        put_count(object, "count", group->count);
        put_text(object, "sample", group->sample);
    }

    if (summary->workload->simulated) {
        put(root, "reconciliation", NULL);
        return;
    }
    Pb__Reconciliation total;
    json_t *object = put_object(root, "reconciliation");
    put(object, "complete", json_boolean(summary_reconcile(summary, &total)));
    put(object, "growth", json_integer(total.growth));
    put_counters(object, &total.base);
}

// An option that was repeated gets an array.
static void put_settings(json_t *object, Pb__Setting *const *settings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        json_t *earlier = json_object_get(object, settings[i]->name);
        json_t *value = string_of(settings[i]->value);
        if (json_is_array(earlier))
            json_array_append_new(earlier, value);
        else
            put(object, settings[i]->name, earlier ? json_pack("[Oo]", earlier, value) : value);
    }
}

static void put_endpoints(json_t *array, const struct summary *summary)
{
    for (size_t i = 0; i < summary->header->n_servers; i++) {
        const Pb__ServerInfo *server = summary->header->servers[i];
        json_t *object = add_object(array);
        put_text(object, "address", server->address);
        put_text(object, "version", server->version);
        put_settings(put_object(object, "settings"), server->settings, server->n_settings);
        put_settings(put_object(object, "durability"), server->durability, server->n_durability);
        if (i >= summary->fleet->endpoint_count)
            continue;
        const struct endpoint_tally *tally = &summary->fleet->endpoints[i];
        put_count(object, "new_orders", tally->headline_count);
        put_counters(object, &tally->outcomes.base);
        put_histogram(object, "latency_us", &tally->latency_us);
    }
}

static void put_verdict(json_t *object, const struct verdict *verdict)
{
    put(object, "sound", json_boolean(verdict->sound));
    put(object, "conforming", json_boolean(verdict->conforming));
    json_t *findings = put_array(object, "findings");
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const struct finding *finding = &verdict->findings[i];
        json_t *entry = add_object(findings);
        put_text(entry, "rule", finding->rule);
        put_text(entry, "judges", finding->kind == FINDING_SOUND ? "sound" : "conforming");
        put_text(entry, "status", finding_status_name(finding->status));
        put_text(entry, "detail", finding->detail);
        put_text(entry, "observed", finding->observed);
        put_text(entry, "limit", finding->limit);
        put_text(entry, "remedy", finding->remedy);
    }
}

static void put_requirements(json_t *array, const struct summary *summary,
                             const struct option_list *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct requirement requirement = require_evaluate(rules->items[i], summary);
        json_t *object = add_object(array);
        put_text(object, "rule", rules->items[i]);
        put(object, "met", json_boolean(requirement.met));
        put_text(object, "observed", requirement.observed.text);
    }
}

static void put_headline(json_t *root, const struct summary *summary)
{
    put_count(root, "format", RESULT_FORMAT);
    put(root, "complete", json_boolean(summary->complete));
    put(root, "simulated", json_boolean(summary->workload->simulated));
    put_count(root, "warehouses", summary->workload->units);
    put(root, "measured_s", json_real(summary->measured_s));
    put(root, "nopm", json_real(summary->nopm));
    put(root, "efficiency", summary->has_efficiency ? json_real(summary->efficiency) : NULL);
    put(root, "window",
        summary->header->window ? json_pack("{sfsf}", "from_s", clock_seconds(summary->from_ns),
                                            "to_s", clock_seconds(summary->to_ns))
                                : NULL);
}

static void put_dataset(json_t *object, const Pb__DatasetInfo *dataset)
{
    put_text(object, "schema", dataset->schema);
    put_count(object, "warehouses", dataset->warehouses);
    put_count(object, "size_bytes", dataset->size_bytes);
    put_count(object, "orders_since_load", dataset->orders_since_load);
    put_count(object, "c_load", dataset->c_load);
    put(object, "loaded_by_orderstorm", json_boolean(dataset->ours));
    if (!dataset->ours)
        return;
    put_count(object, "schema_version", dataset->schema_version);
    put_count(object, "seed", dataset->seed);
    put(object, "foreign_keys", json_boolean(dataset->foreign_keys));
    put_count(object, "partitions", dataset->partitions);
    put_count(object, "fillfactor", dataset->fillfactor);
    put_text(object, "before_load", dataset->before_load[0] ? dataset->before_load : NULL);
    put_text(object, "after_load", dataset->after_load[0] ? dataset->after_load : NULL);
}

static void put_setup(json_t *root, const struct summary *summary)
{
    const Pb__Header *header = summary->header;
    const Pb__Workload *workload = summary->workload;
    put_text(root, "version", header->version);
    put_text(root, "started_at", timestamp_text(header->started_at_unix_ns).text);
    put_text(root, "label", header->label[0] ? header->label : NULL);
    put_text(root, "command", header->command);
    put_settings(put_object(root, "settings"), header->settings, header->n_settings);
    put_seconds(root, "warmup_s", workload->warmup_ns);
    put_count(root, "connections", header->connections);
    put(root, "wait_scale", json_real(workload->wait_scale));
    if (header->dataset)
        put_dataset(put_object(root, "dataset"), header->dataset);
    else
        put(root, "dataset", NULL);
    if (summary->end) {
        json_t *controller = put_object(root, "controller");
        put(controller, "cpu_s", json_real(summary->end->controller_cpu_s));
        put_count(controller, "peak_rss_bytes", summary->end->controller_peak_rss_bytes);
    } else {
        put(root, "controller", NULL);
    }
}

void result_json_write(const struct summary *summary, const struct option_list *rules, FILE *out)
{
    json_t *root = json_object();
    put_headline(root, summary);
    put_verdict(put_object(root, "verdict"), &summary->verdict);
    if (rules && rules->count)
        put_requirements(put_array(root, "requirements"), summary, rules);
    put_transactions(root, summary);
    put_troubles(root, summary);
    put_endpoints(put_array(root, "endpoints"), summary);
    json_t *agents = put_array(root, "agents");
    for (size_t i = 0; i < summary->agent_count; i++)
        put_agent(add_object(agents), &summary->agents[i]);
    put_setup(root, summary);
    put_text(root, "disclaimer", verdict_disclaimer);

    json_dumpf(root, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(root);
}
