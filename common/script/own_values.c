// Parses what pgbench's language lacks: \pick, and the functions that make texts.
#include "common/base/parse.h"
#include "common/script/parser.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool script_add_data_sets(struct script_set *set, const Pb__ScriptSettings *settings,
                          struct error *error)
{
    set->data_count = (uint32_t)settings->n_data;
    set->data = arena_new(&set->arena, settings->n_data + 1, sizeof *set->data);
    for (size_t i = 0; i < settings->n_data; i++) {
        const Pb__DataSet *given = settings->data[i];
        uint32_t *slots = arena_new(&set->arena, given->n_columns + 1, sizeof *slots);
        set->data[i] = (struct script_data){arena_text(&set->arena, given->name), slots,
                                            .column_count = (uint32_t)given->n_columns};
        for (size_t column = 0; column < given->n_columns; column++) {
            const char *text = given->columns[column];
            struct script_name *name =
                script_names_add(set->names, &set->arena, text, strlen(text));
            if (!name)
                return error_set(error, "the data sets have more than %d columns; leave some out",
                                 MAX_SCRIPT_VARIABLES);
            name->is_assigned = name->holds_value = true;
            slots[column] = name->slot;
        }
    }
    return true;
}

static bool refuse_data_name(struct script_parser *parser, struct meta_word name)
{
    struct suggestion suggestion = {.typed = name.text};
    for (uint32_t i = 0; i < parser->set->data_count; i++)
        suggestion_offer(&suggestion, parser->set->data[i].name);
    if (suggestion.best)
        return script_parser_fail(parser, name.start,
                                  "there is no data set \"%.60s\"; did you mean %s?", name.text,
                                  suggestion.best);
    return script_parser_fail(parser, name.start,
                              "there is no data set \"%.60s\"; give one with --data %.60s=FILE or "
                              "--data-query %.60s=SQL",
                              name.text, name.text, name.text);
}

static bool parse_order(struct script_parser *parser, struct script_pick *pick)
{
    static const char *const orders[] = {"random", "zipfian", "sequential", "once"};
    struct meta_word word = script_parser_next_word(parser);
    while (*word.text && pick->order <= PICK_ONCE &&
           strcasecmp(word.text, orders[pick->order]) != 0)
        pick->order++;
    if (pick->order > PICK_ONCE)
        return script_parser_fail(
            parser, word.start,
            "\"%.60s\" is no order of \\pick; use random, zipfian S, sequential or once",
            word.text);
    if (pick->order != PICK_ZIPFIAN)
        return true;
    word = script_parser_next_word(parser);
    return (parse_number(word.text, &pick->skew, &(struct error){0}) && pick->skew >= 1.001 &&
            pick->skew <= 1000) ||
           script_parser_fail(parser, word.start,
                              "zipfian needs a number from 1.001 to 1000, as in zipfian 1.1");
}

bool script_parse_pick(struct script_parser *parser)
{
    struct script_set *set = parser->set;
    struct meta_word name = script_parser_next_word(parser);
    if (!*name.text)
        return script_parser_fail(parser, name.start,
                                  "\\pick needs the name of a data set, as in \\pick people");
    struct script_pick pick = {0};
    while (pick.data < set->data_count && strcmp(set->data[pick.data].name, name.text) != 0)
        pick.data++;
    if (pick.data == set->data_count)
        return refuse_data_name(parser, name);
    if (!parse_order(parser, &pick))
        return false;
    set->data[pick.data].is_picked = true;
    set->data[pick.data].is_picked_once |= pick.order == PICK_ONCE;
    if (pick.order == PICK_ONCE)
        text_add_bytes(&parser->picks_once, &pick, sizeof pick);
    script_parser_emit(parser, OPERATION_PICK, 0)->pick = pick;
    return true;
}

// "\set a :b" is compiled to a copy, so that the value keeps its text. Evaluating it as an
// expression would turn the text into a number.
bool script_parse_assignment(struct script_parser *parser, struct script_name *name)
{
    uint32_t first = script_parser_next(parser);
    if (!script_parse_expression(parser))
        return false;
    name->is_assigned = true;
    struct script_instruction *last =
        script_parser_instruction(parser, script_parser_next(parser) - 1);
    if (last->operation == OPERATION_MAKE_UUID || last->operation == OPERATION_MAKE_TEXT) {
        last->operand = name->slot;
        name->holds_value = true;
    } else if (script_parser_next(parser) == first + 1 && last->operation == OPERATION_LOAD) {
        name->holds_value |= parser->set->names->by_slot[last->operand]->holds_value;
        last->operation = OPERATION_COPY;
        last->target_slot = name->slot;
    } else {
        script_parser_emit(parser, OPERATION_SET, name->slot);
    }
    return true;
}

// Without this check, :Email for the column email would be sent as it stands, or bound as NULL.
bool script_check_column_spellings(const struct script_set *set, struct error *error)
{
    const struct script_names *names = set->names;
    for (uint32_t slot = AUTOMATIC_SLOTS; set->data_count > 0 && slot < names->count; slot++) {
        const struct script_name *name = names->by_slot[slot];
        for (uint32_t other = 0; !name->is_assigned && !name->define && other < names->count;
             other++)
            if (names->by_slot[other]->holds_value &&
                strcasecmp(names->by_slot[other]->text, name->text) == 0)
                return error_set(error,
                                 "a script uses :%.60s, but the data has :%.60s; spell them alike, "
                                 "since letter case counts",
                                 name->text, names->by_slot[other]->text);
    }
    return true;
}
