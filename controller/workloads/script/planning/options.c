#include "controller/workloads/script/planning/options.h"

#include "common/base/bounds.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/parse.h"
#include "common/base/text_file.h"
#include "common/measure/catalog.h"
#include "common/measure/latency_parts.h"
#include "common/script/passwords.h"

#include <regex.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_STEM_BYTES = 100,
    MAX_WARNING_BYTES = 1024,
    MAX_COMMAND_TEXT_BYTES = 200,
};

// No option has a `fallback`, because it would then be listed among the settings of a TPC-C run.
static const struct option_spec specs[] = {
    {.name = "script",
     OPTION_FIELD(struct script_settings, files),
     .value_name = "FILE[@W]",
     .rivalry = "scripts",
     .is_beside_file = true,
     .help = "run this pgbench script instead of TPC-C; repeat it for a mix, in which W is the "
             "script's weight (default: 1); - reads standard input"},
    {.name = "builtin",
     OPTION_FIELD(struct script_settings, builtins),
     .value_name = "NAME[@W]",
     .rivalry = "scripts",
     .help = "like --script, with one of pgbench's built-in scripts: tpcb-like, simple-update or "
             "select-only; `orderstorm pgbench -i` creates their tables"},
    {.name = "define",
     OPTION_FIELD(struct script_settings, defines),
     .value_name = "NAME=VALUE",
     .adds_up = true,
     .help = "set this script variable in every client; repeat it for several"},
    {.name = "scale",
     OPTION_FIELD(struct script_settings, scale),
     .min = 1,
     .max = INT32_MAX,
     .help = "the value of :scale (default: 1); built-in scripts always use the number of rows in "
             "pgbench_branches"},
    {.name = "protocol",
     OPTION_FIELD(struct script_settings, protocol),
     .value_name = "MODE",
     .choices = script_protocol_names,
     .help = "the query protocol for the scripts' SQL commands (default: simple)"},
    {.name = "max-tries",
     OPTION_FIELD(struct script_settings, max_tries),
     .max = INT32_MAX,
     .help = "maximum attempts for a transaction that meets a serialization failure or a deadlock; "
             "0 is no "
             "limit (default: 1)"},
    {.name = "allow-conflicts",
     OPTION_FIELD(struct script_settings, allow_conflicts),
     .help = "keep the run sound however many transactions fail with a serialization failure or a "
             "deadlock, as pgbench does"},
    {.name = "reconnect",
     OPTION_FIELD(struct script_settings, reconnect),
     .help = "open a new connection for each transaction"},
    {.name = "transactions",
     OPTION_FIELD(struct script_settings, transactions),
     .min = 1,
     .max = INT32_MAX,
     .help = "end when each client has run N transactions; there is no warm-up, and --duration is "
             "only an upper limit"},
    {.name = "vacuum",
     OPTION_FIELD(struct script_settings, vacuum),
     .help = "vacuum pgbench_branches and pgbench_tellers before the run, if they exist"},
    {.name = "report-per-command",
     OPTION_FIELD(struct script_settings, report_per_command),
     .is_incidental = true,
     .help = "show each SQL command's latencies in the summary"},
    {0},
};

const struct option_group script_options = {"Scripts", specs};

bool script_settings_name_scripts(const struct script_settings *settings)
{
    return settings->files.count + settings->builtins.count > 0;
}

static bool is_taken(const Pb__Catalog *catalog, const char *key)
{
    for (size_t type = 0; type < catalog->n_types; type++) {
        if (words_match(key, catalog->types[type]->key))
            return true;
    }
    // intervals.csv names its latency columns after each transaction type, and also after the names
    // below, so a script must not take one of those.
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++) {
        char name[64];
        snprintf(name, sizeof name, ALL_TYPES_KEY "_%s", latency_parts[part].key);
        if (latency_parts[part].histogram_offset && words_match(key, name))
            return true;
    }
    return words_match(key, ALL_TYPES_KEY) || words_match(key, "loop_lag") ||
           words_match(key, "connection_wait");
}

// A script's key in results and --require is its file name without the extension. A number is added
// if that key is taken.
static char *choose_key(struct script_settings *settings, const char *path)
{
    const char *slash = strrchr(path, '/');
    char *name = arena_text(&settings->arena, slash ? slash + 1 : path);
    char *dot = strrchr(name, '.');
    if (dot && dot > name)
        *dot = '\0';
    char stem[MAX_STEM_BYTES + 1];
    text_copy(stem, sizeof stem, text_make_printable(name, false));
    char *key = arena_text(&settings->arena, stem);
    for (int number = 2; is_taken(settings->catalog, key); number++)
        key = arena_format(&settings->arena, "%s-%d", stem, number);
    return key;
}

// Splits NAME@WEIGHT: it stores the weight, which is 1 by default, and cuts it off `name`.
static bool take_weight(char *name, uint32_t *weight, struct error *error)
{
    char *at = strrchr(name, '@');
    uint64_t number = 1;
    if (at && (!parse_count(at + 1, &number, error) || number > MAX_SCRIPT_WEIGHT))
        return error_set(error,
                         "%s: what follows the last @ is the weight, a whole number from 0 to %s; "
                         "if it is part of the name, add @1",
                         name, text_count(MAX_SCRIPT_WEIGHT).text);
    if (at == name)
        return error_set(error, "%s is a weight without a script; write NAME%s", name, name);
    if (at)
        *at = '\0';
    *weight = (uint32_t)number;
    return true;
}

// Returns the script's text, which the caller frees. It also completes the origin, if that is "-"
// or the prefix of a built-in's name.
static char *read_text(Pb__Script *script, struct arena *arena, struct error *error)
{
    if (script->is_builtin) {
        const struct script_builtin *builtin = script_find_builtin(script->origin, error);
        if (!builtin)
            return NULL;
        script->origin = arena_text(arena, builtin->name);
        return text_format("%s", builtin->text);
    }
    if (strcmp(script->origin, "-") != 0)
        return text_file_read(script->origin, error);
    script->origin = arena_text(arena, "stdin");
    return text_file_read_stream(stdin, script->origin, error);
}

static bool add_script(struct script_settings *settings, struct given_option given,
                       struct error *error)
{
    struct arena *arena = &settings->arena;
    Pb__Script *script = message_new(arena, &pb__script__descriptor);
    script->origin = arena_text(arena, given.value);
    script->is_builtin = strcmp(given.name, "builtin") == 0;
    size_t index = settings->message->n_scripts;
    if (!take_weight(script->origin, &settings->weights[index], error))
        return false;
    char *text = read_text(script, arena, error);
    if (!text)
        return false;
    script->text = (ProtobufCBinaryData){strlen(text), (uint8_t *)arena_text(arena, text)};
    free(text);
    if (strstr((char *)script->text.data, HIDDEN_PASSWORDS_NOTE))
        return error_set(error,
                         "%s is a copy from a result folder, which has *** in place of each "
                         "password; put the passwords back, and delete the note in its first line",
                         script->origin);
    settings->message->scripts[settings->message->n_scripts++] = script;

    Pb__TransactionType *type = message_new(arena, &pb__transaction_type__descriptor);
    type->key = type->title = choose_key(settings, script->origin);
    type->is_leading = true;
    settings->catalog->types[settings->catalog->n_types++] = type;
    return true;
}

static bool add_scripts(struct script_settings *settings, const struct invocation *invocation,
                        struct error *error)
{
    size_t count = settings->files.count + settings->builtins.count;
    if (count > MAX_TRANSACTION_TYPES)
        return error_set(error, "%zu scripts are given; give at most %d, or join some with \\if",
                         count, MAX_TRANSACTION_TYPES);
    settings->message->scripts = arena_new(&settings->arena, count, sizeof(Pb__Script *));
    settings->catalog->types = arena_new(&settings->arena, count, sizeof(Pb__TransactionType *));
    settings->weights = arena_new(&settings->arena, count, sizeof *settings->weights);
    for (struct given_option given = {0}; options_next_given(invocation, &given);) {
        bool is_script = strcmp(given.name, "script") == 0 || strcmp(given.name, "builtin") == 0;
        if (is_script && !add_script(settings, given, error))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (settings->weights[i] > 0)
            return true;
    }
    return error_set(error, "every script has the weight 0; give at least one a weight");
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const Pb__Setting *)left)->name, ((const Pb__Setting *)right)->name);
}

// Adds one --define NAME=VALUE. `names` is a tsearch() tree of the variables defined so far. If a
// name is defined twice, the last value wins.
static bool add_define(struct script_settings *settings, const char *text, void **names,
                       struct error *error)
{
    Pb__Setting *define = message_new(&settings->arena, &pb__setting__descriptor);
    define->value = arena_text(&settings->arena, text);
    define->name = strsep(&define->value, "=");
    if (!define->value || !define->value[0])
        return error_set(error, "--define: \"%s\" has no value; write NAME=VALUE", define->name);
    if (!script_is_variable_name(define->name))
        return error_set(error,
                         "--define: \"%s\" cannot name a variable; use letters, digits and _, "
                         "with no digit first",
                         define->name);
    Pb__Setting *first = *(Pb__Setting **)memory_check(tsearch(define, names, compare_names));
    first->value = define->value;
    if (first == define)
        settings->message->defines[settings->message->n_defines++] = define;
    return settings->message->n_defines <= MAX_SCRIPT_VARIABLES ||
           error_set(error, "--define: more than %s variables are defined; define fewer",
                     text_count(MAX_SCRIPT_VARIABLES).text);
}

static void leave_in_arena(void *define)
{
    (void)define;
}

static bool add_defines(struct script_settings *settings, struct error *error)
{
    size_t count = settings->defines.count;
    settings->message->defines = arena_new(&settings->arena, count, sizeof(Pb__Setting *));
    void *names = NULL;
    bool is_well = true;
    for (size_t i = 0; is_well && i < count; i++)
        is_well = add_define(settings, settings->defines.items[i], &names, error);
    tdestroy(names, leave_in_arena);
    return is_well;
}

static void describe_type(Pb__TransactionType *type, const struct script *script,
                          struct arena *arena)
{
    type->n_commands = script->command_count;
    type->commands = arena_new(arena, type->n_commands, sizeof(char *));
    for (size_t i = 0; i < type->n_commands; i++) {
        char start[MAX_COMMAND_TEXT_BYTES + 1];
        char *text = script_hide_passwords(script->commands[i].text);
        text_copy(start, sizeof start, text);
        type->commands[i] = arena_format(arena, "%s%s", start, text[strlen(start)] ? "..." : "");
        free(text);
    }
}

// Records which scripts write to the database. A script whose text leaves that open counts as
// read-only if the user marked it so.
static void note_effects(struct script_settings *settings, const struct script_set *set)
{
    Pb__TransactionType **types = settings->catalog->types;
    for (size_t i = 0; i < set->script_count; i++) {
        enum script_effect effect = set->scripts[i].effect;
        if (effect == SCRIPT_MAY_WRITE && script_settings_mark_read_only(settings, i))
            effect = SCRIPT_READS;
        types[i]->writes = effect != SCRIPT_READS;
        if (settings->weights[i] > 0)
            settings->effect = MAX(settings->effect, effect);
    }
    for (size_t i = 0; i < set->script_count; i++)
        types[i]->may_only_read =
            settings->effect == SCRIPT_WRITES && set->scripts[i].effect != SCRIPT_WRITES;
}

bool script_settings_load(struct script_settings *settings, const struct invocation *invocation,
                          struct error *error)
{
    struct arena *arena = &settings->arena;
    Pb__ScriptSettings *message = message_new(arena, &pb__script_settings__descriptor);
    message->scale = settings->scale ? (int64_t)settings->scale : 1;
    message->protocol = (Pb__QueryProtocol)settings->protocol;
    message->max_tries =
        option_was_given(invocation, "max-tries") ? (uint32_t)settings->max_tries : 1;
    message->reconnect = settings->reconnect;
    message->times_statements = settings->times_statements;
    message->error_policy = settings->error_policy;
    message->logs_errors = settings->logs_errors;
    message->logged_share = settings->logged_share;
    settings->message = message;
    settings->catalog = message_new(arena, &pb__catalog__descriptor);
    settings->catalog->workload = SCRIPT_WORKLOAD;
    settings->catalog->unit = SCRIPT_UNIT;
    if (!add_defines(settings, error) || !add_scripts(settings, invocation, error) ||
        !data_sets_name(&settings->data, message, arena, error))
        return false;

    struct script_set *set = script_set_parse(message, error);
    if (!set)
        return false;
    for (size_t i = 0; i < set->script_count; i++)
        describe_type(settings->catalog->types[i], &set->scripts[i], arena);
    note_effects(settings, set);
    // Keep only the data sets that these scripts \pick from. A settings file may give every group
    // all the data sets.
    message->n_data = 0;
    for (uint32_t i = 0; i < set->data_count; i++) {
        if (!set->data[i].is_picked)
            continue;
        settings->is_picked_once[message->n_data] = set->data[i].is_picked_once;
        message->data[message->n_data++] = message->data[i];
    }
    script_set_free(set);
    settings->warnings = arena_new(arena, SCRIPT_MOST_WARNINGS + 1, sizeof(char *));
    settings->warning_room = arena_new(arena, SCRIPT_MOST_WARNINGS, MAX_WARNING_BYTES);
    return data_sets_read_files(message, error) &&
           (data_sets_await_query(message) || script_settings_review(settings, error));
}

bool script_settings_review(const struct script_settings *settings, struct error *error)
{
    struct script_set *set = script_set_parse(settings->message, error);
    if (!set)
        return false;
    bool scale_is_known = settings->scale > 0 || settings->builtins.count > 0;
    char **warnings = script_set_warnings(set, scale_is_known, &set->arena);
    for (size_t i = 0; warnings[i]; i++) {
        log_warning("%s", warnings[i]);
        settings->warnings[i] = settings->warning_room + i * MAX_WARNING_BYTES;
        text_copy(settings->warnings[i], MAX_WARNING_BYTES, warnings[i]);
    }
    script_set_free(set);
    return true;
}

bool script_settings_mark_read_only(const struct script_settings *settings, size_t type)
{
    const Pb__Script *script = settings->message->scripts[type];
    if (script->is_builtin)
        return !settings->catalog->types[type]->writes;
    regex_t mark;
    if (regcomp(&mark, "^([[:space:]]*--[^\n]*\n)*[[:space:]]*--[ \t]*read[- _]?only[ \t\r]*\n",
                REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        abort();
    bool is_marked = regexec(&mark, (const char *)script->text.data, 0, NULL, 0) == 0;
    regfree(&mark);
    return is_marked;
}
