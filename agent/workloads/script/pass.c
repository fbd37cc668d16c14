#include "agent/workloads/script/pass.h"

#include "agent/runtime/fiber.h"
#include "common/base/sqlstate.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define FEATURE_NOT_SUPPORTED "0A000" // a standby also answers some writes with this

static bool sleep_for(struct job *job, int64_t sleep_ns, struct db_error *error)
{
    if (job_sleep(job, sleep_ns))
        return true;
    *error = (struct db_error){.kind = DB_ABANDONED, .gave_up = true};
    return error_set(&error->error, "cancelled while sleeping");
}

static bool check_ending(const struct db *db, struct db_error *error)
{
    if (!db || !db_is_in_block(db))
        return true;
    error_set(&error->error, "the script ends inside a transaction block; add COMMIT or ROLLBACK");
    return script_fail_here(error);
}

// Fails the transaction with a meta-command's error, after removing any values from the stored
// message. The message may show a variable, which \gset or \aset may have read from a row. Such a
// value is either in quotes, or is a number in the part before the first semicolon.
static bool fail_in_step(struct db_error *error)
{
    script_fail_here(error);
    const char *message = error->error.message;
    struct text kept = {0};
    bool is_in_cause = true;
    for (const char *at = message; *at;) {
        size_t length = strcspn(at, " ,;");
        bool is_number = is_in_cause && isdigit((unsigned char)at[*at == '-']) &&
                         !memmem(at, length, "-bit", strlen("-bit"));
        if (*at == '"')
            length = (size_t)(strrchr(at, '"') - at) + 1;
        length = MAX(length, 1);
        if (*at == '"' || is_number)
            text_add(&kept, "...");
        else
            text_add_bytes(&kept, at, length);
        is_in_cause &= *at != ';';
        at += length;
    }
    if (kept.bytes && strcmp(kept.bytes, message) != 0) {
        text_copy(error->withheld, sizeof error->withheld, message);
        error_set(&error->error, "%s", kept.bytes);
    }
    free(kept.bytes);
    return false;
}

uint64_t *script_statement_counts(struct recorder *recorder, const struct job *job,
                                  uint32_t statement)
{
    bool is_measured = recorder_measures(recorder, job->due_ns, recorder->advanced_ns);
    return tally_statement(recorder_tally(recorder, is_measured, job->type), statement);
}

// Starts timing the statement `next`, and records the time of the previous statement, if there was
// one.
static void enter_statement(struct script_requests *requests, const struct job *job, uint32_t next)
{
    int64_t now_ns = clock_now_ns();
    if (requests->statement_ns) {
        uint64_t *counts = script_statement_counts(requests->recorder, job, requests->statement);
        counts[STATEMENT_RUNS]++;
        counts[STATEMENT_TOTAL_NS] += (uint64_t)(now_ns - requests->statement_ns);
    }
    requests->statement = next;
    requests->statement_ns = now_ns;
}

static bool follow_steps(struct script_requests *requests, struct db *db, struct job *job,
                         bool *has_waited, struct db_error *error)
{
    bool is_in_pipeline = false;
    for (bool is_well = true; is_well;) {
        struct script_step step;
        switch (script_client_step(requests->client, &step, &error->error)) {
        case SCRIPT_STEP_STATEMENT:
            enter_statement(requests, job, step.statement);
            break;
        case SCRIPT_STEP_SQL:
        case SCRIPT_STEP_SYNC_PIPELINE:
            *has_waited |= !is_in_pipeline;
            if (is_in_pipeline)
                script_requests_hold(requests, &step);
            else
                is_well = !db || script_requests_run_command(requests, db, &step, error);
            break;
        case SCRIPT_STEP_SLEEP:
            *has_waited = true;
            is_well = sleep_for(job, step.sleep_ns, error);
            break;
        case SCRIPT_STEP_START_PIPELINE:
            is_in_pipeline = true;
            break;
        case SCRIPT_STEP_END_PIPELINE:
            is_in_pipeline = false;
            *has_waited = true;
            is_well = !db || script_requests_run_pipeline(requests, db, &step, error);
            break;
        case SCRIPT_STEP_END:
            if (requests->statement_ns)
                enter_statement(requests, job, requests->statement);
            return check_ending(db, error);
        case SCRIPT_STEP_ERROR:
            requests->line = step.line;
            return fail_in_step(error);
        }
    }
    return false;
}

// Rolls back after an error. If the error suggests a read-only server, this asks the server whether
// it is one, because a script can also make its own transaction read-only.
static void roll_back(struct db *db, bool must_write, struct db_error *error)
{
    struct db_error ignored;
    if (db_rollback(db, NO_DEADLINE, &ignored) && must_write &&
        (sqlstate_meaning(error->sqlstate).read_only ||
         strcmp(error->sqlstate, FEATURE_NOT_SUPPORTED) == 0))
        db_close_if_read_only(db, error);
}

static enum attempt_outcome outcome_of_failure(const struct script_requests *requests,
                                               struct db *db, const struct db_error *error)
{
    if (error->kind == DB_OTHER)
        return ATTEMPT_FAILED;
    if (requests->may_have_committed && db_is_broken(db))
        return ATTEMPT_UNKNOWN;
    if (error->kind == DB_CONFLICT)
        return ATTEMPT_CONFLICT;
    return error->gave_up ? ATTEMPT_DEADLINE : ATTEMPT_LOST;
}

static bool add_literal(void *db, const char *value, size_t length, struct text *sql)
{
    return db_user_add_literal(db, value, length, sql);
}

// If a syntax error or an unknown name (SQLSTATE class 42) may have been caused by a text variable
// that was substituted without quotes, this adds advice to the error.
static void advise_on_pasted_text(const struct script_requests *requests, struct db_error *error)
{
    const char *name =
        strncmp(error->sqlstate, "42", 2) == 0 && strcmp(error->sqlstate, "42501") != 0
            ? script_client_pasted_text(requests->client)
            : NULL;
    if (name)
        error_wrap(&error->error,
                   ":%.40s was pasted without quotes (use --protocol prepared, or select it with "
                   "quote_nullable())",
                   name);
}

enum attempt_outcome script_run_pass(struct script_requests *requests, const struct script *script,
                                     bool must_write, struct db *db, struct job *job,
                                     struct db_error *error)
{
    script_client_quote_with(requests->client, db ? add_literal : NULL, db);
    bool has_waited = false;
    bool has_completed = follow_steps(requests, db, job, &has_waited, error);
    if (!has_waited) // a script that never waits would otherwise block the whole loop
        fiber_yield();
    if (has_completed)
        return requests->has_rolled_back ? ATTEMPT_ROLLED_BACK : ATTEMPT_COMMITTED;
    if (db && (error->kind == DB_OTHER || error->kind == DB_CONFLICT))
        roll_back(db, must_write, error);
    if (error->kind == DB_OTHER)
        advise_on_pasted_text(requests, error);
    error_wrap(&error->error, "%s:%u", script->origin, requests->line);
    return outcome_of_failure(requests, db, error);
}
