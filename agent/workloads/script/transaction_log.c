#include "agent/workloads/script/transaction_log.h"

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/script/log_entry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    ENTRIES_PER_REPORT = 8192,
    ERRORS_PER_REPORT = 256,
};

struct transaction_log {
    const struct agent_run *run;
    uint32_t first_client;
    struct random sampling;
    Pb__TransactionLog message;
    struct arena error_texts;
    char *errors[ERRORS_PER_REPORT];
    uint64_t fields[ENTRIES_PER_REPORT * LOG_FIELDS];
    uint64_t ended[]; // how many transactions each client has ended
};

struct transaction_log *transaction_log_new(const struct agent_run *run,
                                            const struct pool_layout *pool)
{
    if (run->settings->script->logged_share <= 0 && !run->settings->script->logs_errors)
        return NULL;
    struct transaction_log *log = memory_new(1, sizeof *log + pool->units * sizeof *log->ended);
    log->run = run;
    log->first_client = pool->first_unit - 1;
    log->sampling = random_stream(run->settings->seed, pool->first_unit);
    pb__transaction_log__init(&log->message);
    log->message.first_unit = run->share->first_unit;
    log->message.loop = pool->loop;
    log->message.fields = log->fields;
    log->message.errors = log->errors;
    return log;
}

void transaction_log_free(struct transaction_log *log)
{
    if (log)
        arena_clear(&log->error_texts);
    free(log);
}

void transaction_log_send(struct transaction_log *log)
{
    if (!log || log->message.n_fields + log->message.n_errors == 0)
        return;
    outbox_post_unless_behind(
        log->run->outbox, REPORT(TRANSACTION_LOG, transaction_log, &log->message),
        "lines of the log are lost, because the controller cannot take them as "
        "fast as they come; use --sampling-rate, or a faster disk or link");
    log->message.n_fields = log->message.n_errors = 0;
    arena_clear(&log->error_texts);
}

// Starts a log entry for a transaction, and returns its fields. Returns NULL if --sampling-rate
// leaves this transaction out.
static uint64_t *begin_entry(struct transaction_log *log, uint32_t connection, uint32_t type,
                             enum log_outcome outcome, int64_t now_ns)
{
    uint64_t ordinal = ++log->ended[connection];
    double share = log->run->settings->script->logged_share;
    if (share < 1 && (double)(random_next(&log->sampling) >> 11) >= share * 0x1p53)
        return NULL;
    if (log->message.n_fields == ARRAY_LENGTH(log->fields))
        transaction_log_send(log);
    uint64_t *entry = log->fields + log->message.n_fields;
    log->message.n_fields += LOG_FIELDS;
    entry[LOG_CLIENT] = log->first_client + connection;
    entry[LOG_ORDINAL] = ordinal;
    entry[LOG_SCRIPT] = type;
    entry[LOG_OUTCOME] = outcome;
    entry[LOG_ENDED_US] = (uint64_t)MAX(now_ns, 0) / NS_PER_US;
    entry[LOG_LATENCY_US] = entry[LOG_START_LAG_US] = entry[LOG_RETRIES] = 0;
    return entry;
}

void transaction_log_add(struct transaction_log *log, const struct job *job,
                         enum attempt_outcome ending, int64_t now_ns)
{
    static const enum log_outcome failures[] = {[FAILURE_OTHER] = LOG_OTHER_FAILURE,
                                                [FAILURE_SERIALIZATION] = LOG_SERIALIZATION_FAILURE,
                                                [FAILURE_DEADLOCK] = LOG_DEADLOCK_FAILURE};
    if (!log)
        return;
    bool completed = attempt_completed(ending);
    uint64_t *entry = begin_entry(log, job->connection, job->type,
                                  completed ? LOG_COMPLETED : failures[job->failure], now_ns);
    if (!entry)
        return;
    entry[LOG_RETRIES] = job->retries;
    if (completed) {
        entry[LOG_LATENCY_US] = (uint64_t)MAX(now_ns - job->due_ns, 0) / NS_PER_US;
        entry[LOG_START_LAG_US] = (uint64_t)MAX(job->began_ns - job->due_ns, 0) / NS_PER_US;
    }
}

void transaction_log_add_skipped(struct transaction_log *log, uint32_t connection, uint32_t type,
                                 uint64_t count, int64_t now_ns)
{
    for (; log && count > 0; count--)
        begin_entry(log, connection, type, LOG_SKIPPED, now_ns);
}

void transaction_log_add_error(struct transaction_log *log, const struct job *job,
                               const struct db_error *error)
{
    if (!log || !log->run->settings->script->logs_errors)
        return;
    if (log->message.n_errors == ERRORS_PER_REPORT)
        transaction_log_send(log);
    log->errors[log->message.n_errors++] = arena_format(
        &log->error_texts, "client %u got an error in try %" PRIu64 " of script %u; %s",
        log->first_client + job->connection, job->retries + 1, job->type, error->error.message);
}
