// Private to the database layer: turns what libpq and the server say into a db_error.
#pragma once

#include "agent/db/failure.h"

#include <libpq-fe.h>

// Returns false.
bool classify_as(struct db_error *error, enum db_failure kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Whether the result is an error after which the connection is of no use: DB_LOST.
bool classify_ends_session(const PGresult *result);
void classify_result(struct db_error *error, const PGresult *result);
// `message` is libpq's verbose account of a failed attempt to connect.
void classify_refusal(struct db_error *error, const char *message);
