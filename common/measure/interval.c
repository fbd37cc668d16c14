#include "common/measure/interval.h"

#include "common/base/message.h"
#include "common/base/text.h"
#include "common/measure/catalog.h"

#include <string.h>
#include <sys/param.h>

static size_t interval_bytes(size_t type_count, size_t endpoint_count)
{
    return sizeof(struct interval) + 2 * type_count * sizeof(struct tally) +
           2 * endpoint_count * sizeof(struct endpoint_tally);
}

struct interval *interval_new(size_t type_count, size_t endpoint_count)
{
    endpoint_count = endpoint_count > 1 ? endpoint_count : 0;
    struct interval *interval = memory_map(interval_bytes(type_count, endpoint_count));
    interval->type_count = type_count;
    interval->unmeasured = interval->measured + type_count;
    interval->endpoints = (struct endpoint_tally *)(interval->unmeasured + type_count);
    interval->unmeasured_endpoints = interval->endpoints + endpoint_count;
    interval->endpoint_count = endpoint_count;
    interval_reset(interval);
    return interval;
}

void interval_time_commands(struct interval *interval, const Pb__Catalog *catalog)
{
    for (size_t type = 0; type < interval->type_count; type++) {
        size_t count = catalog_timed_commands(catalog, type);
        tally_time_commands(&interval->measured[type], count);
        tally_time_commands(&interval->unmeasured[type], count);
    }
}

void interval_free(struct interval *interval)
{
    if (!interval)
        return;
    for (size_t type = 0; type < interval->type_count; type++) {
        tally_fini(&interval->measured[type]);
        tally_fini(&interval->unmeasured[type]);
    }
    replica_lags_reset(&interval->replica_lags);
    memory_unmap(interval, interval_bytes(interval->type_count, interval->endpoint_count));
}

void interval_reset(struct interval *interval)
{
    pb__input_counts__init(&interval->inputs);
    pb__rate_counts__init(&interval->rate);
    memset(interval->orders_by_line_count, 0, sizeof interval->orders_by_line_count);
    memset(interval->service, 0, sizeof interval->service);
    replica_lags_reset(&interval->replica_lags);
    memset(interval->replica_service, 0, sizeof interval->replica_service);
    interval->error_count = 0;
    interval->last_ending_ns = 0;
    interval->finished_units = 0;
    histogram_reset(&interval->loop_lag_us);
    histogram_reset(&interval->connection_wait_us);
    histogram_reset(&interval->backlog_us);
    for (size_t type = 0; type < interval->type_count; type++) {
        tally_reset(&interval->measured[type]);
        tally_reset(&interval->unmeasured[type]);
    }
    // unmeasured_endpoints follows `endpoints` in memory, so one loop resets both.
    for (size_t i = 0; i < 2 * interval->endpoint_count; i++) {
        pb__outcomes__init(&interval->endpoints[i].outcomes);
        interval->endpoints[i].leading_count = 0;
        histogram_reset(&interval->endpoints[i].latency_us);
    }
}

void interval_count_error(struct interval *interval, const char *sqlstate, const char *sample,
                          uint64_t count)
{
    struct error_group fresh = {0};
    text_copy(fresh.sqlstate, sizeof fresh.sqlstate, sqlstate);
    text_make_printable(fresh.sqlstate, false);
    size_t at = 0;
    while (at < interval->error_count && strcmp(interval->errors[at].sqlstate, fresh.sqlstate) != 0)
        at++;
    if (at == MAX_ERROR_GROUPS) {
        struct error_group *last = &interval->errors[--at];
        text_copy(last->sqlstate, sizeof last->sqlstate, "other");
    } else if (at == interval->error_count) {
        text_copy(fresh.sample, sizeof fresh.sample, sample);
        interval->errors[interval->error_count++] = fresh;
    }
    interval->errors[at].count += count;
}

static void add_tallies(Pb__Interval *message, const struct interval *interval, struct arena *arena)
{
    message->tallies = arena_new(arena, 2 * interval->type_count, sizeof(Pb__Tally *));
    for (uint32_t type = 0; type < interval->type_count; type++) {
        for (int measured = 0; measured <= 1; measured++) {
            const struct tally *tally =
                measured ? &interval->measured[type] : &interval->unmeasured[type];
            if (!tally_is_empty(tally))
                message->tallies[message->n_tallies++] =
                    tally_to_message(tally, type, measured, arena);
        }
    }
}

// Puts the histograms of the tally's commands in its message, and returns how many bytes their
// encoded counts take.
static size_t set_commands(Pb__Tally *message, const struct tally *tally, uint32_t group_slots,
                           struct arena *arena)
{
    if (tally->command_count == 0)
        return 0;
    size_t bytes = 0;
    message->n_commands = 0;
    message->commands = arena_new(arena, tally->command_count, sizeof(Pb__CommandTimes *));
    for (uint32_t i = 0; i < tally->command_count; i++) {
        if (tally->commands_us[i].spread.count == 0)
            continue;
        Pb__CommandTimes *times = message_new(arena, &pb__command_times__descriptor);
        times->command = i;
        times->unmatched = tally->commands_unmatched[i];
        times->latency_us = histogram_to_coarse_message(&tally->commands_us[i], group_slots, arena);
        bytes += times->latency_us->counts.len;
        message->commands[message->n_commands++] = times;
    }
    return bytes;
}

static void add_commands(Pb__Interval *message, const struct interval *interval,
                         struct arena *arena)
{
    for (uint32_t group_slots = 1;; group_slots *= 4) {
        size_t bytes = 0;
        for (size_t i = 0; i < message->n_tallies; i++) {
            Pb__Tally *part = message->tallies[i];
            const struct tally *tallies =
                part->measured ? interval->measured : interval->unmeasured;
            bytes += set_commands(part, &tallies[part->type], group_slots, arena);
        }
        if (bytes <= MAX_COMMAND_BYTES)
            return;
    }
}

static Pb__EndpointTally **endpoints_to_message(const struct endpoint_tally *tallies, size_t count,
                                                size_t *kept, struct arena *arena)
{
    Pb__EndpointTally **parts = arena_new(arena, count, sizeof(Pb__EndpointTally *));
    for (uint32_t i = 0; i < count; i++) {
        const struct endpoint_tally *tally = &tallies[i];
        if (pb__outcomes__get_packed_size(&tally->outcomes) == 0)
            continue;
        Pb__EndpointTally *part = message_new(arena, &pb__endpoint_tally__descriptor);
        part->endpoint = i;
        part->outcomes = arena_copy(arena, &tally->outcomes, sizeof tally->outcomes);
        part->leading_count = tally->leading_count;
        part->latency_us = histogram_to_message(&tally->latency_us, arena);
        parts[(*kept)++] = part;
    }
    return parts;
}

static void add_service(Pb__Interval *message, const struct interval *interval, struct arena *arena)
{
    message->service = arena_new(arena, MAX_ENDPOINTS, sizeof(Pb__Service *));
    for (uint32_t i = 0; i < MAX_ENDPOINTS; i++) {
        struct service_bits bits = interval->service[i];
        if (!(bits.served | bits.waited | bits.lost | bits.dialing | bits.failed))
            continue;
        Pb__Service *service = message_new(arena, &pb__service__descriptor);
        service->endpoint = i;
        service->served = bits.served;
        service->waited = bits.waited;
        service->lost = bits.lost;
        service->dialing = bits.dialing;
        service->failed = bits.failed;
        service->unacknowledged = bits.unacknowledged;
        message->service[message->n_service++] = service;
    }
}

static void add_replica_service(Pb__Interval *message, const struct interval *interval,
                                struct arena *arena)
{
    message->replica_service =
        arena_new(arena, interval->endpoint_count, sizeof(Pb__ReplicaService *));
    for (uint32_t i = 0; i < interval->endpoint_count; i++) {
        const struct replica_service *from = &interval->replica_service[i];
        if (memcmp(from, &(struct replica_service){0}, sizeof *from) == 0)
            continue;
        Pb__ReplicaService *service = message_new(arena, &pb__replica_service__descriptor);
        service->replica = i;
        service->cancelled = from->cancelled;
        service->diverted = from->diverted;
        service->lost_connections = from->lost_connections;
        service->served = from->served;
        service->waited = from->waited;
        service->down = from->down;
        message->replica_service[message->n_replica_service++] = service;
    }
}

static void merge_replica_service(struct interval *to, const Pb__ReplicaService *from)
{
    if (from->replica >= to->endpoint_count)
        return;
    struct replica_service *service = &to->replica_service[from->replica];
    service->cancelled += from->cancelled;
    service->diverted += from->diverted;
    service->lost_connections += from->lost_connections;
    service->served |= from->served;
    service->waited |= from->waited;
    service->down |= from->down;
}

const Pb__Service *service_of(const Pb__Interval *message, uint32_t endpoint)
{
    static const Pb__Service idle = PB__SERVICE__INIT;
    for (size_t i = 0; i < message->n_service; i++) {
        if (message->service[i]->endpoint == endpoint)
            return message->service[i];
    }
    return &idle;
}

struct service_slot service_slot(const Pb__Service *service, uint32_t second, uint32_t slot)
{
    return (struct service_slot){second * NS_PER_S + slot * SERVICE_SLOT_NS,
                                 service->served >> slot & 1,
                                 service->waited >> slot & 1,
                                 service->lost >> slot & 1,
                                 service->dialing >> slot & 1,
                                 service->failed >> slot & 1,
                                 service->unacknowledged >> slot & 1};
}

Pb__Interval *interval_to_message(const struct interval *interval, uint32_t second,
                                  struct arena *arena)
{
    Pb__Interval *message = message_new(arena, &pb__interval__descriptor);
    message->second = second;
    message->last_ending_ns = interval->last_ending_ns;
    message->finished_units = interval->finished_units;
    add_tallies(message, interval, arena);
    add_commands(message, interval, arena);
    message->inputs = arena_copy(arena, &interval->inputs, sizeof interval->inputs);
    message->orders_by_line_count = counts_to_message(
        interval->orders_by_line_count, LINE_COUNT_BINS, &message->n_orders_by_line_count, arena);
    message->loop_lag_us = histogram_to_message(&interval->loop_lag_us, arena);
    message->connection_wait_us = histogram_to_message(&interval->connection_wait_us, arena);
    if (pb__rate_counts__get_packed_size(&interval->rate) > 0)
        message->rate = arena_copy(arena, &interval->rate, sizeof interval->rate);
    message->backlog_us = histogram_to_message(&interval->backlog_us, arena);
    message->endpoints = endpoints_to_message(interval->endpoints, interval->endpoint_count,
                                              &message->n_endpoints, arena);
    message->unmeasured_endpoints =
        endpoints_to_message(interval->unmeasured_endpoints, interval->endpoint_count,
                             &message->n_unmeasured_endpoints, arena);
    add_service(message, interval, arena);
    replica_lags_to_message(&interval->replica_lags, message, arena);
    add_replica_service(message, interval, arena);
    message->errors = arena_new(arena, interval->error_count, sizeof(Pb__ErrorGroup *));
    for (size_t i = 0; i < interval->error_count; i++) {
        Pb__ErrorGroup *group = message_new(arena, &pb__error_group__descriptor);
        group->sqlstate = arena_text(arena, interval->errors[i].sqlstate);
        group->count = interval->errors[i].count;
        group->sample = arena_text(arena, interval->errors[i].sample);
        message->errors[message->n_errors++] = group;
    }
    return message;
}

static bool endpoints_are_valid(Pb__EndpointTally *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (parts[i]->endpoint >= MAX_ENDPOINTS ||
            !histogram_message_is_valid(parts[i]->latency_us))
            return false;
    }
    return count <= MAX_ENDPOINTS;
}

bool interval_message_is_valid(const Pb__Interval *message, size_t type_count)
{
    if (!message || message->n_tallies > 2 * type_count ||
        message->n_orders_by_line_count > LINE_COUNT_BINS || message->n_errors > MAX_ERROR_GROUPS ||
        message->n_service > MAX_ENDPOINTS || message->last_ending_ns < 0 ||
        message->last_ending_ns / NS_PER_S > message->second)
        return false;
    for (size_t i = 0; i < message->n_service; i++) {
        if (message->service[i]->endpoint >= MAX_ENDPOINTS)
            return false;
    }
    for (size_t i = 0; i < message->n_tallies; i++) {
        if (!tally_message_is_valid(message->tallies[i], type_count))
            return false;
    }
    return endpoints_are_valid(message->endpoints, message->n_endpoints) &&
           endpoints_are_valid(message->unmeasured_endpoints, message->n_unmeasured_endpoints) &&
           replica_lags_are_valid(message) && histogram_message_is_valid(message->loop_lag_us) &&
           histogram_message_is_valid(message->backlog_us) &&
           histogram_message_is_valid(message->connection_wait_us);
}

static void add_endpoints(struct endpoint_tally *to, size_t endpoint_count,
                          Pb__EndpointTally *const *parts, size_t part_count)
{
    for (size_t i = 0; i < part_count; i++) {
        const Pb__EndpointTally *part = parts[i];
        if (part->endpoint >= endpoint_count)
            continue;
        struct endpoint_tally *tally = &to[part->endpoint];
        message_add_counters(&tally->outcomes, part->outcomes);
        tally->leading_count += part->leading_count;
        histogram_add_message(&tally->latency_us, part->latency_us);
    }
}

void interval_add_message(struct interval *to, const Pb__Interval *message)
{
    for (size_t i = 0; i < message->n_tallies; i++) {
        const Pb__Tally *part = message->tallies[i];
        tally_add_message(part->measured ? &to->measured[part->type] : &to->unmeasured[part->type],
                          part);
    }
    message_add_counters(&to->inputs, message->inputs);
    message_add_counters(&to->rate, message->rate);
    replica_lags_add_message(&to->replica_lags, message);
    to->last_ending_ns = MAX(to->last_ending_ns, message->last_ending_ns);
    to->finished_units += message->finished_units;
    histogram_add_message(&to->backlog_us, message->backlog_us);
    counts_add(to->orders_by_line_count, message->orders_by_line_count,
               message->n_orders_by_line_count);
    histogram_add_message(&to->loop_lag_us, message->loop_lag_us);
    histogram_add_message(&to->connection_wait_us, message->connection_wait_us);
    add_endpoints(to->endpoints, to->endpoint_count, message->endpoints, message->n_endpoints);
    add_endpoints(to->unmeasured_endpoints, to->endpoint_count, message->unmeasured_endpoints,
                  message->n_unmeasured_endpoints);
    for (size_t i = 0; i < message->n_service; i++) {
        const Pb__Service *service = message->service[i];
        struct service_bits *bits = &to->service[service->endpoint];
        bits->served |= service->served;
        bits->waited |= service->waited;
        bits->lost |= service->lost;
        bits->dialing |= service->dialing;
        bits->unacknowledged |= service->unacknowledged;
        bits->failed |= service->failed;
    }
    for (size_t i = 0; i < message->n_replica_service; i++)
        merge_replica_service(to, message->replica_service[i]);
    for (size_t i = 0; i < message->n_errors; i++) {
        const Pb__ErrorGroup *group = message->errors[i];
        interval_count_error(to, group->sqlstate, group->sample, group->count);
    }
}
