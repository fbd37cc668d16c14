#include "controller/study/plan.h"

#include "common/base/parse.h"

#include <inttypes.h>
#include <mbedtls/md.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_VARIANTS = 26,
    MAX_VARIANT_NAME_BYTES = 100,
    MAX_ROUNDS = 1000,
};

static const struct option_spec before_specs[] = {
    {.name = "before",
     OPTION_FIELD(struct study_settings, before),
     .value_name = "COMMAND",
     .secret = true,
     .is_command = true,
     .help = "a shell command that runs on this machine before each run, such as a restart"},
    {.name = "before-timeout",
     OPTION_FIELD(struct study_settings, before_timeout_ns),
     .fallback = "10m",
     .min = 0.1,
     .max = MAX_PHASE_S,
     .help = "wait this long for that command, and as long again for the server"},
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
     .fallback = "3",
     .min = 1,
     .max = MAX_ROUNDS,
     .help = "the rounds, in each of which every variant runs once; raise it to add rounds to a "
             "finished study"},
    {.name = "fresh-copy",
     OPTION_FIELD(struct study_settings, fresh_copy),
     .help = "give each run its own copy of the database, and never write to the original"},
    {.name = "out",
     OPTION_FIELD(struct study_settings, out),
     .value_name = "DIR",
     .help = "the study's folder; a study that is there goes on (default: results/study-NAME, for "
             "the file NAME.ini)"},
    {.name = "dry-run",
     OPTION_FIELD(struct study_settings, dry_run),
     .help = "check every variant and print the expected time, but run nothing"},
    {.name = "format",
     OPTION_FIELD(struct study_settings, format),
     .value_name = "FORMAT",
     .fallback = "text",
     .choices = (const char *const[]){"text", "markdown", "json", "junit", NULL},
     .help = "how to print the result"},
    {0},
};

static const struct option_group before_options = {"Study", before_specs};
static const struct option_group rule_options = {"Study", rule_specs};
static const struct option_group whole_options = {"Study", whole_specs};

const struct option_binding study_bindings[] = {
    {&whole_options, 0},
    {&before_options, 0},
    {&rule_options, 0},
    {&session_options, offsetof(struct study_settings, run)},
    RUN_OPTION_BINDINGS(offsetof(struct study_settings, run)),
    {0},
};

// NULL if it can be a folder's name.
static const char *fault_of_name(const char *name, struct arena *arena)
{
    if (!name[0])
        return "a variant has no name";
    if (strlen(name) > MAX_VARIANT_NAME_BYTES)
        return arena_format(arena, "a variant's name has more than %d bytes",
                            MAX_VARIANT_NAME_BYTES);
    if (strcmp(name, text_make_printable(arena_text(arena, name), false)) != 0)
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

// NULL if variants may differ in the option.
static const char *reason_to_share(const char *name)
{
    if (option_group_has(&fleet_options, name) || strcmp(name, "password-command") == 0)
        return "one fleet makes all the runs of a study";
    if (strcmp(name, "seed") == 0)
        return "the variants of a round share its seed";
    return option_group_has(&whole_options, name) ? "it applies to the whole study" : NULL;
}

static bool list_changes(const struct invocation *invocation, struct option_list *changes,
                         struct arena *arena, struct error *error)
{
    changes->items = arena_new(arena, invocation->value_count + 1, sizeof(char *));
    for (struct given_option given = {0}; options_next_given(invocation, &given);) {
        if (!given.is_from_variant)
            continue;
        const char *reason = reason_to_share(given.name);
        if (reason)
            return error_set(
                error,
                "%s cannot differ between variants, since %s; move it to the top of the file",
                given.place, reason);
        changes->items[changes->count++] = arena_format(
            arena, "%s = %s", given.name, given.spec->secret ? "(not shown)" : given.value);
    }
    return true;
}

static void add_to_digest(void *text, const char *name, const char *value)
{
    bool is_incidental =
        option_group_has(&whole_options, name) || option_group_has(&before_options, name) ||
        option_group_has(&view_options, name) || option_group_has(&metrics_options, name) ||
        strcmp(name, "join-timeout") == 0 || strcmp(name, "agent-timeout") == 0;
    // A script counts by its text, since its path depends on where the study was started.
    if (!is_incidental && strcmp(name, "script") != 0)
        text_add(text, "%s=%s\n", name, value);
}

static const char *digest_of(const struct planned_variant *variant, struct arena *arena)
{
    const struct study_settings *settings = &variant->settings;
    struct text text = {0};
    text_add(&text, "%d %d %zu %zu\n", settings->fresh_copy, settings->before != NULL,
             settings->run.database.endpoints.count, settings->run.database.replicas.count);
    options_visit(&variant->invocation, add_to_digest, &text);
    const Pb__ScriptSettings *scripts = settings->run.script.message;
    for (size_t i = 0; scripts && i < scripts->n_scripts; i++) {
        text_add(&text, "\n@%" PRIu32 "\n", settings->run.script.weights[i]);
        text_add_bytes(&text, scripts->scripts[i]->text.data, scripts->scripts[i]->text.len);
    }
    unsigned char digest[32] = {0};
    mbedtls_md(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), (unsigned char *)text.bytes,
               text.length, digest);
    free(text.bytes);
    char *hex = arena_new(arena, 2 * sizeof digest + 1, 1);
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(hex + 2 * i, 3, "%02x", digest[i]);
    return hex;
}

static bool check_variant(struct planned_variant *variant, struct error *error)
{
    struct run_settings *run = &variant->settings.run;
    if (!run_settings_check(run, &variant->invocation, error) ||
        !require_check(&run->rules, run_settings_require_scope(run), error))
        return false;
    if (!run->label)
        run->label = variant->name;
    return !variant->settings.fresh_copy || run->simulated_ns == 0 ||
           error_set(error,
                     "--simulate has no database to copy; leave out --fresh-copy or --simulate");
}

// "a/b.ini" gives "b".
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
        .title = common->run.label ? common->run.label : stem,
        .variant_count = count,
        .variants = outlines,
        .rounds = common->repeat,
        .has_fresh_copies = common->fresh_copy,
    };
    for (size_t i = 0; i < count; i++) {
        struct planned_variant *variant = &plan->variants[i];
        variant->name = outlines[i].name = invocation->variants.items[i];
        if (!options_of_variant(&variant->invocation, invocation, i, &variant->settings, error) ||
            !list_changes(&variant->invocation, &outlines[i].changes, arena, error))
            return false;
        if (!check_variant(variant, error))
            return error_wrap(error, "%s: [variant %s]", path, variant->name);
        outlines[i].has_before = variant->settings.before != NULL;
        variant->digest = digest_of(variant, arena);
    }
    return true;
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
    text_add(&command, "orderstorm run");
    for (struct given_option given = {0}; options_next_given(&variant->invocation, &given);) {
        if (option_group_has(&whole_options, given.name) ||
            option_group_has(&before_options, given.name) || strcmp(given.name, "seed") == 0 ||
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
