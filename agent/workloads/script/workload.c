#include "agent/workloads/script/workload.h"

#include "agent/runtime/fiber.h"
#include "agent/workloads/script/data_store.h"
#include "agent/workloads/script/pass.h"
#include "agent/workloads/script/transaction_log.h"
#include "common/measure/catalog.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// A script that has never completed on this agent is probably broken. It stops the run when its
// first MANY_FAILURES transactions have all failed, or when its first FEW_FAILURES have all failed
// and PATIENCE_NS has passed. We count the first to begin, not the first to end, so that a script
// is not stopped just because one slow client makes the others fail quickly.
#define PATIENCE_NS (5 * NS_PER_S)

enum {
    MOST_PRELOADED_BYTES = 640, // enough for a client's state and its first variables
    FEW_FAILURES = 20,
    MANY_FAILURES = 1000,
    // A transaction fails once it has lost this many connections in a row. An outage costs it only
    // one, so after many the script itself is probably ending its sessions.
    MOST_LOSSES = 100,
    MOST_LOSSES_IF_NEVER_COMPLETED = 3,
};

struct script_record {
    atomic_bool has_completed; // the other fields are updated only until this becomes true
    _Atomic uint64_t begun;
    _Atomic uint32_t failed_of_few;
    _Atomic uint32_t failed_of_many;
    _Atomic int64_t first_due_ns;
};

struct shared_scripts {
    struct script_set *set;
    struct script_seeds seeds;
    struct result_sizes *result_sizes;
    bool picks_once;
    atomic_bool is_out_of_rows;
    struct script_record records[];
};

struct script_pool {
    const struct agent_run *run;
    struct shared_scripts *shared;
    struct recorder *recorder;
    struct transaction_log *log;
    uint32_t client_count;
    struct script_requests clients[]; // one for each connection
};

struct script_transaction {
    struct script_pool *pool;
    uint64_t ordinal; // how many transactions of its script began before it
    uint32_t conflicts;
    uint32_t losses;
    bool has_run;
    bool was_ended_by_rule;
};

static bool can_be_simulated(const struct script_set *set, struct error *error)
{
    for (const struct script *script = set->scripts; script < set->scripts + set->script_count;
         script++) {
        for (uint32_t index = 0; index < script->command_count; index++) {
            if (script->commands[index].store != SCRIPT_STORE_NOTHING)
                return error_set(error, "%s:%u: \\gset and \\aset need a database; drop --simulate",
                                 script->origin, script->commands[index].line);
        }
    }
    return true;
}

// Finds the data sets that the scripts pick from. Returns NULL, with an error, if one has not
// arrived.
static struct picked_data *find_data(const struct agent_run *run, struct error *error)
{
    const Pb__ScriptSettings *settings = run->settings->script;
    struct picked_data *data =
        memory_new(1, sizeof *data + settings->n_data * sizeof *data->sources);
    data->first_client_id = run->share->first_unit - 1;
    data->clients = share_units(run->share);
    data->fleet_clients = run->settings->units;
    for (; data->count < settings->n_data; data->count++) {
        const Pb__DataSet *wanted = settings->data[data->count];
        const struct data_rows *rows = data_store_find(wanted->sha256);
        if (!rows || rows->count != wanted->rows || rows->columns != wanted->n_columns) {
            error_set(error, "the data set %.60s did not arrive whole; run again", wanted->name);
            free(data);
            return NULL;
        }
        data->sources[data->count].rows = rows;
    }
    return data;
}

static void *shared_new(const struct agent_run *run, struct error *error)
{
    struct script_set *set = script_set_parse(run->settings->script, error);
    struct picked_data *data = NULL;
    if (!set || (!run->database && !can_be_simulated(set, error)) ||
        !(data = find_data(run, error))) {
        script_set_free(set);
        return NULL;
    }
    struct shared_scripts *shared =
        memory_new(1, sizeof *shared + set->script_count * sizeof *shared->records);
    shared->set = set;
    shared->result_sizes = result_sizes_new(set, share_units(run->share));
    script_seeds_init(&shared->seeds, set, run->settings->seed, run->settings->units,
                      run->share->first_unit - 1, share_units(run->share));
    shared->seeds.data = data;
    for (uint32_t index = 0; index < set->data_count; index++)
        shared->picks_once |= set->data[index].is_picked_once;
    return shared;
}

static void shared_free(void *context)
{
    struct shared_scripts *shared = context;
    free(shared->seeds.data);
    script_seeds_fini(&shared->seeds);
    free(shared->result_sizes);
    script_set_free(shared->set);
    free(shared);
}

static void *state_new(const struct agent_run *run, const struct pool_layout *layout,
                       struct recorder *recorder)
{
    struct script_pool *pool = memory_new(1, sizeof *pool + layout->units * sizeof *pool->clients);
    pool->run = run;
    pool->shared = run->shared;
    pool->recorder = recorder;
    pool->log = transaction_log_new(run, layout);
    pool->client_count = layout->units;
    const struct script_set *set = pool->shared->set;
    for (uint32_t index = 0; index < layout->units; index++) {
        pool->clients[index].recorder = recorder;
        pool->clients[index].protocol = set->protocol;
        pool->clients[index].result_sizes = pool->shared->result_sizes;
        pool->clients[index].client =
            script_client_new(set, &pool->shared->seeds, layout->first_unit - 1 + index);
    }
    return pool;
}

static void state_free(void *state)
{
    struct script_pool *pool = state;
    for (uint32_t index = 0; index < pool->client_count; index++) {
        script_client_free(pool->clients[index].client);
        script_requests_fini(&pool->clients[index]);
    }
    transaction_log_free(pool->log);
    free(pool);
}

static bool has_inputs(void *state, uint32_t connection)
{
    struct script_pool *pool = state;
    const struct script_data *spent =
        pool->shared->picks_once
            ? script_client_reserve(pool->clients[connection].client, pool->run->settings->deck)
            : NULL;
    if (spent && !atomic_exchange(&pool->shared->is_out_of_rows, true)) {
        Pb__RunFault fault = PB__RUN_FAULT__INIT;
        fault.error = (char *)spent->name;
        fault.is_out_of_rows = true;
        fault.second = pool->recorder->second;
        outbox_post(pool->run->outbox, REPORT(RUN_FAULT, run_fault, &fault));
    }
    return !spent;
}

static void draw(void *state, struct job *job)
{
    struct script_pool *pool = state;
    struct script_requests *requests = &pool->clients[job->connection];
    job->type = script_client_choose(requests->client, pool->run->settings->deck);
    script_client_begin(requests->client, job->type);
    requests->may_have_committed = false;

    struct script_transaction *transaction = job->transaction;
    *transaction = (struct script_transaction){.pool = pool};
    struct script_record *record = &pool->shared->records[job->type];
    if (record->has_completed)
        return;
    transaction->ordinal = record->begun++;
    if (transaction->ordinal == 0)
        record->first_due_ns = pool->recorder->advanced_ns;
}

static void note_ending(void *state, const struct job *job, enum attempt_outcome ending,
                        int64_t now_ns)
{
    struct script_pool *pool = state;
    const struct script_requests *requests = &pool->clients[job->connection];
    for (uint32_t index = 0; index < requests->time_count; index++)
        recorder_count_command(pool->recorder, job, requests->times[index].command,
                               requests->times[index].latency_ns,
                               requests->times[index].is_unmatched, now_ns);
    transaction_log_add(pool->log, job, ending, now_ns);
    if (ending == ATTEMPT_FAILED && requests->statement_ns)
        script_statement_counts(pool->recorder, job, requests->statement)[STATEMENT_FAILURES]++;
    // Count a rollback as proof that the database is available. A script may roll back every time,
    // and then no commit would ever show that.
    if (ending == ATTEMPT_ROLLED_BACK)
        recorder_count_service(pool->recorder, job, now_ns);

    struct script_record *record = &pool->shared->records[job->type];
    if (!record->has_completed && attempt_completed(ending))
        record->has_completed = true;
}

static void note_skipped(void *state, uint32_t connection, uint32_t type, uint64_t count)
{
    struct script_pool *pool = state;
    transaction_log_add_skipped(pool->log, connection, type, count, pool->recorder->advanced_ns);
}

static void end_second(void *state)
{
    transaction_log_send(((struct script_pool *)state)->log);
}

static bool is_hopeless(const struct job *job, struct db_error *error)
{
    const struct script_transaction *transaction = job->transaction;
    const struct script_pool *pool = transaction->pool;
    struct script_record *record = &pool->shared->records[job->type];
    Pb__ErrorPolicy policy = pool->run->settings->script->error_policy;
    if (policy == PB__ERROR_POLICY__STOP_AT_FIRST && job->failure == FAILURE_OTHER)
        return !error_wrap(&error->error, "--exit-on-abort");
    if (record->has_completed || policy == PB__ERROR_POLICY__NEVER_STOP)
        return false;
    record->failed_of_few += transaction->ordinal < FEW_FAILURES;
    record->failed_of_many += transaction->ordinal < MANY_FAILURES;
    // A single outage can leave every client's first commit unknown, so lost connections count only
    // after each client has had several tries.
    uint64_t clients = share_units(pool->run->share);
    if (error->kind == DB_LOST && record->begun <= MOST_LOSSES_IF_NEVER_COMPLETED * clients)
        return false;
    bool has_lasted = pool->recorder->advanced_ns - record->first_due_ns >= PATIENCE_NS;
    uint32_t failures = has_lasted ? record->failed_of_few : record->failed_of_many;
    if (failures < (has_lasted ? FEW_FAILURES : MANY_FAILURES))
        return false;
    error_wrap(&error->error, "a script failed %s times and never completed",
               text_count(record->failed_of_many).text);
    return true;
}

// Returns whether a timeout on the server or the pooler ended the session:
// idle_in_transaction_session_timeout, transaction_timeout, or a limit on idle connections.
static bool is_ended_by_rule(const struct db_error *error)
{
    return !strcmp(error->sqlstate, "25P03") || !strcmp(error->sqlstate, "25P04") ||
           error->dismissal == DB_DISMISSED_IDLE;
}

// Returns whether to run the transaction again after it lost its connection. A retry uses the same
// random values, so a script that ends its own session would do so for ever without a limit. For
// attempts on a replica, the engine sets that limit.
static bool may_survive_loss(const struct job *job, const struct db_error *error)
{
    struct script_transaction *transaction = job->transaction;
    if ((is_ended_by_rule(error) && transaction->was_ended_by_rule) ||
        transaction->pool->run->settings->script->error_policy == PB__ERROR_POLICY__STOP_AT_FIRST)
        return false;
    transaction->was_ended_by_rule |= is_ended_by_rule(error);
    bool has_completed = transaction->pool->shared->records[job->type].has_completed;
    return job->is_on_replica ||
           ++transaction->losses < (has_completed ? MOST_LOSSES : MOST_LOSSES_IF_NEVER_COMPLETED);
}

static enum attempt_outcome attempt(struct db *db, const Pb__Workload *settings, struct job *job,
                                    struct db_error *error)
{
    struct script_transaction *transaction = job->transaction;
    struct script_pool *pool = transaction->pool;
    struct script_requests *requests = &pool->clients[job->connection];
    const Pb__TransactionType *type = settings->catalog->types[job->type];
    if (transaction->has_run && requests->statement_ns)
        script_statement_counts(pool->recorder, job, requests->statement)[STATEMENT_RETRIES]++;
    if (transaction->has_run)
        script_client_retry(requests->client);
    transaction->has_run = true;
    fiber_name_block(requests, sizeof *requests); // the pool forgets both blocks after the attempt
    fiber_name_block(requests->client,
                     MIN(script_client_bytes(pool->shared->set), MOST_PRELOADED_BYTES));
    script_requests_begin_pass(requests, type->n_commands > 0);
    enum attempt_outcome outcome = script_run_pass(
        requests, &pool->shared->set->scripts[job->type],
        db && pool->run->database->must_write && !job->is_on_replica, db, job, error);
    if (!attempt_completed(outcome))
        transaction_log_add_error(pool->log, job, error);
    transaction->conflicts += outcome == ATTEMPT_CONFLICT;
    return outcome == ATTEMPT_LOST && !may_survive_loss(job, error) ? ATTEMPT_FAILED : outcome;
}

static bool may_retry(const struct job *job, int64_t now_ns)
{
    const struct script_transaction *transaction = job->transaction;
    const Pb__Workload *settings = transaction->pool->run->settings;
    uint32_t max_tries = settings->script->max_tries;
    if (max_tries == 0 && !transaction->pool->shared->records[job->type].has_completed)
        max_tries = MANY_FAILURES;
    return (max_tries == 0 || transaction->conflicts < max_tries) &&
           (settings->latency_limit_ns == 0 || now_ns - job->due_ns <= settings->latency_limit_ns);
}

static bool connects_for_each_job(const Pb__Workload *settings)
{
    return settings->script->reconnect;
}

static bool may_commit_lazily(const Pb__Workload *settings)
{
    static const char setting[] = "synchronous_commit";
    for (size_t index = 0; index < settings->script->n_scripts; index++) {
        ProtobufCBinaryData text = settings->script->scripts[index]->text;
        for (size_t at = 0; at + strlen(setting) <= text.len; at++) {
            if (strncasecmp((const char *)text.data + at, setting, strlen(setting)) == 0)
                return true;
        }
    }
    return false;
}

const struct workload script_workload = {
    .transaction_bytes = sizeof(struct script_transaction),
    .has_clients = true,
    .check = script_check_workload,
    .shared_new = shared_new,
    .shared_free = shared_free,
    .state_new = state_new,
    .state_free = state_free,
    .draw = draw,
    .note_ending = note_ending,
    .has_inputs = has_inputs,
    .note_skipped = note_skipped,
    .end_second = end_second,
    .attempt = attempt,
    .may_retry = may_retry,
    .is_hopeless = is_hopeless,
    .may_commit_lazily = may_commit_lazily,
    .connects_for_each_job = connects_for_each_job,
};
