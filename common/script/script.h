// pgbench scripts, parsed. A set never changes once made, so any thread may read it.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/script/picker.h"
#include "run.pb-c.h"

// The names that the catalog gives this workload, and the unit by which a run of it is divided.
#define SCRIPT_WORKLOAD "script"
#define SCRIPT_UNIT "client"

enum script_store {
    SCRIPT_STORE_NOTHING,
    SCRIPT_STORE_GSET, // \gset stores the last result, which must have exactly one row
    SCRIPT_STORE_ASET, // \aset stores the last row of every result that has rows
};

// Whether a command writes, judged by its keywords. A script's effect is the greatest among those
// of its commands.
enum script_effect {
    SCRIPT_READS,
    SCRIPT_MAY_WRITE, // not known: CALL, DO, EXECUTE, a function that is not known to be harmless
    SCRIPT_WRITES,    // a read-only transaction would refuse it
};

// An SQL command.
struct script_command {
    uint32_t number;        // its index among its script's SQL commands
    uint32_t number_in_set; // its index among the SQL commands of all scripts
    uint32_t line;
    const char *text;         // for reports: as written, but printable
    const char *sql;          // with $1, $2, ...; NULL in the simple protocol
    uint32_t parameter_count; // 0 in the simple protocol
    enum script_store store;
    enum script_effect effect;
    bool may_commit;         // it may commit a transaction block that is open
    bool copies_with_client; // COPY with STDIN or STDOUT
    // The command selects rows by a condition. If it finds none, the run's figures may be
    // misleading.
    bool seeks_rows;
};

struct script {
    const char *origin;
    const struct script_command *commands;
    uint32_t command_count;
    // With times_statements: the first line of each command and meta-command.
    const char *const *statements;
    uint32_t statement_count;
    enum script_effect effect;
    const struct script_instruction *instructions;
    const struct script_pick *picks_once;
    uint32_t pick_once_count;
};

struct script_data {
    const char *name;
    const uint32_t *slots; // the indexes of the variables that hold its columns
    uint32_t column_count;
    bool is_picked;
    bool is_picked_once;
};

// The scripts of a run, which share their variables.
struct script_set {
    const struct script *scripts;
    uint32_t script_count;
    uint32_t command_count; // of all scripts
    Pb__QueryProtocol protocol;
    bool times_statements;
    struct script_data *data; // in the order of the settings
    uint32_t data_count;
    uint32_t id_lane;
    uint32_t id_lanes;
    struct script_names *names;
    struct arena arena;
};

// Parses all scripts. The set has no pointers into `settings`. An error in a script starts with
// "origin:line:column: ".
struct script_set *script_set_parse(const Pb__ScriptSettings *settings, struct error *error);
// `set` may be NULL.
void script_set_free(struct script_set *set);

enum {
    SCRIPT_MOST_WARNINGS = 20
};

// Returns warnings about mistakes that would silently spoil a result. Each starts with
// "origin:line: ", and the list ends with NULL. `scale_is_known` means that the user gave the
// scale, or that it was read from the database.
char **script_set_warnings(const struct script_set *set, bool scale_is_known, struct arena *arena);

struct script_builtin {
    const char *name;
    const char *pgbench_title;
    const char *description;
    const char *text;
};

// The built-in scripts, in a list that ends with an entry whose name is NULL. The first is the
// default.
extern const struct script_builtin script_builtins[];
// Finds a built-in script by its name, or by any unambiguous prefix of that.
const struct script_builtin *script_find_builtin(const char *prefix, struct error *error);

// The names that --protocol accepts, in the order of Pb__QueryProtocol and ending with NULL.
extern const char *const script_protocol_names[];

bool script_is_variable_name(const char *name);

// Checks the settings against the limits of bounds.h, without parsing the scripts.
bool script_check_settings(const Pb__ScriptSettings *settings, struct error *error);
// Calls catalog_check_workload and script_check_settings, and checks the scripts' weights and the
// number of clients.
bool script_check_workload(const Pb__Workload *workload, struct error *error);
