// Sends a client's SQL commands to the server, one at a time or as a pipeline, and reads the
// replies. It also tracks whether they may have committed, which decides whether a retry is safe.
// It belongs to the client's fiber.
#pragma once

#include "agent/db/user_sql.h"
#include "common/base/text.h"
#include "common/script/client.h"

struct command_time {
    uint32_t command;  // its number in the script
    bool is_unmatched; // the command was meant to match rows, and matched none
    int64_t latency_ns;
};

// What an agent's clients have learned about the size of each command's results. Reading a result
// whole is faster, but streaming it bounds memory. So a command's results are streamed until
// several have been small, and then read whole. After one large result they are streamed for the
// rest of the run.
struct result_sizes {
    size_t largest_small_bytes;
    // How many small results each command has given, by number_in_set.
    _Atomic uint32_t small_counts[];
};

// Release it with free.
struct result_sizes *result_sizes_new(const struct script_set *set, uint32_t clients);

// To initialise it, set the first four fields and leave the rest zero.
struct script_requests {
    struct script_client *client;
    Pb__QueryProtocol protocol;
    struct result_sizes *result_sizes;
    struct recorder *recorder;

    // These fields describe the current pass through a script.
    bool is_timed;
    uint32_t statement;   // the statement that is running, if the scripts' statements are timed
    int64_t statement_ns; // when that statement began; 0 before the first one
    bool has_open_writes; // the open transaction block may have written something
    bool has_rolled_back; // the script has rolled back, and has neither committed nor written since
    uint32_t line;        // the line of the command that failed, or else of the last one sent
    uint32_t time_count;
    uint32_t time_capacity;
    struct command_time *times;
    // Whether any pass of the current transaction may have committed something. It is also true
    // while a commit is awaiting its answer.
    bool may_have_committed;

    // A pipeline is held back until its end, so that none of it runs if the script fails first.
    uint32_t held_count;
    uint32_t held_capacity;
    struct held_request *held;
    struct text held_values;
    uint32_t value_capacity;
    const char **values; // room for those of one held command
};

void script_requests_fini(struct script_requests *requests);
void script_requests_begin_pass(struct script_requests *requests, bool is_timed);

// Adds a step to the pipeline that is being held back. The step must be SCRIPT_STEP_SQL or
// SCRIPT_STEP_SYNC_PIPELINE.
void script_requests_hold(struct script_requests *requests, const struct script_step *step);
// The first of these runs a SCRIPT_STEP_SQL. The second takes a SCRIPT_STEP_END_PIPELINE, and runs
// the pipeline that was held back. Both wait. A failure may leave a transaction block open.
bool script_requests_run_command(struct script_requests *requests, struct db *db,
                                 const struct script_step *step, struct db_error *error);
bool script_requests_run_pipeline(struct script_requests *requests, struct db *db,
                                  const struct script_step *step, struct db_error *error);

// Turns the message in `error` into a client-side failure of the transaction, with DB_USER_SQLSTATE
// as its code. Returns false.
bool script_fail_here(struct db_error *error);
