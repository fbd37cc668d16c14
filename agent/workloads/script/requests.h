// A client's SQL commands on their way to the server and back, one at a time or as a pipeline, and
// what they may have committed. It belongs to the client's fiber.
#pragma once

#include "agent/db/user_sql.h"
#include "common/base/text.h"
#include "common/script/client.h"

struct command_time {
    uint32_t command;  // its number in the script
    bool is_unmatched; // it sought rows and found none
    int64_t latency_ns;
};

// What an agent's clients have learned about the size of each command's results. A command is
// streamed until it has given a number of small results, and for good once it gives a large one.
struct result_sizes {
    size_t largest_small_bytes;
    _Atomic uint32_t small_counts[]; // by number_in_set
};

// Release it with free.
struct result_sizes *result_sizes_new(const struct script_set *set, uint32_t clients);

// Starts as {0}, but for the first four fields.
struct script_requests {
    struct script_client *client;
    Pb__QueryProtocol protocol;
    struct result_sizes *result_sizes;
    struct recorder *recorder;

    // Of the present pass through a script.
    bool is_timed;
    uint32_t statement;   // that is under way, if the scripts' statements are timed
    int64_t statement_ns; // when it began; 0 before the first
    bool has_open_writes; // in the transaction block
    bool has_rolled_back; // and has neither committed nor written since
    uint32_t line;        // of the command that failed, or else of the last one sent
    uint32_t time_count;
    uint32_t time_capacity;
    struct command_time *times;
    // Of all passes of the present transaction. It is true also while a commit awaits its answer.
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

// For the steps SQL and SYNC_PIPELINE.
void script_requests_hold(struct script_requests *requests, const struct script_step *step);
// Both wait. A failure may leave a transaction block open. They take the steps SQL and
// END_PIPELINE.
bool script_requests_run_command(struct script_requests *requests, struct db *db,
                                 const struct script_step *step, struct db_error *error);
bool script_requests_run_pipeline(struct script_requests *requests, struct db *db,
                                  const struct script_step *step, struct db_error *error);

// Makes a failure of the transaction out of the message in `error`. Returns false.
bool script_fail_here(struct db_error *error);
