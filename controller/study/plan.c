#include "controller/study/plan.h"

#include "common/base/parse.h"
#include "common/base/text_file.h"
#include "common/script/passwords.h"
#include "controller/compare/figure_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum {
    MAX_VARIANTS = 26,
    MAX_VARIANT_NAME_BYTES = 100,
    MAX_ROUNDS = 1000,
    FEWEST_DEFAULT_ROUNDS = 3,
    MOST_DEFAULT_ROUNDS = 6,
};

static const struct option_spec variant_specs[] = {
    {.name = "description",
     OPTION_FIELD(struct study_settings, description),
     .value_name = "TEXT",
     .scope = SCOPE_VARIANT,
     .is_incidental = true,
     .help = "a description of the study or the variant, shown in the result"},
    {.name = "prepare-sql",
     OPTION_FIELD(struct study_settings, prepare_sql),
     .value_name = "SQL",
     .is_code = true,
     .adds_up = true,
     .scope = SCOPE_VARIANT,
     .help = "with --fresh-copy, run this SQL in the copy before each run, such as a CREATE INDEX"},
    {.name = "before",
     OPTION_FIELD(struct study_settings, before),
     .value_name = "COMMAND",
     .secret = true,
     .is_code = true,
     .scope = SCOPE_VARIANT,
     .help = "run this shell command on this machine before each run, for example to restart the "
             "server"},
    {.name = "before-timeout",
     OPTION_FIELD(struct study_settings, before_timeout_ns),
     .fallback = "10m",
     .min = 0.1,
     .max = MAX_PHASE_S,
     .is_incidental = true,
     .scope = SCOPE_VARIANT,
     .help = "how long to wait for the --before command, and then again for the server to accept "
             "connections"},
    {0},
};

static const struct option_spec rule_specs[] = {
    {.name = "require",
     OPTION_FIELD(struct study_settings, run.rules),
     .value_name = "RULE",
     .help = "exit with 3 unless every run meets a rule such as 'all.p99<20ms' or 'tps>=500'"},
    {0},
};

static const struct option_spec whole_specs[] = {
    {.name = "repeat",
     OPTION_FIELD(struct study_settings, repeat),
     .min = 1,
     .max = MAX_ROUNDS,
     .scope = SCOPE_COMMAND,
     .is_incidental = true,
     .help = "the number of rounds; every variant runs once in each round. Raise it to add rounds "
             "to a finished study (default: 4 for two variants, as many as there are variants for "
             "3 to 6, and 3 for more)"},
    {.name = "decide",
     OPTION_FIELD(struct study_settings, decide),
     .value_name = "FIGURE",
     .scope = SCOPE_COMMAND,
     .is_incidental = true,
     .help = DECIDE_HELP},
    {.name = "fresh-copy",
     OPTION_FIELD(struct study_settings, fresh_copy),
     .scope = SCOPE_COMMAND,
     .help = "give each run its own copy of the database, and never write to the original"},
    {.name = "out",
     OPTION_FIELD(struct study_settings, out),
     .value_name = "DIR",
     .scope = SCOPE_COMMAND,
     .is_incidental = true,
     .help = "the study's folder; if it already holds this study, the study resumes (default: "
             "results/study-NAME for the file NAME.ini)"},
    {.name = "dry-run",
     OPTION_FIELD(struct study_settings, dry_run),
     .scope = SCOPE_COMMAND,
     .is_incidental = true,
     .help = "check every variant and print the expected time, but run nothing"},
    {.name = "format",
     OPTION_FIELD(struct study_settings, format),
     .value_name = "FORMAT",
     .fallback = "text",
     .choices = (const char *const[]){"text", "markdown", "json", "junit", NULL},
     .scope = SCOPE_COMMAND,
     .is_incidental = true,
     .help = "how to print the result"},
    {0},
};

static const struct option_group variant_options = {"Study", variant_specs};
static const struct option_group rule_options = {"Study", rule_specs};
static const struct option_group whole_options = {"Study", whole_specs};

const struct option_binding study_bindings[] = {
    {&whole_options, 0},
    {&variant_options, 0},
    {&rule_options, 0},
    {&session_options, offsetof(struct study_settings, run)},
    RUN_OPTION_BINDINGS(offsetof(struct study_settings, run)),
    {0},
};

// Says why the name cannot be a folder's name, or returns NULL if it can.
static const char *fault_of_name(const char *name, struct arena *arena)
{
    if (!name[0])
        return "a variant has no name";
    if (strlen(name) > MAX_VARIANT_NAME_BYTES)
        return arena_format(arena, "a variant's name has more than %d bytes",
                            MAX_VARIANT_NAME_BYTES);
    if (strcmp(name, arena_printable(arena, name)) != 0)
        return "a variant's name has a control character or is not UTF-8";
    if (name[0] == '.' || strchr(name, '/') || strncasecmp(name, "study.", strlen("study.")) == 0)
        return arena_format(arena,
                            "\"%s\" cannot name a variant's folder, which has no / and begins with "
                            "neither \".\" nor \"study.\"",
                            name);
    return NULL;
}

static bool check_names(const struct option_list *names, struct arena *arena, struct error *error)
{
    if (names->count < 2 || names->count > MAX_VARIANTS)
        return error_set(error,
                         "it has %zu [variant NAME] section%s; write from 2 to %d, the first of "
                         "which is the baseline and may be empty",
                         names->count, text_plural(names->count), MAX_VARIANTS);
    for (size_t i = 0; i < names->count; i++) {
        const char *fault = fault_of_name(names->items[i], arena);
        if (fault)
            return error_set(error, "%s; give it a plain one, as in [variant baseline]", fault);
        for (size_t j = 0; j < i; j++) {
            if (strcasecmp(names->items[i], names->items[j]) == 0)
                return error_set(error, "two variants are named \"%s\"; rename one",
                                 names->items[i]);
        }
    }
    return true;
}

static const char *shown_text(const char *text, struct arena *arena)
{
    return text ? text_hide_passwords(arena_text(arena, text)) : NULL;
}

// For each scope of an option, why all variants must have the same value; NULL if they may differ.
static const char *const reasons_to_share[] = {
    [SCOPE_ROUND] = "the variants of a round share its seed",
    [SCOPE_FLEET] = "one fleet makes all the runs of a study",
    [SCOPE_COMMAND] = "it applies to the whole study",
};

// Describes a line in which a variant overrides an option of a group or an event. The values of
// `db` and `shell` may hold secrets, so they are not shown.
static const char *describe_override(const struct section_line *line, struct arena *arena)
{
    bool is_secret = words_match(line->key, "db") || words_match(line->key, "shell");
    char *value = text_file_value(line->raw ? line->raw : "");
    char *text = arena_format(arena, "%s.%s%s%s", line->section, line->key, line->raw ? " = " : "",
                              is_secret ? "(not shown)" : sql_without_passwords(value, arena));
    free(value);
    return text_hide_passwords(text);
}

static bool list_changes(const struct invocation *invocation, struct study_variant *outline,
                         struct arena *arena, struct error *error)
{
    struct option_list *changes = &outline->changes;
    changes->items = arena_new(arena, invocation->value_count + invocation->section_line_count + 1,
                               sizeof(char *));
    for (struct given_option given = {0}; options_next_given(invocation, &given);) {
        if (!given.is_from_variant)
            continue;
        const char *reason = reasons_to_share[given.spec->scope];
        if (reason)
            return error_set(
                error,
                "%s cannot differ between variants, since %s; move it to the top of the file",
                given.place, reason);
        outline->has_own_steps |= given.spec->is_code;
        if (strcmp(given.name, "description") == 0)
            outline->description = shown_text(given.value, arena);
        else
            changes->items[changes->count++] = text_hide_passwords(
                arena_format(arena, "%s = %s", given.name,
                             given.spec->secret    ? "(not shown)"
                             : given.spec->is_code ? sql_without_passwords(given.value, arena)
                                                   : given.value));
    }
    for (size_t i = 0; i < invocation->section_line_count; i++)
        if (invocation->section_lines[i].variant == invocation->variant)
            changes->items[changes->count++] =
                describe_override(&invocation->section_lines[i], arena);
    return true;
}

static bool check_variant(struct planned_variant *variant, struct error *error)
{
    struct run_settings *run = &variant->settings.run;
    if (!run_settings_check(run, &variant->invocation, error) ||
        !require_check(&run->rules, run_settings_require_scope(run), error))
        return false;
    if (!run->label)
        run->label = variant->name;
    if (variant->settings.prepare_sql.count > 0 && !variant->settings.fresh_copy)
        return error_set(error, "prepare-sql would change the database for every later run; add "
                                "--fresh-copy, so that it runs in a copy");
    const struct option_list *steps = &variant->settings.prepare_sql;
    const char *last = steps->count > 0 ? steps->items[steps->count - 1] : "";
    if (strncasecmp(last, "SET ", strlen("SET ")) == 0 && strcspn(last, ";") + 1 >= strlen(last))
        return error_set(error,
                         "prepare-sql ends with a SET, which lasts only for its own session; "
                         "for the run's sessions, write set = NAME=VALUE");
    struct require_scope scope = run_settings_require_scope(run);
    struct figure deciding;
    if (variant->settings.decide &&
        !figure_to_decide(
            variant->settings.decide,
            (struct figure_scope){scope.catalog, NULL, run->events.messages, run->events.count},
            scope.workload->throughput, &deciding, error))
        return false;
    return !variant->settings.fresh_copy || run->simulated_ns == 0 ||
           error_set(error,
                     "--simulate has no database to copy; leave out --fresh-copy or --simulate");
}

// An event that changes the database would affect every later run, of any variant. Refuse that,
// unless a fresh copy or a "before" command resets the database.
static bool check_clean_starts(const struct study_plan *plan, struct error *error)
{
    bool all_have_before = true;
    for (size_t i = 0; i < plan->outline.variant_count; i++)
        all_have_before &= plan->variants[i].settings.before != NULL;
    for (size_t i = 0; !all_have_before && i < plan->outline.variant_count; i++)
        if (!event_settings_check_repeatable(
                &plan->variants[i].settings.run.events, plan->common->fresh_copy,
                plan->common->fresh_copy
                    ? "add a `before` command that undoes it, since its own db is not copied"
                    : "add --fresh-copy, or a `before` command that undoes it",
                error))
            return false;
    return true;
}

// Prefers a multiple of the number of variants, so that each variant runs in each position equally
// often.
static size_t default_rounds(size_t variant_count)
{
    size_t balanced = roundup((size_t)FEWEST_DEFAULT_ROUNDS, variant_count);
    return balanced <= MOST_DEFAULT_ROUNDS ? balanced : FEWEST_DEFAULT_ROUNDS;
}

// Returns the file's name without its folder and its extension, so "a/b.ini" gives "b".
static const char *stem_of(const char *path, struct arena *arena)
{
    const char *slash = strrchr(path, '/');
    char *stem = arena_text(arena, slash ? slash + 1 : path);
    char *dot = strrchr(stem, '.');
    if (dot && dot > stem)
        *dot = '\0';
    return stem;
}

bool study_plan_init(struct study_plan *plan, const struct invocation *invocation,
                     struct error *error)
{
    const struct study_settings *common = invocation->settings;
    const char *path = invocation->operands.items[0];
    *plan = (struct study_plan){.common = common};
    struct arena *arena = &plan->arena;
    if (!check_names(&invocation->variants, arena, error))
        return error_wrap(error, "%s", path);
    if (common->dry_run && common->format == STUDY_JUNIT)
        return error_set(error, "--dry-run makes no test cases; leave it out, or --format junit");
    if ((double)common->run.seed > MAX_SEED - MAX_ROUNDS)
        return error_set(error, "--seed: %" PRIu64 " is too large; give at most %.0f",
                         common->run.seed, MAX_SEED - MAX_ROUNDS);

    size_t count = invocation->variants.count;
    struct study_variant *outlines = arena_new(arena, count, sizeof *outlines);
    const char *stem = stem_of(path, arena);
    plan->variants = arena_new(arena, count, sizeof *plan->variants);
    plan->outline = (struct study_outline){
        .folder = common->out ? common->out : arena_format(arena, "results/study-%s", stem),
        .title = common->run.label ? shown_text(common->run.label, arena) : stem,
        .variant_count = count,
        .variants = outlines,
        .description = shown_text(common->description, arena),
        .prepare_sql = common->prepare_sql,
        .decide = common->decide,
        .rounds = common->repeat > 0 ? common->repeat : default_rounds(count),
        .has_fresh_copies = common->fresh_copy,
    };
    for (size_t i = 0; i < count; i++) {
        struct planned_variant *variant = &plan->variants[i];
        variant->name = outlines[i].name = invocation->variants.items[i];
        if (!options_of_variant(&variant->invocation, invocation, i, &variant->settings, error) ||
            !list_changes(&variant->invocation, &outlines[i], arena, error))
            return false;
        if (!check_variant(variant, error))
            return error_wrap(error, "%s: [variant %s]", path, variant->name);
        outlines[i].has_before = variant->settings.before != NULL;
    }
    return check_clean_starts(plan, error) || error_wrap(error, "%s", path);
}

void study_plan_fini(struct study_plan *plan)
{
    for (size_t i = 0; i < plan->outline.variant_count; i++) {
        run_settings_fini(&plan->variants[i].settings.run);
        invocation_fini(&plan->variants[i].invocation);
    }
    arena_clear(&plan->arena);
}

void planned_variant_use_seed(struct planned_variant *variant, uint64_t seed)
{
    struct run_settings *run = &variant->settings.run;
    run->seed = seed;
    run->seed_given = true;
    struct text command = {0};
    // Groups and events cannot be given as flags, so refer to the settings.ini in the result
    // folder.
    bool has_sections = variant->invocation.section_count > 0;
    text_add(&command, has_sections ? "orderstorm run --config settings.ini" : "orderstorm run");
    for (struct given_option given = {0}; options_next_given(&variant->invocation, &given);) {
        if ((has_sections && (given.is_from_section || !given.spec->secret)) ||
            given.spec->scope >= SCOPE_VARIANT || given.spec->scope == SCOPE_ROUND ||
            !run_settings_have_option(run, given.name))
            continue;
        text_add(&command, " --%s", given.name);
        if (given.spec->secret) {
            text_add(&command, " \"$%s\"", given.spec->value_name);
        } else {
            text_add(&command,
                     given.spec->kind == OPTION_FLAG || given.value[0] == '-' ? "=" : " ");
            text_add_shell_word(&command, given.value);
        }
    }
    text_add(&command, " --seed %" PRIu64, seed);
    free(variant->invocation.command);
    variant->invocation.command = command.bytes;
}
