// \pick sets one variable for each column of a data set. This file refuses a script that reads such
// a variable where its author may have meant another value of the same name.
#include "common/script/parser.h"
#include "common/script/sql_token.h"

#include <stdlib.h>

// What the instructions so far have done to one variable.
struct assignment {
    // The \set, \gset or \pick that gave the variable its value. It is NULL if there is none, or if
    // the value has been copied to another variable and so may be overwritten.
    const struct script_instruction *latest;
    // If `latest` is a \pick that replaced a value from another source, this is the instruction
    // that gave that value. Otherwise it is NULL.
    const struct script_instruction *overwritten;
    bool is_set;
};

struct clash_finder {
    const struct script_set *set;
    const struct script *script;
    struct assignment *variables;      // by slot, for the current script
    const struct script_data **owners; // by slot: a picked data set with that column, or NULL
    struct text conditions; // a stack of the conditional jumps whose branches are still open
    struct error *error;
};

// Returns how many variables the instruction sets, and points `slots` at them.
static uint32_t find_targets(const struct script_set *set, const struct script_instruction *at,
                             const uint32_t **slots)
{
    if (at->operation == OPERATION_PICK) {
        *slots = set->data[at->pick.data].slots;
        return set->data[at->pick.data].column_count;
    }
    *slots = at->operation == OPERATION_COPY ? &at->target_slot : &at->operand;
    return at->operation == OPERATION_SET || at->operation == OPERATION_COPY ||
           at->operation == OPERATION_MAKE_UUID || at->operation == OPERATION_MAKE_TEXT;
}

static void note_assignments(struct clash_finder *finder, const struct script_instruction *at)
{
    const uint32_t *slots;
    for (uint32_t i = 0, count = find_targets(finder->set, at, &slots); i < count; i++) {
        struct assignment *variable = &finder->variables[slots[i]];
        const struct script_instruction *earlier = variable->latest;
        bool overwrites =
            earlier && at->operation == OPERATION_PICK &&
            (earlier->operation != OPERATION_PICK || earlier->pick.data != at->pick.data);
        *variable = (struct assignment){at, overwrites ? earlier : NULL, true};
    }
}

// Notes the variables that a \gset or \aset is sure to set, which are the columns that its command
// names in the outermost list after SELECT or RETURNING.
static void note_stored_columns(struct clash_finder *finder, const struct script_instruction *at)
{
    int depth = 0;
    bool is_in_list = false;
    struct sql_token previous = {0};
    for (struct sql_token token = sql_token_skipping_space(at->sql->text), next;
         token.kind != SQL_END; previous = token, token = next) {
        next = sql_token_skipping_space(token.end);
        depth += sql_token_is_symbol(&token, '(') - sql_token_is_symbol(&token, ')');
        if (depth != 0)
            continue;
        bool ends_list = next.kind == SQL_END || sql_token_is_symbol(&next, ';') ||
                         sql_token_is_among(&next, "from where group order limit union");
        bool is_name = sql_token_is_among(&previous, "select distinct returning as") ||
                       sql_token_is_symbol(&previous, ',') || sql_token_is_symbol(&previous, '.');
        const struct script_name *name =
            is_in_list && is_name && (ends_list || sql_token_is_symbol(&next, ','))
                ? script_names_find_column(finder->set->names, at->sql->prefix, &token)
                : NULL;
        if (name)
            finder->variables[name->slot] = (struct assignment){at, NULL, true};
        is_in_list = !ends_list && (is_in_list || sql_token_is_among(&token, "select returning"));
    }
}

static void forget_assignments(struct clash_finder *finder, const struct script_instruction *from,
                               const struct script_instruction *end)
{
    for (const struct script_instruction *at = from; at < end; at++) {
        bool stores = at->operation == OPERATION_SQL && at->sql->prefix;
        for (uint32_t slot = 0; stores && slot < finder->set->names->count; slot++)
            if (finder->variables[slot].latest == at)
                finder->variables[slot].latest = NULL;
        const uint32_t *slots;
        for (uint32_t i = 0, count = find_targets(finder->set, at, &slots); i < count; i++) {
            struct assignment *variable = &finder->variables[slots[i]];
            if (variable->latest == at && !variable->overwritten)
                variable->latest = NULL;
        }
    }
}

// Keeps track of the open branches of \if. Only one branch runs, so when one ends and another
// follows, this forgets the first one's assignments: the next cannot overwrite them.
static void follow_branches(struct clash_finder *finder, const struct script_instruction *current)
{
    const struct script_instruction *first = finder->script->instructions;
    struct text *stack = &finder->conditions;
    uint32_t place = (uint32_t)(current - first);
    if (current->operation == OPERATION_JUMP_UNLESS)
        text_add_bytes(stack, &place, sizeof place);
    while (stack->length > 0) {
        uint32_t start;
        memcpy(&start, stack->bytes + stack->length - sizeof start, sizeof start);
        if (first[start].operand > place + 1)
            return;
        stack->length -= sizeof start;
        // A branch ends with a jump only if another branch follows it.
        if (current->operation == OPERATION_JUMP) {
            forget_assignments(finder, first + start, current);
            return;
        }
    }
}

static bool check_read(const struct clash_finder *finder, uint32_t slot, uint32_t line)
{
    const struct assignment *variable = &finder->variables[slot];
    const struct script_name *name = finder->set->names->by_slot[slot];
    const struct script_data *data = finder->set->data, *owner = finder->owners[slot];
    const char *rival = NULL, *rival_data = "";
    if (variable->overwritten) {
        bool is_pick = variable->overwritten->operation == OPERATION_PICK;
        owner = &data[variable->latest->pick.data];
        rival = is_pick ? "the column of "
                : variable->overwritten->operation == OPERATION_SQL
                    ? "the value from \\gset or \\aset"
                    : "the value from \\set";
        rival_data = is_pick ? data[variable->overwritten->pick.data].name : "";
    } else if (name->define) {
        rival = "the value from --define";
    } else if (slot < AUTOMATIC_SLOTS && !variable->is_set) {
        rival = "the built-in variable";
    }
    return !owner || !rival ||
           error_set(finder->error,
                     "%s:%u: :%.60s is ambiguous, because \\pick %.60s overwrites %s%.60s with its "
                     "own column of that name; rename the column in the file's header or with AS",
                     finder->script->origin, line, name->text, owner->name, rival, rival_data);
}

static bool check_instruction(struct clash_finder *finder, const struct script_instruction *at)
{
    for (uint32_t i = 0; at->operation == OPERATION_SQL && i < at->sql->reference_count; i++)
        if (!check_read(finder, at->sql->references[i].slot, at->line))
            return false;
    if ((at->operation == OPERATION_LOAD || at->operation == OPERATION_COPY ||
         at->operation == OPERATION_SLEEP_VARIABLE) &&
        !check_read(finder, at->operand, at->line))
        return false;
    // After "\set copy :id", a later \pick may overwrite :id, since its value was saved.
    if (at->operation == OPERATION_COPY)
        finder->variables[at->operand].latest = NULL;
    follow_branches(finder, at);
    note_assignments(finder, at);
    if (at->operation == OPERATION_SQL && at->sql->prefix)
        note_stored_columns(finder, at);
    return true;
}

bool script_check_column_clashes(const struct script_set *set, struct error *error)
{
    if (set->data_count == 0)
        return true;
    size_t count = set->names->count;
    struct clash_finder finder = {
        .set = set,
        .variables = memory_new(count, sizeof *finder.variables),
        .owners = memory_new(count, sizeof(struct script_data *)),
        .error = error,
    };
    for (const struct script_data *data = set->data; data < set->data + set->data_count; data++)
        for (uint32_t column = 0; data->is_picked && column < data->column_count; column++)
            finder.owners[data->slots[column]] = data;
    bool is_clear = true;
    for (uint32_t i = 0; is_clear && i < set->script_count; i++) {
        finder.script = &set->scripts[i];
        finder.conditions.length = 0;
        memset(finder.variables, 0, count * sizeof *finder.variables);
        for (const struct script_instruction *at = finder.script->instructions;
             is_clear && at->operation != OPERATION_END; at++)
            is_clear = check_instruction(&finder, at);
    }
    free(finder.variables);
    free(finder.owners);
    free(finder.conditions.bytes);
    return is_clear;
}
