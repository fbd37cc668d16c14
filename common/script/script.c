// Parses a set of scripts: their encoding, their division into commands, and the meta-commands.
#include "common/script/script.h"

#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/script/parser.h"
#include "common/script/sql_token.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define NAME_RULE "a name has letters, digits and underscores, and does not start with a digit"

struct open_if {
    const char *start;
    uint32_t to_next_branch; // These two are lists of jumps that await their target. See parser.h.
    uint32_t to_end;
    bool has_else;
};

struct meta_parser {
    struct script_parser *parser;
    const char *start;      // where the meta-command starts
    struct script_sql *sql; // the previous SQL command, or NULL if \gset may not follow here
    uint32_t if_count;
    struct open_if ifs[MAX_SCRIPT_NESTING];
};

static bool expect_line_end(struct script_parser *parser)
{
    struct meta_word extra = script_parser_next_word(parser);
    return !*extra.text ||
           script_parser_fail(
               parser, extra.start,
               "\"%.60s\" is one word too many; a meta-command takes the rest of its "
               "line, so move comments and other commands to the next",
               extra.text);
}

static struct script_name *variable_named(struct script_parser *parser, const char *where,
                                          const char *name)
{
    if (script_is_variable_name(name))
        return script_parser_name(parser, where, name, strlen(name));
    script_parser_fail(parser, where, "\"%.60s\" cannot name a variable; " NAME_RULE, name);
    return NULL;
}

static bool parse_set(struct meta_parser *meta)
{
    struct script_parser *parser = meta->parser;
    struct meta_word word = script_parser_next_word(parser);
    if (!*word.text)
        return script_parser_fail(parser, word.start,
                                  "\\set needs a name and an expression, as in \\set n 1");
    struct script_name *name = variable_named(parser, word.start, word.text);
    script_parser_skip_space(parser);
    parser->text_function_at = parser->at;
    return name && script_parse_assignment(parser, name);
}

static bool parse_pick(struct meta_parser *meta)
{
    return script_parse_pick(meta->parser);
}

static bool parse_store(struct meta_parser *meta, enum script_store store)
{
    struct script_parser *parser = meta->parser;
    if (!meta->sql)
        return script_parser_fail(parser, meta->start,
                                  "\\gset and \\aset store the result of an SQL command; put one "
                                  "directly before this");
    struct meta_word prefix = script_parser_next_word(parser);
    if (*prefix.text && !script_is_variable_name(prefix.text))
        return script_parser_fail(parser, prefix.start,
                                  "\"%.60s\" cannot start the name of a variable; " NAME_RULE,
                                  prefix.text);
    meta->sql->prefix = prefix.text;
    ((struct script_command *)parser->commands.bytes)[meta->sql->number].store = store;
    parser->command_number--; // \gset and \aset count as part of the SQL command before them
    return true;
}

static bool parse_gset(struct meta_parser *meta)
{
    return parse_store(meta, SCRIPT_STORE_GSET);
}

static bool parse_aset(struct meta_parser *meta)
{
    return parse_store(meta, SCRIPT_STORE_ASET);
}

static bool parse_condition(struct script_parser *parser, struct open_if *open)
{
    if (!script_parse_expression(parser))
        return false;
    open->to_next_branch = script_parser_add_jump(parser, OPERATION_JUMP_UNLESS, 0);
    return true;
}

static bool parse_if(struct meta_parser *meta)
{
    if (meta->if_count == MAX_SCRIPT_NESTING)
        return script_parser_fail(meta->parser, meta->start,
                                  "\\if nests more than %d deep; use \\elif for a chain of cases",
                                  MAX_SCRIPT_NESTING);
    struct open_if *open = &meta->ifs[meta->if_count++];
    *open = (struct open_if){.start = meta->start};
    return parse_condition(meta->parser, open);
}

static struct open_if *innermost_if(struct meta_parser *meta)
{
    if (meta->if_count)
        return &meta->ifs[meta->if_count - 1];
    script_parser_fail(meta->parser, meta->start, "no \\if is open here; add one, or remove this");
    return NULL;
}

static bool parse_branch(struct meta_parser *meta, bool is_else)
{
    struct open_if *open = innermost_if(meta);
    if (!open)
        return false;
    if (open->has_else)
        return script_parser_fail(meta->parser, meta->start,
                                  "this branch follows \\else, which must be the last; move it up, "
                                  "or add the missing \\endif");
    open->to_end = script_parser_add_jump(meta->parser, OPERATION_JUMP, open->to_end);
    script_parser_land_jumps(meta->parser, open->to_next_branch);
    open->to_next_branch = 0;
    open->has_else = is_else;
    return is_else || parse_condition(meta->parser, open);
}

static bool parse_elif(struct meta_parser *meta)
{
    return parse_branch(meta, false);
}

static bool parse_else(struct meta_parser *meta)
{
    return parse_branch(meta, true);
}

static bool parse_endif(struct meta_parser *meta)
{
    struct open_if *open = innermost_if(meta);
    if (!open)
        return false;
    script_parser_land_jumps(meta->parser, open->to_next_branch);
    script_parser_land_jumps(meta->parser, open->to_end);
    meta->if_count--;
    return true;
}

int64_t script_sleep_ns(int64_t amount, int64_t unit_ns)
{
    const int64_t longest_ns = MAX_PHASE_S * NS_PER_S;
    return amount < 0 ? 0 : amount > longest_ns / unit_ns ? longest_ns : amount * unit_ns;
}

static bool parse_sleep(struct meta_parser *meta)
{
    struct script_parser *parser = meta->parser;
    struct meta_word word = script_parser_next_word(parser);
    const struct script_name *name = NULL;
    char *unit = "";
    int64_t amount = 0;
    if (*word.text == ':') {
        if (!(name = variable_named(parser, word.start, word.text + 1)))
            return false;
    } else {
        amount = strtoll(word.text, &unit, 10);
        if (unit == word.text || (*unit && !isalpha((unsigned char)*unit)))
            return script_parser_fail(parser, word.start,
                                      "\\sleep takes a whole number or a variable, and then us, ms "
                                      "or s, as in \\sleep 1500 ms");
    }
    if (!*unit) {
        word = script_parser_next_word(parser);
        unit = word.text;
    }
    int64_t unit_ns = !*unit || !strcasecmp(unit, "s") ? NS_PER_S
                      : !strcasecmp(unit, "ms")        ? NS_PER_MS
                      : !strcasecmp(unit, "us")        ? NS_PER_US
                                                       : 0;
    if (!unit_ns)
        return script_parser_fail(parser, word.start,
                                  "\"%.60s\" is not a unit of \\sleep; use us, ms or s", unit);
    if (name)
        script_parser_emit(parser, OPERATION_SLEEP_VARIABLE, name->slot)->value.integer = unit_ns;
    else
        script_parser_emit(parser, OPERATION_SLEEP, 0)->value.integer =
            script_sleep_ns(amount, unit_ns);
    return true;
}

static bool mark_pipeline(struct meta_parser *meta, enum script_operation operation)
{
    script_parser_emit(meta->parser, operation, 0);
    return true;
}

static bool parse_start_pipeline(struct meta_parser *meta)
{
    return mark_pipeline(meta, OPERATION_START_PIPELINE);
}

static bool parse_sync_pipeline(struct meta_parser *meta)
{
    return mark_pipeline(meta, OPERATION_SYNC_PIPELINE);
}

static bool parse_end_pipeline(struct meta_parser *meta)
{
    return mark_pipeline(meta, OPERATION_END_PIPELINE);
}

static bool refuse_shell(struct meta_parser *meta)
{
    return script_parser_fail(meta->parser, meta->start,
                              "\\shell and \\setshell are refused, since every agent would run the "
                              "command; give the value with -D, or fetch it with \\gset");
}

static bool refuse_setrandom(struct meta_parser *meta)
{
    return script_parser_fail(meta->parser, meta->start,
                              "\\setrandom was removed in PostgreSQL 9.6; write "
                              "\\set name random(low, high)");
}

static const struct {
    const char *name;
    bool (*parse)(struct meta_parser *meta);
} meta_commands[] = {
    {"set", parse_set},
    {"pick", parse_pick},
    {"gset", parse_gset},
    {"aset", parse_aset},
    {"if", parse_if},
    {"elif", parse_elif},
    {"else", parse_else},
    {"endif", parse_endif},
    {"sleep", parse_sleep},
    {"startpipeline", parse_start_pipeline},
    {"syncpipeline", parse_sync_pipeline},
    {"endpipeline", parse_end_pipeline},
    {"shell", refuse_shell},
    {"setshell", refuse_shell},
    {"setrandom", refuse_setrandom},
};

// The parser would take a no-break space for a part of a name, and give a puzzling error.
static bool refuse_no_break_space(struct script_parser *parser)
{
    for (const char *at = parser->at; *at && (*at != '\n' || at[-1] == '\\'); at++)
        if (!strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
            return script_parser_fail(parser, at,
                                      "this is a no-break space, as from a web page; type a plain "
                                      "space instead");
    return true;
}

static bool parse_meta_command(struct meta_parser *meta)
{
    struct script_parser *parser = meta->parser;
    meta->start = parser->at++;
    if (!refuse_no_break_space(parser))
        return false;
    struct meta_word name = script_parser_next_word(parser);
    if (!*name.text) {
        parser->command_number--;
        return true;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(meta_commands); i++) {
        if (!strcasecmp(name.text, meta_commands[i].name)) {
            bool parsed = meta_commands[i].parse(meta) && expect_line_end(parser);
            meta->sql = NULL;
            return parsed;
        }
    }
    struct suggestion suggestion = {.typed = name.text};
    for (size_t i = 0; i < ARRAY_LENGTH(meta_commands); i++)
        suggestion_offer(&suggestion, meta_commands[i].name);
    if (suggestion.best)
        return script_parser_fail(parser, meta->start,
                                  "there is no meta-command \\%.60s; did you mean \\%s?", name.text,
                                  suggestion.best);
    return script_parser_fail(
        parser, meta->start,
        "there is no meta-command \\%.60s; scripts have \\set, \\pick, \\gset, "
        "\\aset, \\if, \\sleep and pipelines, but not psql's other commands",
        name.text);
}

// Adds the instruction that starts timing the statement at the cursor, for pgbench's -r.
static bool enter_statement(struct script_parser *parser)
{
    uint32_t number = (uint32_t)(parser->statements.length / sizeof(char *));
    if (number == MAX_SCRIPT_COMMANDS)
        return script_parser_fail(parser, parser->at,
                                  "-r times at most %d commands of a script; leave it out",
                                  MAX_SCRIPT_COMMANDS);
    char *line =
        arena_format(&parser->set->arena, "%.*s", (int)strcspn(parser->at, "\n"), parser->at);
    char *store = strstr(line, strstr(line, "\\gset") ? "\\gset" : "\\aset");
    if (store)
        *store = '\0';
    text_add_bytes(&parser->statements, &line, sizeof line);
    script_parser_emit(parser, OPERATION_ENTER_STATEMENT, number);
    return true;
}

static bool parse_commands(struct script_parser *parser)
{
    struct meta_parser meta = {.parser = parser};
    while (*parser->at) {
        struct sql_token token = sql_token_at(parser->at);
        if (token.kind == SQL_SPACE || token.kind == SQL_LINE_COMMENT) {
            parser->at = token.end;
            continue;
        }
        script_parser_start_command(parser);
        bool is_meta = script_starts_meta_command(parser->at);
        uint32_t number = parser->command_number;
        if ((parser->set->times_statements && !enter_statement(parser)) ||
            !(is_meta ? parse_meta_command(&meta) : script_parse_sql(parser)))
            return false;
        // What was parsed is no command of its own, as with \gset, so it is not timed.
        if (parser->set->times_statements && parser->command_number < number) {
            parser->statements.length -= sizeof(char *);
            parser->instructions.length -= sizeof(struct script_instruction);
        }
        if (!is_meta)
            meta.sql = script_parser_instruction(parser, script_parser_next(parser) - 1)->sql;
    }
    if (meta.if_count)
        return script_parser_fail(parser, meta.ifs[meta.if_count - 1].start,
                                  "this \\if is never closed; add \\endif");
    if (parser->command_number == 0)
        return script_parser_fail(parser, parser->text,
                                  "the script has no commands; write some SQL in it");
    script_parser_emit(parser, OPERATION_END, 0);
    return true;
}

// Returns the text without a byte-order mark, and with LF in place of CRLF. In a text that has no
// LF at all, each CR becomes one.
static struct text plain_text(const ProtobufCBinaryData *saved)
{
    struct text text = {0};
    size_t mark = strlen(BYTE_ORDER_MARK), kept = 0;
    text_add_bytes(&text, saved->data, saved->len);
    bool has_line_feeds = memchr(text.bytes, '\n', text.length);
    for (size_t i = strncmp(text.bytes, BYTE_ORDER_MARK, mark) ? 0 : mark; i < text.length; i++) {
        if (text.bytes[i] != '\r')
            text.bytes[kept++] = text.bytes[i];
        else if (text.bytes[i + 1] != '\n')
            text.bytes[kept++] = has_line_feeds ? '\r' : '\n';
    }
    text.bytes[text.length = kept] = '\0';
    return text;
}

static bool check_encoding(struct script_parser *parser, size_t length)
{
    const char *text = parser->text;
    if (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2) ||
        (length >= 4 && ((text[0] && !text[1] && !text[3]) || (!text[0] && text[1] && !text[2]))))
        return script_parser_fail(parser, text, "the script is saved as UTF-16; save it as UTF-8");
    return strlen(text) == length ||
           script_parser_fail(parser, strchr(text, '\0'),
                              "the script holds a NUL byte, so it is not plain text; save it as "
                              "UTF-8");
}

static void *keep(struct arena *arena, const struct text *array)
{
    void *kept = arena_new(arena, array->length + 1, 1);
    return array->length ? memcpy(kept, array->bytes, array->length) : kept;
}

static bool parse_script(struct script_set *set, const Pb__Script *source, struct script *script,
                         struct error *error)
{
    struct text text = plain_text(&source->text);
    struct script_parser parser = {
        .set = set,
        .origin = source->origin,
        .text = text.bytes,
        .at = text.bytes,
        .error = error,
        .line_counted_to = text.bytes,
        .line = 1,
    };
    bool parsed = check_encoding(&parser, text.length) && parse_commands(&parser);
    *script = (struct script){
        .origin = arena_text(&set->arena, source->origin),
        .commands = keep(&set->arena, &parser.commands),
        .command_count = script_parser_command_count(&parser),
        .statements = keep(&set->arena, &parser.statements),
        .statement_count = (uint32_t)(parser.statements.length / sizeof(char *)),
        .instructions = keep(&set->arena, &parser.instructions),
        .picks_once = keep(&set->arena, &parser.picks_once),
        .pick_once_count = (uint32_t)(parser.picks_once.length / sizeof(struct script_pick)),
    };
    for (uint32_t i = 0; i < script->command_count; i++)
        script->effect = MAX(script->effect, script->commands[i].effect);
    free(parser.picks_once.bytes);
    free(parser.commands.bytes);
    free(parser.statements.bytes);
    free(parser.instructions.bytes);
    free(text.bytes);
    return parsed;
}

static bool add_define(struct script_set *set, const Pb__Setting *define, struct error *error)
{
    if (!script_is_variable_name(define->name))
        return error_set(error, "\"%.60s\" cannot name a variable; " NAME_RULE, define->name);
    struct script_name *name =
        script_names_add(set->names, &set->arena, define->name, strlen(define->name));
    if (!name)
        return error_set(error, "more than %d variables are defined; define fewer",
                         MAX_SCRIPT_VARIABLES);
    name->define = arena_text(&set->arena, define->value);
    return true;
}

struct script_set *script_set_parse(const Pb__ScriptSettings *settings, struct error *error)
{
    if (!script_check_settings(settings, error))
        return NULL;
    struct script_set *set = memory_new(1, sizeof *set);
    struct script *scripts = arena_new(&set->arena, settings->n_scripts, sizeof *scripts);
    set->scripts = scripts;
    set->script_count = (uint32_t)settings->n_scripts;
    set->protocol = settings->protocol;
    set->times_statements = settings->times_statements;
    set->names = script_names_new(&set->arena, settings->scale);
    set->id_lane = settings->id_lane;
    set->id_lanes = MAX(settings->id_lanes, 1);
    bool parsed = script_add_data_sets(set, settings, error);
    for (size_t i = 0; parsed && i < settings->n_defines; i++)
        parsed = add_define(set, settings->defines[i], error);
    for (size_t i = 0; parsed && i < settings->n_scripts; i++)
        parsed = parse_script(set, settings->scripts[i], &scripts[i], error);
    if (parsed && script_check_column_spellings(set, error) &&
        script_check_column_clashes(set, error))
        return set;
    script_set_free(set);
    return NULL;
}

void script_set_free(struct script_set *set)
{
    if (!set)
        return;
    script_names_release(set->names);
    arena_clear(&set->arena);
    free(set);
}
