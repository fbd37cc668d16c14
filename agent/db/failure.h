// Why a database call failed, sorted by what the caller should do next.
#pragma once

#include "common/base/error.h"

enum db_failure {
    DB_CONFLICT,       // 40001 or 40P01: roll back and try again
    DB_LOST,           // the connection broke or was refused; nothing was committed
    DB_COMMIT_UNKNOWN, // a commit was sent and not answered: never replay it
    DB_ABANDONED,      // the deadline passed or the fiber was cancelled; nothing was committed
    DB_PERMANENT,      // will never clear: credentials, permissions, a missing table
    DB_OTHER,          // this attempt failed; the next may not
};

// After DB_LOST, DB_COMMIT_UNKNOWN and DB_ABANDONED the connection is always broken.
struct db_error {
    enum db_failure kind;
    bool gave_up;       // we stopped waiting (deadline or cancellation); the server did not fail
    char sqlstate[6];   // empty when the server gave none
    struct error error; // one line, without passwords
};
