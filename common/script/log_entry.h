// The fields of one transaction in a TransactionLog of script.proto, from which pgbench's -l files
// are written.
#pragma once

enum log_field {
    LOG_CLIENT,
    LOG_ORDINAL, // among the client's transactions, from 1
    LOG_SCRIPT,
    LOG_OUTCOME,
    LOG_ENDED_US,   // since the start of the run
    LOG_LATENCY_US, // these two are 0 unless it completed
    LOG_START_LAG_US,
    LOG_RETRIES,
    LOG_FIELDS,
};

enum log_outcome {
    LOG_COMPLETED,
    LOG_SKIPPED,
    LOG_SERIALIZATION_FAILURE,
    LOG_DEADLOCK_FAILURE,
    LOG_OTHER_FAILURE, // or a commit that was not answered
    LOG_OUTCOMES,
};
