#include "controller/diagnosis/evidence.h"

#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_SNAPSHOTS = 5,
    LEAST_SIGHTINGS = 20, // a sighting is one session in one snapshot of pg_stat_activity
};

#define LARGE_SHARE 0.25
#define LEAST_SHARE 0.05
#define NOTICEABLE_S 0.010 // a cost of this many seconds for each transaction is worth naming

static bool is_busy(enum wait_class class)
{
    return class == WAIT_CPU || class == WAIT_DATA_READ || class == WAIT_TEMPORARY_FILE;
}

struct evidence evidence_of(const struct summary *summary, struct arena *arena)
{
    struct evidence evidence = {summary, arena, .server = server_figures_of(summary, arena)};
    size_t servers = 0;
    for (size_t i = 0; i < summary->header->n_servers; i++)
        servers += server_totals_include(summary, i);
    evidence.snapshots = servers ? (double)evidence.server.snapshots / (double)servers : 0;
    if (!summary->server_events->watched || evidence.snapshots < LEAST_SNAPSHOTS)
        return evidence;
    for (size_t i = 0; i < evidence.server.wait_count; i++) {
        const struct wait_share *wait = &evidence.server.waits[i];
        enum wait_class class = wait_class_of(wait->type, wait->name);
        evidence.sessions[class] += wait->sessions - wait->other_sessions;
        evidence.all_sessions += wait->sessions - wait->other_sessions;
        evidence.busy_other_sessions += is_busy(class) ? wait->other_sessions : 0;
    }
    // A session can wait for several blockers at once and be counted for each, so cap the number at
    // the sessions that waited for a lock.
    evidence.blocked_sessions =
        fmin(server_events_blocked_sessions(summary), evidence.sessions[WAIT_LOCK]);
    evidence.sessions[WAIT_LOCK] -= evidence.blocked_sessions;
    return evidence;
}

double evidence_share(const struct evidence *evidence, double sessions)
{
    return evidence->all_sessions > 0 ? sessions / evidence->all_sessions : 0;
}

double evidence_busy_sessions(const struct evidence *evidence)
{
    double sessions = 0;
    for (enum wait_class class = 0; class < WAIT_CLASSES; class ++)
        sessions += is_busy(class) ? evidence->sessions[class] : 0;
    return sessions;
}

double evidence_own_per_s(const struct evidence *evidence, double per_s, double session_most_per_s)
{
    return per_s - evidence->busy_other_sessions * session_most_per_s;
}

double evidence_waiting_connections(const struct evidence *evidence)
{
    const struct summary *summary = evidence->summary;
    double us =
        (double)(summary->all->measured.time.database_us + summary->all->measured.time.retry_us);
    // Add the time of the transactions that were still open at the end of the measured interval,
    // unless the sum above already includes them.
    struct spread open_us = summary->all->measured.open_at_end_us.spread;
    if (!summary->workload->counts_crossing || summary->header->window ||
        summary->all->abandoned > 0)
        us += spread_mean(&open_us) * (double)open_us.count;
    return us / 1e6 / summary->measured_s;
}

// Sessions that wait for the run's own locks are only queueing behind the other sessions. So the
// share of whatever holds up those others is computed without them.
static double queued_sessions(const struct evidence *evidence, double sessions)
{
    return fmin(evidence->sessions[WAIT_LOCK], evidence->all_sessions - sessions);
}

static bool is_noticeable(const struct evidence *evidence, double sessions)
{
    const struct summary *summary = evidence->summary;
    if (sessions * evidence->snapshots < LEAST_SIGHTINGS ||
        evidence_waiting_connections(evidence) < sessions / 2)
        return false;
    double connections = summary->header->connections - queued_sessions(evidence, sessions);
    return sessions >= LARGE_SHARE * connections || sessions >= NOTICEABLE_S * summary_tps(summary);
}

bool evidence_stands_out(const struct evidence *evidence, double sessions)
{
    return is_noticeable(evidence, sessions) && evidence_share(evidence, sessions) >= LEAST_SHARE &&
           sessions >= LARGE_SHARE * (evidence->all_sessions - queued_sessions(evidence, sessions));
}

const char *evidence_setting(const struct evidence *evidence, const char *name)
{
    const Pb__Header *header = evidence->summary->header;
    for (size_t i = 0; header->n_servers > 0 && i < header->servers[0]->n_tuning; i++)
        if (strcmp(header->servers[0]->tuning[i]->name, name) == 0)
            return header->servers[0]->tuning[i]->value;
    return NULL;
}

double evidence_setting_bytes(const struct evidence *evidence, const char *name)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    const char *value = evidence_setting(evidence, name);
    if (!value)
        return NAN;
    char *unit;
    double number = strtod(value, &unit);
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
        if (strcmp(unit, units[i]) == 0)
            return ldexp(number, 10 * (int)i);
    return NAN;
}

const char *evidence_session_text(const struct seen_session *session, struct arena *arena)
{
    // Without a process id, the holder is a prepared transaction or a replication slot. The two
    // cannot be confused, because a slot's name cannot contain a space.
    if (!session->pid)
        return strcmp(session->application, "prepared transaction") == 0
                   ? "a prepared transaction"
                   : arena_format(arena, "replication slot %s", session->application);
    const char *who = arena_format(arena, "session %u", session->pid);
    return session->application[0] ? arena_format(arena, "%s (%s)", who, session->application)
                                   : who;
}
