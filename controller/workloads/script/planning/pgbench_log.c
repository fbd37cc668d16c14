#include "controller/workloads/script/planning/pgbench_log.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/measure/catalog.h"
#include "common/measure/tally.h"
#include "common/script/log_entry.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct summed_times {
    struct spread us;
    double squares;
};

struct aggregate {
    uint64_t number; // the number of the --aggregate-interval, counted from the run's start
    struct summed_times latency, lag;
    uint64_t outcomes[LOG_OUTCOMES];
    uint64_t retried, retries;
};

struct thread_log {
    uint32_t first_unit; // the number of the first client of this thread's agent
    char *path;
    FILE *file;
    struct aggregate aggregate;
};

struct pgbench_log {
    struct pgbench_log_settings settings;
    const Pb__Workload *workload;
    uint64_t started_at_unix_us;
    // The run's last --aggregate-interval also gets the transactions that end after the run's
    // duration.
    uint64_t last_interval;
    struct error failure; // the first error in writing the log; empty while all is well
    size_t thread_count;
    struct thread_log *threads;
};

static bool check(struct pgbench_log *log, const struct thread_log *thread, bool succeeded,
                  struct error *error)
{
    if (!succeeded && !log->failure.message[0])
        error_set(&log->failure,
                  "cannot write the log %s: %s; make room there, or choose another --log-prefix",
                  thread->path, strerror(errno));
    if (log->failure.message[0])
        *error = log->failure;
    return !log->failure.message[0];
}

static const char *prefix_of(const struct pgbench_log_settings *settings)
{
    return settings->prefix ? settings->prefix : "pgbench_log";
}

bool pgbench_log_check_folder(const struct pgbench_log_settings *settings, struct error *error)
{
    const char *prefix = prefix_of(settings), *slash = strrchr(prefix, '/');
    char *folder =
        slash ? text_format("%.*s", (int)(slash - prefix) + 1, prefix) : text_format(".");
    bool is_usable =
        !settings->is_on || access(folder, W_OK | X_OK) == 0 ||
        error_set(error, "cannot write the log in the folder %s: %s; choose another --log-prefix",
                  folder, strerror(errno));
    free(folder);
    return is_usable;
}

static bool open_thread(struct pgbench_log *log, uint32_t first_unit, struct error *error)
{
    size_t number = log->thread_count++;
    log->threads = memory_resize(log->threads, number + 1, sizeof *log->threads);
    const char *prefix = prefix_of(&log->settings);
    char *path = number ? text_format("%s.%d.%zu", prefix, getpid(), number)
                        : text_format("%s.%d", prefix, getpid());
    struct thread_log *thread = &log->threads[number];
    *thread = (struct thread_log){first_unit, path, .file = fopen(path, "we")};
    return check(log, thread, thread->file != NULL, error);
}

struct pgbench_log *pgbench_log_open(const struct pgbench_log_settings *settings,
                                     const Pb__Header *header, struct error *error)
{
    struct pgbench_log *log = memory_new(1, sizeof *log);
    log->settings = *settings;
    log->workload = header->workload;
    log->started_at_unix_us = (uint64_t)header->started_at_unix_ns / NS_PER_US;
    log->last_interval =
        (uint64_t)(catalog_end_ns(header->workload) - 1) / NS_PER_S / MAX(settings->aggregate_s, 1);
    for (size_t agent = 0; settings->is_on && agent < header->n_agents; agent++) {
        const Pb__Share *share = header->agents[agent]->share;
        for (uint32_t loop = 0; loop < MIN(share->loops, share_units(share)); loop++) {
            if (!open_thread(log, share->first_unit, error)) {
                pgbench_log_close(log, error);
                return NULL;
            }
        }
    }
    return log;
}

// Writes the number and a space, and returns the end of what it wrote. It avoids printf, which
// would cost more than all the rest of the logging.
static char *put_number(char *at, uint64_t number)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    at = mempcpy(at, first, (size_t)(digits + sizeof digits - first));
    *at++ = ' ';
    return at;
}

static void write_entry(const struct pgbench_log *log, FILE *file, const uint64_t *entry)
{
    static const char *const words[LOG_OUTCOMES] = {"", "skipped ", "serialization ", "deadlock ",
                                                    "other "};
    uint64_t outcome = entry[LOG_OUTCOME], unix_us = log->started_at_unix_us + entry[LOG_ENDED_US];
    char line[24 * (LOG_FIELDS + 1)];
    char *at = put_number(put_number(line, entry[LOG_CLIENT]), entry[LOG_ORDINAL]);
    if (outcome == LOG_COMPLETED)
        at = put_number(at, entry[LOG_LATENCY_US]);
    else
        at = stpcpy(at, outcome == LOG_SKIPPED || log->settings.details_failures ? words[outcome]
                                                                                 : "failed ");
    at = put_number(put_number(put_number(at, entry[LOG_SCRIPT]), unix_us / US_PER_S),
                    unix_us % US_PER_S);
    if (log->workload->rate)
        at = put_number(at, entry[LOG_START_LAG_US]);
    if (log->workload->script->max_tries != 1)
        at = put_number(at, entry[LOG_RETRIES]);
    at[-1] = '\n';
    fwrite_unlocked(line, 1, (size_t)(at - line), file);
}

static void write_times(FILE *file, const struct summed_times *times)
{
    fprintf(file, " %" PRIu64 " %.0f %" PRIu64 " %" PRIu64, times->us.sum, times->squares,
            times->us.min, times->us.max);
}

static void write_aggregate(const struct pgbench_log *log, struct thread_log *thread)
{
    const struct aggregate *sum = &thread->aggregate;
    bool is_detailed = log->settings.details_failures;
    fprintf(thread->file, "%" PRIu64 " %" PRIu64,
            log->started_at_unix_us / US_PER_S + sum->number * log->settings.aggregate_s,
            sum->outcomes[LOG_COMPLETED]);
    write_times(thread->file, &sum->latency);
    write_times(thread->file, &sum->lag);
    fprintf(thread->file, " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
            sum->outcomes[LOG_SKIPPED], sum->retried, sum->retries,
            is_detailed ? sum->outcomes[LOG_SERIALIZATION_FAILURE] : 0,
            is_detailed ? sum->outcomes[LOG_DEADLOCK_FAILURE] : 0);
    thread->aggregate = (struct aggregate){.number = sum->number + 1};
}

static void add_time(struct summed_times *times, uint64_t us)
{
    spread_record(&times->us, us);
    times->squares += (double)us * (double)us;
}

static void aggregate_entry(const struct pgbench_log *log, struct thread_log *thread,
                            const uint64_t *entry)
{
    struct aggregate *sum = &thread->aggregate;
    while (sum->number <
           MIN(entry[LOG_ENDED_US] / US_PER_S / log->settings.aggregate_s, log->last_interval))
        write_aggregate(log, thread);
    sum->outcomes[entry[LOG_OUTCOME]]++;
    sum->retried += entry[LOG_RETRIES] > 0;
    sum->retries += entry[LOG_RETRIES];
    if (entry[LOG_OUTCOME] != LOG_COMPLETED)
        return;
    add_time(&sum->latency, entry[LOG_LATENCY_US]);
    if (log->workload->rate)
        add_time(&sum->lag, entry[LOG_START_LAG_US]);
}

bool pgbench_log_append(struct pgbench_log *log, const Pb__TransactionLog *part,
                        struct error *error)
{
    for (size_t i = 0; i < part->n_errors; i++)
        log_error("%s", part->errors[i]);
    size_t number = 0;
    while (number < log->thread_count && log->threads[number].first_unit != part->first_unit)
        number++;
    if (part->n_fields == 0)
        return true;
    if ((number += part->loop) >= log->thread_count)
        return error_set(error, "an agent sent the log of a thread that it does not have");
    struct thread_log *thread = &log->threads[number];
    for (size_t at = 0; at + LOG_FIELDS <= part->n_fields && !log->failure.message[0];
         at += LOG_FIELDS) {
        uint64_t *entry = part->fields + at;
        entry[LOG_OUTCOME] = MIN(entry[LOG_OUTCOME], LOG_OTHER_FAILURE);
        if (log->settings.aggregate_s > 0)
            aggregate_entry(log, thread, entry);
        else
            write_entry(log, thread->file, entry);
    }
    return check(log, thread, fflush(thread->file) == 0 && !ferror(thread->file), error);
}

bool pgbench_log_close(struct pgbench_log *log, struct error *error)
{
    bool is_whole = true;
    for (struct thread_log *thread = log->threads; thread < log->threads + log->thread_count;
         thread++) {
        if (thread->file && log->settings.aggregate_s > 0)
            write_aggregate(log, thread);
        is_whole = check(log, thread, thread->file && fclose(thread->file) == 0, error);
        free(thread->path);
    }
    free(log->threads);
    free(log);
    return is_whole;
}
