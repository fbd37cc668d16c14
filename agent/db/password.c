#include "agent/db/password.h"

#include "agent/db/conninfo.h"
#include "agent/runtime/fiber.h"
#include "common/base/clock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define POLL_NS (20 * NS_PER_MS)

enum {
    // Two, because the first answer may have been sent before the login was refused.
    MAX_REQUESTS = 2
};

struct password_state {
    bool is_set;
    bool is_stale;
    uint64_t answers; // how many passwords the controller has sent
    uint64_t changes; // how many of those differed from the one before
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *current;
static struct password_state state;
static atomic_bool is_requested;

void db_password_set(const char *password, bool is_stale)
{
    pthread_mutex_lock(&lock);
    state.is_set = password != NULL;
    state.is_stale = is_stale;
    state.answers++;
    state.changes += password && (!current || strcmp(current, password) != 0);
    free(current);
    current = password ? text_format("%s", password) : NULL;
    pthread_mutex_unlock(&lock);
}

bool db_password_take_request(void)
{
    return atomic_exchange(&is_requested, false);
}

// This accepts all of class 28, because PAM and LDAP logins fail with 28000 instead of 28P01.
// PgBouncer uses 08P01 for every refusal, so its message must be checked.
bool db_password_was_refused(const struct db_error *error)
{
    return strncmp(error->sqlstate, "28", 2) == 0 ||
           (strcmp(error->sqlstate, "08P01") == 0 &&
            strstr(error->error.message, "authentication failed"));
}

void db_password_add(struct text *string)
{
    pthread_mutex_lock(&lock);
    if (current)
        text_add_conninfo(string, "password", current);
    pthread_mutex_unlock(&lock);
}

static struct password_state read_state(void)
{
    pthread_mutex_lock(&lock);
    struct password_state copy = state;
    pthread_mutex_unlock(&lock);
    return copy;
}

struct password_renewal db_password_begin_login(void)
{
    return (struct password_renewal){.changes_seen = read_state().changes};
}

static bool await_renewal(uint64_t answers_seen, int64_t deadline_ns)
{
    is_requested = true;
    while (read_state().answers == answers_seen) {
        int64_t wake_ns = clock_now_ns() + POLL_NS;
        if (wake_ns >= deadline_ns || fiber_sleep_until(wake_ns) != WAIT_OK)
            return false;
    }
    return true;
}

bool db_password_renew(struct password_renewal *renewal, int64_t deadline_ns,
                       struct db_error *error)
{
    struct password_state now = read_state();
    if (!now.is_set || !db_password_was_refused(error))
        return false;
    bool is_answered = true;
    while (is_answered && renewal->requests < MAX_REQUESTS) {
        renewal->requests++;
        is_answered =
            now.changes != renewal->changes_seen || await_renewal(now.answers, deadline_ns);
        now = read_state();
        if (now.changes != renewal->changes_seen) {
            renewal->changes_seen = now.changes;
            return true;
        }
    }
    if (is_answered && !now.is_stale)
        return error_wrap(&error->error, "with a fresh password from --password-command");
    error->kind = DB_LOST;
    return error_wrap(&error->error, "--password-command has given no new password");
}
