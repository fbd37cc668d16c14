#include "agent/workloads/tpcc/transactions/attempt.h"

#include "agent/workloads/tpcc/transactions/profile.h"
#include "agent/workloads/tpcc/transactions/sharding.h"
#include "agent/workloads/tpcc/transactions/standard.h"

bool attempt_prepare(struct db *db, const Pb__Workload *workload, int64_t deadline_ns,
                     struct db_error *error)
{
    if (workload->sql == PB__SQL_MODE__STANDARD)
        return standard_prepare(db, workload->isolation, deadline_ns, error);
    enum server_role role;
    if (!sharding_find_role(db, &role, deadline_ns, error))
        return false;
    db_set_sharded(db, role != ROLE_SINGLE_SERVER);

    const struct db_statement
        *statements[CONTROL_STATEMENTS + TRANSACTION_TYPES * MAX_PROFILE_STEPS];
    size_t count = 0;
    if (workload->sql == PB__SQL_MODE__PROCEDURES) {
        for (size_t type = 0; type < TRANSACTION_TYPES; type++)
            statements[count++] = &profiles[type]->call->statement;
    } else {
        exchange_list_control(workload->isolation, statements);
        count = CONTROL_STATEMENTS;
        for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
            const struct profile *profile = profile_of(type, db_is_sharded(db));
            for (size_t i = 0; i < MAX_PROFILE_STEPS && profile->steps[i]; i++)
                statements[count++] = &profile->steps[i]->statement;
        }
    }
    return db_prepare(db, statements, count, deadline_ns, error);
}

static const enum attempt_outcome outcome_of_failure[] = {
    [DB_CONFLICT] = ATTEMPT_CONFLICT,       [DB_LOST] = ATTEMPT_LOST,
    [DB_COMMIT_UNKNOWN] = ATTEMPT_UNKNOWN,  [DB_ABANDONED] = ATTEMPT_DEADLINE,
    [DB_PERMANENT] = ATTEMPT_FATAL,         [DB_OTHER] = ATTEMPT_FAILED,
    [DB_UNREACHABLE] = ATTEMPT_UNREACHABLE,
};

// Ends the transaction that a failure left open.
static enum attempt_outcome clean_up(const struct exchange *exchange)
{
    struct db_error rollback_error;
    bool broke = !db_is_broken(exchange->db) &&
                 !db_rollback(exchange->db, exchange->deadline_ns, &rollback_error);
    // A conflict would be retried on this connection. If the rollback broke it, report that
    // instead.
    if (broke && exchange->error->kind == DB_CONFLICT)
        *exchange->error = rollback_error;
    return outcome_of_failure[exchange->error->kind];
}

enum attempt_outcome attempt_transaction(struct db *db, const Pb__Workload *workload,
                                         struct transaction *transaction, int64_t deadline_ns,
                                         struct db_error *error)
{
    const struct profile *profile = profile_of(transaction->type, db_is_sharded(db));
    struct exchange exchange = {
        .db = db,
        .workload = workload,
        .transaction = transaction,
        .read_only = !tpcc_catalog()->types[transaction->type]->writes,
        .deadline_ns = deadline_ns,
        .error = error,
    };
    memset(&transaction->output, 0, sizeof transaction->output);
    if (workload->sql == PB__SQL_MODE__PROCEDURES)
        profile->run_call(&exchange);
    else if (workload->sql == PB__SQL_MODE__STANDARD)
        standard_run(&exchange);
    else
        profile->run_steps(&exchange);
    if (exchange.failed)
        return clean_up(&exchange);
    return exchange.rolled_back ? ATTEMPT_ROLLED_BACK : ATTEMPT_COMMITTED;
}
