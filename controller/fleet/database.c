#include "controller/fleet/database.h"

#include "common/base/bounds.h"
#include "common/base/message.h"
#include "common/base/random.h"
#include "common/base/sqlstate.h"
#include "controller/fleet/paths.h"

#include <string.h>
#include <unistd.h>

// PostgreSQL would cut a longer name silently.
enum {
    MAX_NAME_BYTES = 63
};

static const struct option_spec specs[] = {
    {.name = "db",
     OPTION_FIELD(struct database_settings, endpoints),
     .value_name = "DB",
     .secret = true,
     .rivalry = "database",
     .help = "the database, as a libpq URI or keyword string that works from the agents' hosts; "
             "repeat it to spread the load over several servers (default: the PG* variables)"},
    {.name = "password-command",
     OPTION_FIELD(struct database_settings, password_command),
     .value_name = "CMD",
     .secret = true,
     .scope = SCOPE_FLEET,
     .help = "a shell command that prints the password, such as a token that expires; it runs on "
             "this machine every minute, and whenever a login is refused"},
    {.name = "schema",
     OPTION_FIELD(struct database_settings, schema),
     .value_name = "NAME",
     .help = "the schema that holds the tables; letter case matters (default: the current schema)"},
    {.name = "no-prepare",
     OPTION_FIELD(struct database_settings, no_prepare),
     .help = "do not use named prepared statements; this is slower, so use it only with a pooler "
             "that does not support them"},
    {0},
};

static const struct option_spec replica_specs[] = {
    {.name = "replica",
     OPTION_FIELD(struct database_settings, replicas),
     .value_name = "REPLICA",
     .secret = true,
     .help = "send the read-only transactions to this replica, given like --db, and measure its "
             "replication lag; repeat it for several"},
    {0},
};

const struct option_group database_options = {"Database", specs};
const struct option_group replica_options = {"Database", replica_specs};

// Returns whether libpq reads this environment variable. Only those are sent to the agents, because
// other programs' variables also begin with PG and may hold secrets, as pgBackRest's do. The
// agents' libpq may be newer than the controller's, so this list is that of PostgreSQL 18.
static bool is_read_by_libpq(const char *assignment)
{
    static const char *const names[] = {"PGAPPNAME",
                                        "PGCHANNELBINDING",
                                        "PGCLIENTENCODING",
                                        "PGCONNECT_TIMEOUT",
                                        "PGDATABASE",
                                        "PGDATESTYLE",
                                        "PGGEQO",
                                        "PGGSSDELEGATION",
                                        "PGGSSENCMODE",
                                        "PGGSSLIB",
                                        "PGHOST",
                                        "PGHOSTADDR",
                                        "PGKRBSRVNAME",
                                        "PGLOADBALANCEHOSTS",
                                        "PGLOCALEDIR",
                                        "PGMAXPROTOCOLVERSION",
                                        "PGMINPROTOCOLVERSION",
                                        "PGOPTIONS",
                                        "PGPASSFILE",
                                        "PGPASSWORD",
                                        "PGPORT",
                                        "PGREQUIREAUTH",
                                        "PGREQUIREPEER",
                                        "PGREQUIRESSL",
                                        "PGSERVICE",
                                        "PGSERVICEFILE",
                                        "PGSSLCERT",
                                        "PGSSLCERTMODE",
                                        "PGSSLCOMPRESSION",
                                        "PGSSLCRL",
                                        "PGSSLCRLDIR",
                                        "PGSSLKEY",
                                        "PGSSLMAXPROTOCOLVERSION",
                                        "PGSSLMINPROTOCOLVERSION",
                                        "PGSSLMODE",
                                        "PGSSLNEGOTIATION",
                                        "PGSSLROOTCERT",
                                        "PGSSLSNI",
                                        "PGSYSCONFDIR",
                                        "PGTARGETSESSIONATTRS",
                                        "PGTZ",
                                        "PGUSER"};
    size_t length = strcspn(assignment, "=");
    for (size_t i = 0; assignment[length] && i < ARRAY_LENGTH(names); i++)
        if (strlen(names[i]) == length && strncmp(assignment, names[i], length) == 0)
            return true;
    return false;
}

static char *typed_password; // stored as "PGPASSWORD=..."; NULL until the user has typed one

bool database_ask_for_password(const struct database_settings *settings, const struct error *error)
{
    if (!settings->may_ask_for_password || typed_password || !isatty(STDIN_FILENO) ||
        !strstr(error->message, NO_PASSWORD_WORDS))
        return false;
    const char *typed = getpass("Password: ");
    typed_password = text_format("PGPASSWORD=%s", typed ? typed : "");
    return true;
}

static void add_environment(Pb__Database *database, struct arena *arena)
{
    size_t count = 0;
    while (environ[count])
        count++;
    database->environment = arena_new(arena, count + 1, sizeof(Pb__Setting *));
    // The typed password goes first, because an agent uses the first variable with a given name.
    for (size_t i = 0; i <= count; i++) {
        const char *assignment = i == 0 ? typed_password : environ[i - 1];
        if (!assignment || !is_read_by_libpq(assignment))
            continue;
        Pb__Setting *variable = message_new(arena, &pb__setting__descriptor);
        variable->value = arena_text(arena, assignment);
        variable->name = strsep(&variable->value, "=");
        database->environment[database->n_environment++] = variable;
    }
}

// Returns the application_name of our sessions. It stays the same for a whole command, because its
// runs reuse each other's connections.
static char *session_name(struct arena *arena)
{
    static uint32_t mark;
    while (mark == 0)
        mark = (uint32_t)random_unpredictable();
    return arena_format(arena, "orderstorm-%08x", mark);
}

Pb__Database *database_message(const struct database_settings *settings, struct arena *arena,
                               struct error *error)
{
    size_t count = settings->endpoints.count;
    if (count > MAX_ENDPOINTS) {
        error_set(error, "--db is given %zu times; give at most %d", count, MAX_ENDPOINTS);
        return NULL;
    }
    size_t room = MAX_ENDPOINTS - (count > 0 ? count : 1);
    if (settings->replicas.count > room) {
        error_set(error, "--replica is given %zu times; give at most %zu, which makes %d with --db",
                  settings->replicas.count, room, MAX_ENDPOINTS);
        return NULL;
    }
    if (settings->schema && strlen(settings->schema) > MAX_NAME_BYTES) {
        error_set(error, "--schema: the name is too long for PostgreSQL; give at most %d bytes",
                  MAX_NAME_BYTES);
        return NULL;
    }
    Pb__Database *database = message_new(arena, &pb__database__descriptor);
    database->must_write = settings->must_write;
    database->n_endpoints = count > 0 ? count : 1;
    database->endpoints = arena_new(arena, database->n_endpoints, sizeof(char *));
    for (size_t i = 0; i < database->n_endpoints; i++)
        database->endpoints[i] = arena_text(arena, count > 0 ? settings->endpoints.items[i] : "");
    database->n_replicas = settings->replicas.count;
    database->replicas = arena_new(arena, database->n_replicas, sizeof(char *));
    for (size_t i = 0; i < database->n_replicas; i++)
        database->replicas[i] = arena_text(arena, settings->replicas.items[i]);
    database->schema = arena_text(arena, settings->schema ? settings->schema : "");
    database->no_prepare = settings->no_prepare;
    database->n_session_settings = settings->session_setting_count;
    database->session_settings = settings->session_settings;
    database->database_name =
        arena_text(arena, settings->database_name ? settings->database_name : "");
    database->session_name = session_name(arena);
    add_environment(database, arena);
    return database;
}

enum exit_status database_fleet_open(struct database_fleet *work,
                                     const struct database_fleet_settings *settings,
                                     struct error *error)
{
    *work = (struct database_fleet){0};
    work->database = database_message(&settings->database, &work->arena, error);
    if (!work->database || !fleet_settings_check(&settings->fleet, error))
        return STATUS_USAGE;
    work->fleet =
        fleet_start_with_password(&settings->fleet, settings->database.password_command, error);
    struct paths paths = {0};
    bool is_ready = work->fleet && paths_survey(&paths, work->fleet, work->database,
                                                !settings->database.must_write, error);
    paths_fini(&paths);
    return is_ready ? STATUS_DONE : STATUS_FAILED;
}

void database_fleet_close(struct database_fleet *work)
{
    fleet_stop(work->fleet);
    arena_clear(&work->arena);
}
