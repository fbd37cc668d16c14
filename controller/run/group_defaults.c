#include "controller/run/group_defaults.h"

#include "common/base/log.h"
#include "controller/run/group_settings.h"
#include "controller/run/registry.h"

#include <stdlib.h>
#include <string.h>

enum effect {
    EFFECT_APPLIES,
    EFFECT_OVERRIDDEN,
    EFFECT_OTHER_WORKLOAD, // such as --warehouses in a group that runs scripts
};

// Whether the option was given on the command line. Its `place` is then the flag as typed, whereas
// that of a line in a settings file is "FILE:LINE: NAME".
static bool is_flag(struct given_option given)
{
    return given.place[0] == '-' && !strchr(given.place, ':');
}

// Whether two items of a list such as --set assign to the same NAME.
static bool have_same_name(const char *a, const char *b)
{
    size_t length = strcspn(a, "= \t");
    return length == strcspn(b, "= \t") && strncmp(a, b, length) == 0;
}

static bool are_rivals(const struct option_spec *a, const struct option_spec *b)
{
    return a == b || (a->rivalry && b->rivalry && strcmp(a->rivalry, b->rivalry) == 0);
}

static enum effect effect_on(const struct group_settings *group, struct given_option given)
{
    if (!run_settings_have_option(&group->run, given.name))
        return EFFECT_OTHER_WORKLOAD;
    enum effect effect = EFFECT_APPLIES;
    for (struct given_option own = {0}; options_next_given(&group->invocation, &own);) {
        if (!own.is_from_section || !are_rivals(own.spec, given.spec) ||
            (own.spec->adds_up && !have_same_name(own.value, given.value)))
            continue;
        // A group's own line needs no warning if it has the same value as the flag, or if it comes
        // from a study's variant: that is the very change that the study measures.
        if (own.is_from_variant || (own.spec == given.spec && strcmp(own.value, given.value) == 0))
            return EFFECT_APPLIES;
        effect = EFFECT_OVERRIDDEN;
    }
    return effect;
}

// Whether the option may have an effect even if no group of this run follows it. An SQL event may
// use the run's --db. And in a study, the flag may be meant for a group that only this variant
// leaves out.
static bool has_other_use(const struct run_settings *run, const struct invocation *invocation,
                          struct given_option given)
{
    for (size_t i = 0; strcmp(given.name, "db") == 0 && i < run->events.count; i++)
        if (run->events.planned[i].sql && !run->events.planned[i].db)
            return true;
    size_t sections = 0;
    for (size_t i = 0; i < invocation->section_count; i++)
        sections += invocation->sections[i].kind == SECTION_GROUP;
    return invocation->variant > 0 && is_flag(given) && sections > run->group_count;
}

static bool check_default(const struct run_settings *run, const struct invocation *invocation,
                          struct given_option given, struct error *error)
{
    bool is_used = has_other_use(run, invocation, given);
    struct text names = {0};
    size_t overriding = 0;
    const char *example = NULL;
    for (size_t i = 0; i < run->group_count; i++) {
        enum effect effect = effect_on(&run->groups[i], given);
        is_used |= effect == EFFECT_APPLIES;
        if (effect == EFFECT_OVERRIDDEN) {
            example = run->groups[i].name;
            text_add(&names, "%s%s", overriding++ ? ", " : "", example);
        }
    }
    // All variants of a study have the same flags, so warn about a flag only for the first variant.
    if (is_used && overriding > 0 && (invocation->variant <= 1 || !is_flag(given)))
        log_warning("%s does not apply to the group%s %s, which keep%s own setting from %s",
                    given.place, overriding > 1 ? "s" : "", names.bytes,
                    overriding > 1 ? " their" : "s its", invocation->file_path);
    free(names.bytes);
    if (is_used)
        return true;
    if (overriding == 0)
        return error_set(error, "%s would have no effect on any group: it %s", given.place,
                         registry_owner_of(given.name)->foreign_option_advice);
    if (!is_flag(given))
        return error_set(error,
                         "%s would have no effect, because every group has its own setting; name "
                         "the group to change, as in %s.%s",
                         given.place, example, given.name);
    return error_set(
        error,
        "%s would have no effect, because every group in %s has its own setting; "
        "leave the flag out, or delete that line from the groups that should follow it",
        given.place, invocation->file_path);
}

bool group_defaults_check(const struct run_settings *run, const struct invocation *invocation,
                          struct error *error)
{
    const struct option_spec *previous = NULL;
    for (struct given_option given = {0}; options_next_given(invocation, &given);) {
        // A group replaces a list such as --db as a whole, so only the list's first item needs
        // checking.
        bool is_checked = !given.spec->adds_up && given.spec == previous;
        if (is_checked || !(is_flag(given) || given.is_from_variant) || !group_may_have(given.name))
            continue;
        previous = given.spec;
        if (!check_default(run, invocation, given, error))
            return false;
    }
    return true;
}
