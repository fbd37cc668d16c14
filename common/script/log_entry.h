// The fields of one transaction in a TransactionLog of script.proto, from which pgbench's -l files
// are written.
#pragma once

enum log_field {
    LOG_CLIENT,
    LOG_ORDINAL, // its number among the client's transactions, from 1
    LOG_SCRIPT,
    LOG_OUTCOME,
    LOG_ENDED_US,   // when it ended, counted from the start of the run
    LOG_LATENCY_US, // this and the start lag are 0 unless the transaction completed
    LOG_START_LAG_US,
    LOG_RETRIES,
    LOG_FIELDS,
};

enum log_outcome {
    LOG_COMPLETED,
    LOG_SKIPPED,
    LOG_SERIALIZATION_FAILURE,
    LOG_DEADLOCK_FAILURE,
    LOG_OTHER_FAILURE, // also stands for a commit that was never answered
    LOG_OUTCOMES,
};
