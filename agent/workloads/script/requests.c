#include "agent/workloads/script/requests.h"

#include "agent/runtime/fiber.h"
#include "common/base/clock.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define HAS_BEEN_LARGE UINT32_MAX

enum {
    SMALL_RESULTS_FOR_TRUST = 4,
    // A result counts as small if all the agent's clients together could hold one each in this much
    // memory. That limit is then kept between the next two values.
    WHOLE_RESULTS_BYTES = 256 << 20,
    ALWAYS_SMALL_BYTES = 32 << 10,
    NEVER_SMALL_BYTES = 8 << 20,
};

struct held_request {
    const struct script_command *command; // NULL for a Sync
    uint32_t line;
    bool is_prepared_first;
};

// The state of one round trip, which carries one command or one pipeline.
struct script_trip {
    struct script_requests *requests;
    struct db *db;
    // The first error; if the connection then breaks, that error replaces it.
    struct db_error *error;
    bool has_failed;
    bool is_broken;
    bool is_outside_block; // a command may run outside a transaction block, and so commit by itself
    bool had_committed;    // the value of `may_have_committed` before this round trip
    bool has_commit_tag;
    bool ends_with_rollback;
    bool has_rowless_tag; // a reply to the current command reported 0 rows
    // The command whose replies are being read; NULL before the first.
    const struct script_command *answered;
    bool streams;                // the current command's rows are streamed instead of read whole
    size_t largest_result_bytes; // the largest result of the current command
    int64_t sent_ns;
};

struct result_sizes *result_sizes_new(const struct script_set *set, uint32_t clients)
{
    struct result_sizes *sizes =
        memory_new(1, sizeof *sizes + set->command_count * sizeof *sizes->small_counts);
    sizes->largest_small_bytes =
        MIN(MAX(WHOLE_RESULTS_BYTES / MAX(clients, 1), ALWAYS_SMALL_BYTES), NEVER_SMALL_BYTES);
    return sizes;
}

void script_requests_fini(struct script_requests *requests)
{
    free(requests->times);
    free(requests->held);
    free(requests->values);
    free(requests->held_values.bytes);
}

void script_requests_begin_pass(struct script_requests *requests, bool is_timed)
{
    requests->is_timed = is_timed;
    requests->statement_ns = 0;
    requests->has_open_writes = requests->has_rolled_back = false;
    requests->time_count = requests->held_count = 0;
    requests->held_values.length = 0;
}

bool script_fail_here(struct db_error *error)
{
    error->kind = DB_OTHER;
    error->gave_up = false;
    error->dismissal = DB_NOT_DISMISSED;
    error->withheld[0] = '\0';
    text_copy(error->sqlstate, sizeof error->sqlstate, DB_USER_SQLSTATE);
    text_make_printable(error->error.message, false);
    return false;
}

static bool begin_trip(struct script_trip *trip, bool is_pipeline)
{
    trip->had_committed = trip->requests->may_have_committed;
    trip->is_outside_block = !db_is_in_block(trip->db);
    trip->sent_ns = trip->requests->is_timed ? clock_now_ns() : 0;
    return db_user_begin(trip->db, is_pipeline, trip->error);
}

// Ends the round trip. Sending a write sets `may_have_committed` as a precaution, and this resets
// it if the replies show that nothing was committed.
static bool end_trip(struct script_trip *trip, bool has_inner_sync)
{
    struct script_requests *requests = trip->requests;
    db_user_end(trip->db);
    if (trip->is_broken)
        return false;
    bool is_in_block = db_is_in_block(trip->db);
    bool ends_committed = !is_in_block && !trip->has_failed && !trip->ends_with_rollback;
    if (!ends_committed && !trip->has_commit_tag && !has_inner_sync)
        requests->may_have_committed = trip->had_committed;
    requests->has_open_writes &= is_in_block;
    return !trip->has_failed;
}

static bool prepares(const struct script_trip *trip)
{
    return trip->requests->protocol == PB__QUERY_PROTOCOL__PREPARED && db_keeps_session(trip->db);
}

static bool needs_preparing(const struct script_trip *trip, const struct script_command *command)
{
    return prepares(trip) && !db_user_is_prepared(trip->db, command->number_in_set);
}

static void send_command(struct script_trip *trip, const struct script_command *command,
                         const char *sql, const char *const *values)
{
    struct script_requests *requests = trip->requests;
    requests->has_open_writes |= command->effect != SCRIPT_READS;
    trip->is_outside_block |= command->may_commit;
    requests->may_have_committed |= requests->has_open_writes && trip->is_outside_block;

    if (requests->protocol == PB__QUERY_PROTOCOL__SIMPLE)
        db_user_send_simple(trip->db, sql);
    else if (prepares(trip))
        db_user_send_prepared(trip->db, command->number_in_set, values, command->parameter_count);
    else
        db_user_send_unnamed(trip->db, sql, values, command->parameter_count);
}

static void store_row(struct script_trip *trip)
{
    size_t columns = db_user_result(trip->db).columns;
    for (size_t index = 0; index < columns && !trip->has_failed; index++) {
        struct db_user_column column = db_user_column(trip->db, index);
        if (!script_client_store(trip->requests->client, column.name, column.value, column.length,
                                 &trip->error->error))
            trip->has_failed = !script_fail_here(trip->error);
    }
}

static void store_only_row(struct script_trip *trip)
{
    uint64_t rows = db_user_result(trip->db).rows;
    if (rows == 1) {
        store_row(trip);
        return;
    }
    error_set(&trip->error->error, "\\gset needs one row and got %s; \\aset takes any number",
              text_count(rows).text);
    trip->has_failed = !script_fail_here(trip->error);
}

// Returns whether a command tag, such as "UPDATE 0", says that no row matched. "FETCH 0" and "MOVE
// 0" do not count, because they only mark the end of a cursor.
static bool reports_no_rows(const char *tag)
{
    const char *count = strrchr(tag, ' ');
    return count && count[1] == '0' && strncmp(tag, "FETCH", strlen("FETCH")) != 0 &&
           strncmp(tag, "MOVE", strlen("MOVE")) != 0;
}

static void note_tag(struct script_trip *trip)
{
    struct db_user_result result = db_user_result(trip->db);
    const char *tag = result.tag;
    trip->largest_result_bytes = MAX(trip->largest_result_bytes, result.bytes);
    trip->ends_with_rollback = *tag == 'R' && strcmp(tag, "ROLLBACK") == 0;
    bool commits = *tag == 'C' && strcmp(tag, "COMMIT") == 0;
    trip->has_commit_tag |= commits;
    trip->has_rowless_tag |= result.rows == 0 && reports_no_rows(tag);
    if (trip->ends_with_rollback || (*tag == 'R' && strcmp(tag, "ROLLBACK PREPARED") == 0))
        trip->requests->has_rolled_back = true;
    else if (commits || (trip->answered && trip->answered->effect != SCRIPT_READS))
        trip->requests->has_rolled_back = false;
}

// Reads up to the reply `last`, and returns whether a statement succeeded on the way.
static bool read_replies(struct script_trip *trip, enum db_reply last, uint32_t line,
                         bool stores_each)
{
    bool has_succeeded = false;
    while (!trip->is_broken) {
        // Receives the errors after the first. It is static to keep the fibers' stacks small, which
        // is safe because no other fiber runs between filling and reading it.
        static _Thread_local struct db_error later;
        bool had_failed = trip->has_failed;
        enum db_reply reply =
            db_user_next_reply(trip->db, trip->answered ? trip->answered->text : "", trip->streams,
                               had_failed ? &later : trip->error);
        trip->is_broken = reply == DB_REPLY_BROKEN;
        trip->has_failed |= trip->is_broken || reply == DB_REPLY_ERROR;
        if (had_failed && trip->is_broken)
            *trip->error = later;
        if (!had_failed)
            trip->requests->line = line;
        if (reply == last)
            break;
        if (reply == DB_REPLY_STATEMENT) {
            has_succeeded = true;
            note_tag(trip);
            if (stores_each)
                store_row(trip);
        }
    }
    return has_succeeded;
}

static void read_preparation(struct script_trip *trip, const struct script_command *command)
{
    trip->answered = command;
    if (read_replies(trip, DB_REPLY_END, command->line, false))
        db_user_note_prepared(trip->db, command->number_in_set);
}

static void read_command(struct script_trip *trip, const struct script_command *command)
{
    struct script_requests *requests = trip->requests;
    trip->answered = command;
    trip->has_rowless_tag = false;
    trip->largest_result_bytes = 0;
    _Atomic uint32_t *small_count = &requests->result_sizes->small_counts[command->number_in_set];
    uint32_t count = *small_count;
    trip->streams = count != SMALL_RESULTS_FOR_TRUST;
    size_t mark = fiber_mark_blocks();
    fiber_name_block(requests->times, sizeof *requests->times);
    read_replies(trip, DB_REPLY_END, command->line, command->store == SCRIPT_STORE_ASET);
    fiber_forget_blocks(mark);
    if (trip->largest_result_bytes > requests->result_sizes->largest_small_bytes)
        *small_count = HAS_BEEN_LARGE;
    else if (count < SMALL_RESULTS_FOR_TRUST && !trip->has_failed)
        atomic_compare_exchange_strong(small_count, &count, count + 1);
    if (!trip->has_failed && command->store == SCRIPT_STORE_GSET)
        store_only_row(trip);
    if (trip->has_failed || !requests->is_timed)
        return;
    if (requests->time_count == requests->time_capacity) {
        requests->time_capacity = 2 * requests->time_capacity + 1;
        requests->times =
            memory_resize(requests->times, requests->time_capacity, sizeof *requests->times);
    }
    requests->times[requests->time_count++] =
        (struct command_time){command->number, command->seeks_rows && trip->has_rowless_tag,
                              db_user_answered_ns(trip->db) - trip->sent_ns};
}

bool script_requests_run_command(struct script_requests *requests, struct db *db,
                                 const struct script_step *step, struct db_error *error)
{
    struct script_trip trip = {.requests = requests, .db = db, .error = error};
    requests->line = step->line;
    if (!begin_trip(&trip, false))
        return false;
    if (needs_preparing(&trip, step->command)) {
        db_user_send_prepare(db, step->command->number_in_set, step->sql);
        read_preparation(&trip, step->command);
    }
    if (!trip.has_failed) {
        send_command(&trip, step->command, step->sql, step->values);
        read_command(&trip, step->command);
    }
    return end_trip(&trip, false);
}

// In `held_values`, each parameter is stored as one byte that is 0 for NULL, followed by its text
// unless it is NULL.
void script_requests_hold(struct script_requests *requests, const struct script_step *step)
{
    if (requests->held_count == requests->held_capacity) {
        requests->held_capacity = 2 * requests->held_capacity + 1;
        requests->held =
            memory_resize(requests->held, requests->held_capacity, sizeof *requests->held);
    }
    const struct script_command *command = step->kind == SCRIPT_STEP_SQL ? step->command : NULL;
    requests->held[requests->held_count++] =
        (struct held_request){.command = command, .line = step->line};
    if (command && command->parameter_count > requests->value_capacity) {
        requests->value_capacity = command->parameter_count;
        requests->values =
            memory_resize(requests->values, requests->value_capacity, sizeof *requests->values);
    }
    for (uint32_t index = 0; command && index < command->parameter_count; index++) {
        const char *value = step->values[index];
        text_add_bytes(&requests->held_values, &(uint8_t){value != NULL}, 1);
        if (value)
            text_add_bytes(&requests->held_values, value, strlen(value) + 1);
    }
}

static void send_held(struct script_trip *trip)
{
    const struct script_requests *requests = trip->requests;
    const char **values = requests->values;
    const char *next = requests->held_values.bytes;
    for (uint32_t place = 0; place < requests->held_count; place++) {
        struct held_request *held = &requests->held[place];
        const struct script_command *command = held->command;
        if (!command) {
            db_user_send_sync(trip->db);
            continue;
        }
        for (uint32_t index = 0; index < command->parameter_count; index++) {
            values[index] = *next ? next + 1 : NULL;
            next += *next ? strlen(next) + 1 : 1;
        }
        held->is_prepared_first = needs_preparing(trip, command);
        if (held->is_prepared_first)
            db_user_send_prepare(trip->db, command->number_in_set, command->sql);
        send_command(trip, command, command->sql, values);
    }
}

bool script_requests_run_pipeline(struct script_requests *requests, struct db *db,
                                  const struct script_step *step, struct db_error *error)
{
    struct script_trip trip = {.requests = requests, .db = db, .error = error};
    requests->line = step->line;
    script_requests_hold(requests, step);
    if (!begin_trip(&trip, true))
        return false;
    send_held(&trip);

    uint32_t syncs = 0;
    for (uint32_t place = 0; place < requests->held_count; place++) {
        const struct held_request *held = &requests->held[place];
        syncs += !held->command;
        if (held->command && held->is_prepared_first)
            read_preparation(&trip, held->command);
        if (held->command)
            read_command(&trip, held->command);
        else
            read_replies(&trip, DB_REPLY_SYNC, held->line, false);
    }
    requests->held_count = 0;
    requests->held_values.length = 0;
    return end_trip(&trip, syncs > 1);
}
