// Compiles an expression, by precedence climbing. The parsing functions return how many values
// their instructions hold on the stack at most, or 0 after an error.
#include "common/base/parse.h"
#include "common/script/parser.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define DIGITS "0123456789"

enum precedence {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_IS,
    LEVEL_COMPARISON,
    LEVEL_BITS,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN,
};

static const struct infix_operator {
    const char *text;
    enum precedence level;
    enum script_function function;
    bool is_reversed; // the operands are swapped: a > b runs as b < a, with b first
} infix_operators[] = {
    {.text = "or", .level = LEVEL_OR},
    {.text = "and", .level = LEVEL_AND},
    {"is", LEVEL_IS, FUNCTION_IS, false},
    {"isnull", LEVEL_IS, FUNCTION_IS, false},
    {"notnull", LEVEL_IS, FUNCTION_IS, false},
    {"=", LEVEL_COMPARISON, FUNCTION_EQUAL, false},
    {"<>", LEVEL_COMPARISON, FUNCTION_UNEQUAL, false},
    {"!=", LEVEL_COMPARISON, FUNCTION_UNEQUAL, false},
    {"<", LEVEL_COMPARISON, FUNCTION_LESS, false},
    {"<=", LEVEL_COMPARISON, FUNCTION_LESS_OR_EQUAL, false},
    {">", LEVEL_COMPARISON, FUNCTION_LESS, true},
    {">=", LEVEL_COMPARISON, FUNCTION_LESS_OR_EQUAL, true},
    {"|", LEVEL_BITS, FUNCTION_BIT_OR, false},
    {"#", LEVEL_BITS, FUNCTION_BIT_XOR, false},
    {"&", LEVEL_BITS, FUNCTION_BIT_AND, false},
    {"<<", LEVEL_BITS, FUNCTION_SHIFT_LEFT, false},
    {">>", LEVEL_BITS, FUNCTION_SHIFT_RIGHT, false},
    {"+", LEVEL_SUM, FUNCTION_ADD, false},
    {"-", LEVEL_SUM, FUNCTION_SUBTRACT, false},
    {"*", LEVEL_PRODUCT, FUNCTION_MULTIPLY, false},
    {"/", LEVEL_PRODUCT, FUNCTION_DIVIDE, false},
    {"%", LEVEL_PRODUCT, FUNCTION_MOD, false},
};

static const struct named_function {
    const char *name;
    enum script_function function;
    uint32_t least_arguments;
    // If this is least_arguments + 1, the optional last argument is a seed.
    uint32_t most_arguments;
    const char *usage;
} named_functions[] = {
    {"abs", FUNCTION_ABS, 1, 1, "x"},
    {"debug", FUNCTION_DEBUG, 1, 1, "x"},
    {"double", FUNCTION_DOUBLE, 1, 1, "x"},
    {"exp", FUNCTION_EXP, 1, 1, "x"},
    {"greatest", FUNCTION_GREATEST, 1, UINT32_MAX, "x, ..."},
    {"hash", FUNCTION_HASH_MURMUR2, 1, 2, "value [, seed]"},
    {"hash_fnv1a", FUNCTION_HASH_FNV1A, 1, 2, "value [, seed]"},
    {"hash_murmur2", FUNCTION_HASH_MURMUR2, 1, 2, "value [, seed]"},
    {"int", FUNCTION_INT, 1, 1, "x"},
    {"least", FUNCTION_LEAST, 1, UINT32_MAX, "x, ..."},
    {"ln", FUNCTION_LN, 1, 1, "x"},
    {"mod", FUNCTION_MOD, 2, 2, "dividend, divisor"},
    {"permute", FUNCTION_PERMUTE, 2, 3, "value, size [, seed]"},
    {"pi", FUNCTION_PI, 0, 0, ""},
    {"pow", FUNCTION_POW, 2, 2, "base, exponent"},
    {"power", FUNCTION_POW, 2, 2, "base, exponent"},
    {"random", FUNCTION_RANDOM, 2, 2, "low, high"},
    {"random_exponential", FUNCTION_EXPONENTIAL, 3, 3, "low, high, parameter"},
    {"random_gaussian", FUNCTION_GAUSSIAN, 3, 3, "low, high, parameter"},
    {"random_text", FUNCTION_TEXT, 2, 2, "least length, greatest length"},
    {"random_uuid", FUNCTION_UUID, 0, 0, ""},
    {"random_zipfian", FUNCTION_ZIPFIAN, 3, 3, "low, high, parameter"},
    {"sqrt", FUNCTION_SQRT, 1, 1, "x"},
    {"unique_id", FUNCTION_UNIQUE_ID, 0, 0, ""},
};

// Spellings from SQL and other languages that scripts do not have, for a helpful error.
static const struct {
    const char *start;
    const char *remedy;
} habits[] = {
    {";", "a meta-command ends with its line, without a semicolon"},
    {"'", "expressions have no strings; take text from \\pick, -D or \\gset"},
    {"\"", "expressions have no strings; take text from \\pick, -D or \\gset"},
    {"\\", "each meta-command needs a line of its own, and a backslash that continues a line must "
           "be its last character"},
    {"^", "use pow() for a power, or # for an exclusive or"},
    {"::", "convert with int() or double()"},
    {"=", "\\set takes no equals sign, and a comparison takes a single one"},
};

static uint32_t parse_level(struct script_parser *parser, enum precedence level, uint32_t depth);

// Whether a number starts at `at`: a digit, or a decimal point and a digit. Within an expression,
// the parser's position is always at the start of a token or at the line's end.

static bool starts_number(const char *at)
{
    return isdigit((unsigned char)at[*at == '.']);
}

static const char *end_of_token(const struct script_parser *parser)
{
    const char *at = parser->at;
    if (script_parser_at_line_end(parser))
        return at;
    if (starts_number(at)) {
        at += strspn(at, DIGITS);
        if (*at == '.')
            at += 1 + strspn(at + 1, DIGITS);
        if (*at != 'e' && *at != 'E')
            return at;
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        return isdigit((unsigned char)*exponent) ? exponent + strspn(exponent, DIGITS) : at;
    }
    size_t length = script_name_length(at + (*at == ':'));
    if (length)
        return at + (*at == ':') + length;
    bool is_pair = (strchr("<>!", at[0]) && at[1] == '=') || (at[0] == '<' && at[1] == '>') ||
                   (strchr("<>", at[0]) && at[1] == at[0]);
    return at + 1 + is_pair;
}

static void advance(struct script_parser *parser)
{
    parser->at = end_of_token(parser);
    script_parser_skip_space(parser);
}

static bool is_at(const struct script_parser *parser, const char *token)
{
    size_t length = strlen(token);
    return !strncasecmp(parser->at, token, length) && end_of_token(parser) == parser->at + length;
}

static bool take(struct script_parser *parser, const char *token)
{
    if (!is_at(parser, token))
        return false;
    advance(parser);
    return true;
}

static bool unexpected(struct script_parser *parser, const char *wanted)
{
    const char *at = parser->at;
    if (script_parser_at_line_end(parser))
        return script_parser_fail(parser, at,
                                  "expected %s, but the line ends; to continue on the next line, "
                                  "end this one with a backslash",
                                  wanted);
    const char *remedy = "";
    for (size_t i = 0; i < ARRAY_LENGTH(habits); i++)
        if (!strncmp(at, habits[i].start, strlen(habits[i].start)))
            remedy = habits[i].remedy;
    return script_parser_fail(parser, at, "expected %s, but found \"%.*s\"%s%s", wanted,
                              script_parser_quotable(at, end_of_token(parser)), at,
                              *remedy ? "; " : "", remedy);
}

static bool expect(struct script_parser *parser, const char *token, const char *wanted)
{
    return take(parser, token) || unexpected(parser, wanted);
}

static uint32_t push(struct script_parser *parser, enum script_type type, int64_t integer)
{
    struct script_value *value = &script_parser_emit(parser, OPERATION_PUSH, 0)->value;
    value->type = type;
    value->integer = integer;
    return 1;
}

static void apply(struct script_parser *parser, enum script_function function, uint32_t arguments)
{
    script_parser_emit(parser, OPERATION_APPLY, arguments)->function = function;
}

static bool take_constant(struct script_parser *parser)
{
    if (take(parser, "null"))
        return push(parser, SCRIPT_NULL, 0);
    bool truth = is_at(parser, "true");
    return take(parser, truth ? "true" : "false") && push(parser, SCRIPT_BOOLEAN, truth);
}

// Functions that do not recurse are not inlined, so that their variables do not enlarge the stack
// frames of those that do.
__attribute__((noinline)) static uint32_t parse_literal(struct script_parser *parser)
{
    const char *start = parser->at, *end = end_of_token(parser);
    char *text = text_format("%.*s", (int)(end - start), start);
    bool fits = script_value_from_text(text, &script_parser_emit(parser, OPERATION_PUSH, 0)->value);
    free(text);
    if (!fits)
        return script_parser_fail(parser, start,
                                  "%.*s is out of range; integers have 64 bits, and doubles reach "
                                  "from 1e-307 to 1e308",
                                  script_parser_quotable(start, end), start);
    advance(parser);
    return 1;
}

static uint32_t parse_variable(struct script_parser *parser)
{
    const char *start = parser->at + 1;
    const struct script_name *name =
        script_parser_name(parser, parser->at, start, script_name_length(start));
    if (!name)
        return 0;
    script_parser_emit(parser, OPERATION_LOAD, name->slot);
    advance(parser);
    return 1;
}

__attribute__((noinline)) static bool unknown_word(struct script_parser *parser)
{
    const char *start = parser->at;
    char *word = arena_format(&parser->set->arena, "%.*s",
                              script_parser_quotable(start, end_of_token(parser)), start);
    advance(parser);
    if (*parser->at != '(')
        return script_parser_fail(parser, start,
                                  "expected a value, but found \"%s\"; a variable is written :%s, "
                                  "and a meta-command's line cannot hold a comment",
                                  word, word);
    struct suggestion suggestion = {.typed = word};
    for (size_t i = 0; i < ARRAY_LENGTH(named_functions); i++)
        suggestion_offer(&suggestion, named_functions[i].name);
    if (suggestion.best)
        return script_parser_fail(parser, start, "there is no function %s(); did you mean %s()?",
                                  word, suggestion.best);
    return script_parser_fail(parser, start,
                              "there is no function %s(); call SQL's functions in a SELECT that "
                              "ends with \\gset",
                              word);
}

static uint32_t parse_call(struct script_parser *parser, uint32_t depth)
{
    const char *start = parser->at;
    const struct named_function *called = named_functions;
    while (!take(parser, called->name))
        if (++called == named_functions + ARRAY_LENGTH(named_functions))
            return unknown_word(parser);
    if (!expect(parser, "(", "\"(\" after the function's name"))
        return 0;
    uint32_t count = 0, need = 1;
    for (; !take(parser, ")"); count++) {
        if (count && !expect(parser, ",", "\",\" or \")\""))
            return 0;
        uint32_t argument = parse_level(parser, LEVEL_OR, depth);
        if (!argument)
            return 0;
        need = MAX(need, count + argument);
    }
    if (count < called->least_arguments || count > called->most_arguments)
        return script_parser_fail(parser, start, "this call has %u argument%s; write %s(%s)", count,
                                  text_plural(count), called->name, called->usage);
    if (called->function > FUNCTION_UNIQUE_ID &&
        (start != parser->text_function_at || !script_parser_at_line_end(parser)))
        return script_parser_fail(parser, start,
                                  "%s() gives a text, so it must be all that follows the name in a "
                                  "\\set; join texts in SQL, with ||",
                                  called->name);
    if (called->function >= FUNCTION_UNIQUE_ID) {
        script_parser_emit(parser,
                           called->function == FUNCTION_UNIQUE_ID ? OPERATION_UNIQUE_ID
                           : called->function == FUNCTION_UUID    ? OPERATION_MAKE_UUID
                                                                  : OPERATION_MAKE_TEXT,
                           0);
        return MAX(need, count);
    }
    if (count + 1 == called->most_arguments) {
        script_parser_emit(parser, OPERATION_LOAD, SLOT_DEFAULT_SEED);
        count++;
    }
    apply(parser, called->function, count);
    if (called->function == FUNCTION_DEBUG)
        script_parser_emit(parser, OPERATION_DEBUG, parser->command_number);
    return MAX(need, count);
}

static uint32_t parse_case(struct script_parser *parser, uint32_t depth)
{
    uint32_t need = 0, to_end = 0;
    if (!expect(parser, "when", "WHEN after CASE"))
        return 0;
    do {
        uint32_t condition = parse_level(parser, LEVEL_OR, depth);
        if (!condition || !expect(parser, "then", "THEN"))
            return 0;
        uint32_t to_next = script_parser_add_jump(parser, OPERATION_JUMP_UNLESS, 0);
        uint32_t result = parse_level(parser, LEVEL_OR, depth);
        if (!result)
            return 0;
        to_end = script_parser_add_jump(parser, OPERATION_JUMP, to_end);
        script_parser_land_jumps(parser, to_next);
        need = MAX(need, MAX(condition, result));
    } while (take(parser, "when"));
    uint32_t otherwise =
        take(parser, "else") ? parse_level(parser, LEVEL_OR, depth) : push(parser, SCRIPT_NULL, 0);
    script_parser_land_jumps(parser, to_end);
    return otherwise && expect(parser, "end", "the END of CASE") ? MAX(need, otherwise) : 0;
}

// Compiles a prefix operator as the binary `function` with the constant `left` as its left operand:
// -x is 0 - x, and ~x is -1 XOR x.
static uint32_t parse_prefixed(struct script_parser *parser, int64_t left,
                               enum script_function function, enum precedence level, uint32_t depth)
{
    push(parser, SCRIPT_INTEGER, left);
    uint32_t need = parse_level(parser, level, depth);
    apply(parser, function, 2);
    return need ? need + 1 : 0;
}

static uint32_t parse_operand(struct script_parser *parser, uint32_t depth)
{
    if (starts_number(parser->at))
        return parse_literal(parser);
    if (*parser->at == ':' && script_name_length(parser->at + 1))
        return parse_variable(parser);
    if (take(parser, "(")) {
        uint32_t need = parse_level(parser, LEVEL_OR, depth);
        return need && expect(parser, ")", "an operator or \")\"") ? need : 0;
    }
    if (take(parser, "+"))
        return parse_level(parser, LEVEL_SIGN, depth);
    if (take(parser, "-"))
        return take(parser, "9223372036854775808")
                   ? push(parser, SCRIPT_INTEGER, INT64_MIN)
                   : parse_prefixed(parser, 0, FUNCTION_SUBTRACT, LEVEL_SIGN, depth);
    if (take(parser, "~"))
        return parse_prefixed(parser, -1, FUNCTION_BIT_XOR, LEVEL_BITS + 1, depth);
    if (take(parser, "not")) {
        uint32_t need = parse_level(parser, LEVEL_NOT, depth);
        apply(parser, FUNCTION_NOT, 1);
        return need;
    }
    if (take_constant(parser))
        return 1;
    if (take(parser, "case"))
        return parse_case(parser, depth);
    return script_name_length(parser->at) ? parse_call(parser, depth)
                                          : unexpected(parser, "a value");
}

static bool parse_is(struct script_parser *parser, const struct infix_operator *infix)
{
    bool is_short = strcmp(infix->text, "is") != 0;
    bool is_negated = is_short ? !strcmp(infix->text, "notnull") : take(parser, "not");
    if (is_short)
        push(parser, SCRIPT_NULL, 0);
    else if (!take_constant(parser))
        return unexpected(parser, "NULL, TRUE or FALSE");
    apply(parser, FUNCTION_IS, 2);
    if (is_negated)
        apply(parser, FUNCTION_NOT, 1);
    return true;
}

// Makes the right operand run before the left one without moving their instructions. The left
// operand's first instruction, at index `left`, is replaced by a jump to the right operand, and is
// emitted again after that operand. `left_end` is the jump that follows the left operand, as
// returned by script_parser_add_jump.
__attribute__((noinline)) static void run_right_first(struct script_parser *parser, uint32_t left,
                                                      uint32_t left_end)
{
    struct script_instruction *moved = script_parser_emit(parser, OPERATION_JUMP, 0);
    struct script_instruction *first = script_parser_instruction(parser, left);
    *moved = *first;
    first->operation = OPERATION_JUMP;
    first->operand = left_end;
    script_parser_emit(parser, OPERATION_JUMP, left + 1);
    script_parser_land_jumps(parser, left_end);
}

// Parses what follows an infix operator. The left operand starts at the instruction `left`.
static uint32_t parse_right(struct script_parser *parser, const struct infix_operator *infix,
                            uint32_t left, uint32_t left_need, uint32_t depth)
{
    if (infix->level == LEVEL_IS)
        return parse_is(parser, infix) ? MAX(left_need, 2) : 0;
    uint32_t jump = 0;
    if (infix->level <= LEVEL_AND)
        jump = script_parser_add_jump(parser,
                                      infix->level == LEVEL_OR ? OPERATION_OR : OPERATION_AND, 0);
    else if (infix->is_reversed)
        jump = script_parser_add_jump(parser, OPERATION_JUMP, 0);
    uint32_t need = parse_level(parser, infix->level + 1, depth);
    if (!need)
        return 0;
    if (infix->level <= LEVEL_AND) {
        script_parser_emit(parser, OPERATION_CHECK_BOOLEAN, 0);
        script_parser_land_jumps(parser, jump);
        return MAX(left_need, need);
    }
    if (infix->is_reversed)
        run_right_first(parser, left, jump);
    apply(parser, infix->function, 2);
    return infix->is_reversed ? MAX(need, left_need + 1) : MAX(left_need, need + 1);
}

static const struct infix_operator *infix_at_cursor(const struct script_parser *parser)
{
    for (size_t i = 0; i < ARRAY_LENGTH(infix_operators); i++)
        if (is_at(parser, infix_operators[i].text))
            return &infix_operators[i];
    return NULL;
}

// Parses an operand, and the following operators that bind at least as tightly as `level`.
static uint32_t parse_level(struct script_parser *parser, enum precedence level, uint32_t depth)
{
    if (depth > MAX_SCRIPT_NESTING)
        return script_parser_fail(parser, parser->at,
                                  "the expression nests more than %d deep; split it over several "
                                  "\\set commands",
                                  MAX_SCRIPT_NESTING);
    uint32_t left = script_parser_next(parser);
    uint32_t need = parse_operand(parser, depth + 1);
    bool has_compared = false;
    for (const struct infix_operator *infix;
         need && (infix = infix_at_cursor(parser)) && infix->level >= level;) {
        if (has_compared && infix->level == LEVEL_COMPARISON)
            return script_parser_fail(parser, parser->at,
                                      "comparisons cannot be chained; join them with AND");
        has_compared = infix->level == LEVEL_COMPARISON;
        advance(parser);
        need = parse_right(parser, infix, left, need, depth + 1);
    }
    return need;
}

bool script_parse_expression(struct script_parser *parser)
{
    script_parser_skip_space(parser);
    const char *start = parser->at;
    uint32_t need = parse_level(parser, LEVEL_OR, 0);
    if (need > SCRIPT_STACK_VALUES)
        return script_parser_fail(parser, start,
                                  "the expression holds more than %d values at once; split it over "
                                  "several \\set commands",
                                  SCRIPT_STACK_VALUES);
    return need && (script_parser_at_line_end(parser) ||
                    unexpected(parser, "an operator or the end of the line"));
}
