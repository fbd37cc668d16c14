#include "controller/capture/statement_cache.h"

#include "common/script/data_rows.h"
#include "common/script/passwords.h"
#include "controller/capture/outline.h"
#include "controller/capture/set_statements.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MOST_STATEMENT_BYTES = 24 << 20,
    MOST_SAMPLE_BYTES = 16 << 20,
    MOST_SAMPLES_ALIKE = 32, // the most samples with one hash that a text is compared with
    LONGEST_STATEMENT_BYTES = 1 << 20,
};

// A logged text that was parsed, with the places of its values. Later texts are matched against it.
struct sample {
    const char *text;
    size_t literal_count;
    const struct literal *literals;
    struct statement *statement;
    struct sample *older;
};

struct samples_alike {
    uint64_t hash;
    struct sample *newest;
};

static void leave_in_arena(void *item)
{
    (void)item;
}

static void forget_samples(struct statement_cache *cache)
{
    tdestroy(cache->samples, leave_in_arena);
    arena_clear(&cache->sample_arena);
    cache->samples = NULL;
    cache->sample_bytes = 0;
}

void statement_cache_fini(struct statement_cache *cache)
{
    forget_samples(cache);
    tdestroy(cache->statements, leave_in_arena);
    tdestroy(cache->outlines, free);
    arena_clear(&cache->statement_arena);
    free(cache->value.bytes);
    free(cache->list.bytes);
    free(cache->parameters.bytes);
    free(cache->parameter_offsets);
}

uint64_t statement_cache_hash(const char *text)
{
    uint64_t hash = 0;
    for (; *text; text++) {
        if (*text == '\'' && !*(text = strchrnul(text + 1, '\'')))
            break;
        if (*text != '\'' && (*text < '-' || *text > '9'))
            hash = hash * 33 + (unsigned char)*text;
    }
    return hash;
}

// Adds the content of the single-quoted text at `at` to `value`, and returns the position after its
// closing quote. Returns NULL if the quote is never closed.
static const char *unquote(const char *at, struct text *value)
{
    for (const char *quote; (quote = strchr(at + 1, '\'')); at = quote + 1) {
        text_add_bytes(value, at + 1, (size_t)(quote - at) - (quote[1] != '\''));
        if (quote[1] != '\'')
            return quote + 1;
    }
    return NULL;
}

// The server cuts a parameter at log_parameter_max_length and adds three dots. So a value that ends
// in dots is known to be whole only if a longer one has been seen without them.
static bool is_truncated(struct statement_cache *cache, const struct text *value)
{
    bool has_dots = value->length >= 3 && strcmp(value->bytes + value->length - 3, "...") == 0;
    if (!has_dots && value->length > cache->longest_whole_parameter)
        cache->longest_whole_parameter = value->length;
    return has_dots && value->length >= cache->longest_whole_parameter;
}

// Reads a detail such as "parameters: $1 = 'a', $2 = NULL". If any parameter is incomplete, the
// cache is left with none.
static void read_parameters(struct statement_cache *cache, const char *detail)
{
    cache->parameter_count = cache->parameters.length = 0;
    if (strncasecmp(detail, "parameters: ", strlen("parameters: ")) != 0)
        return;
    size_t count = 0;
    for (const char *at = detail; (at = strstr(at, " = ")); count++) {
        at += strlen(" = ");
        bool is_null = *at != '\'';
        cache->value.length = 0;
        if (!is_null && (!(at = unquote(at, &cache->value)) || is_truncated(cache, &cache->value)))
            return;
        if ((count & (count - 1)) == 0)
            cache->parameter_offsets =
                memory_resize(cache->parameter_offsets, 2 * count + 1, sizeof(size_t));
        cache->parameter_offsets[count] = cache->parameters.length;
        data_rows_add_value(&cache->parameters, is_null ? NULL : cache->value.bytes,
                            cache->value.length);
    }
    cache->parameter_count = count;
}

struct found_value {
    const char *text; // a null pointer for SQL's NULL
    size_t length;
    enum value_type type;
};

// Reads the value at `at` in a new text, in the place where the sample has `literal`, and returns
// the value's end. Returns NULL if the new text has no value of the same kind there.
static const char *match_literal(struct statement_cache *cache, const struct sample *sample,
                                 const struct literal *literal, const char *at,
                                 struct found_value *found)
{
    const char *own = sample->text + literal->start;
    size_t own_length = literal->end - literal->start;
    *found = (struct found_value){literal->value, literal->value ? strlen(literal->value) : 0,
                                  literal->type};
    if (literal->type <= TYPE_NUMERIC) {
        found->text = at;
        found->length = statement_scan_number(at, &found->type);
        bool opens_comment = *at == '-' && literal->start > 0 && own[-1] == '-';
        return found->length > 0 && !opens_comment ? at + found->length : NULL;
    }
    if (*own == '\'' && *at == '\'' && !memchr(own, '\n', own_length)) {
        cache->value.length = 0;
        at = unquote(at, &cache->value);
        *found = (struct found_value){cache->value.bytes, cache->value.length, TYPE_UNKNOWN};
        return at;
    }
    return strncmp(at, own, own_length) == 0 ? at + own_length : NULL;
}

static void add_element(struct text *list, struct found_value value)
{
    text_add_bytes(list, list->length > 0 ? "," : "{", 1);
    text_add_bytes(list, value.text ? "\"" : "NULL", value.text ? 1 : strlen("NULL"));
    for (size_t i = 0; value.text && i < value.length; i++) {
        text_add_bytes(list, "\\", value.text[i] == '"' || value.text[i] == '\\');
        text_add_bytes(list, value.text + i, 1);
    }
    text_add_bytes(list, "\"", value.text != NULL);
}

// Recognises a connection string, a URI, JSON or SQL with a password, and a password's hash.
static bool holds_password(struct found_value value)
{
    static const char *const hash_starts[] = {"$2a$",           "$2b$",      "$2y$", "$argon2",
                                              "$scrypt$",       "$5$",       "$6$",  "pbkdf2",
                                              "SCRAM-SHA-256$", "-----BEGIN"};
    if (value.type != TYPE_UNKNOWN || !value.text || value.length < strlen("pwd=x"))
        return false;
    for (const char *user = value.text; (user = strstr(user, "://"));) {
        user += strlen("://");
        size_t length = strcspn(user, "@/");
        if (user[length] == '@' && memchr(user, ':', length))
            return true;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(hash_starts); i++)
        if (*value.text == *hash_starts[i] &&
            strncmp(value.text, hash_starts[i], strlen(hash_starts[i])) == 0)
            return true;
    // A word such as "secret" counts only as a key, which an equals sign or JSON's colon follows.
    for (const char *sign = value.text; (sign = strpbrk(sign, "=:")); sign++) {
        const char *end = sign;
        while (end > value.text && (end[-1] == ' ' || end[-1] == '"'))
            end--;
        const char *key = end;
        while (key > value.text && (isalpha((unsigned char)key[-1]) || key[-1] == '_'))
            key--;
        if (sql_name_suggests_password(key, (size_t)(end - key)))
            return true;
    }
    return strcasestr(value.text, "passw");
}

// Whether the text at `at` differs from the sample only in its values. It adds those values to
// `values`.
static bool match(struct statement_cache *cache, const struct sample *sample, const char *at,
                  struct text *values, enum omission *omission)
{
    size_t compared = 0;
    cache->list.length = 0;
    for (size_t i = 0; i < sample->literal_count; i++) {
        const struct literal *literal = &sample->literals[i];
        struct slot *slot = &sample->statement->slots[literal->slot];
        struct found_value found;
        if (strncmp(at, sample->text + compared, literal->start - compared) != 0 ||
            !(at = match_literal(cache, sample, literal, at + literal->start - compared, &found)))
            return false;
        if (slot->keeps_integers && (found.type == TYPE_NUMERIC) != (literal->type == TYPE_NUMERIC))
            return false;
        compared = literal->end;
        if (literal->parameter > cache->parameter_count) {
            *omission = OMITTED_PARAMETERS;
        } else if (literal->parameter > 0) {
            const char *stored =
                cache->parameters.bytes + cache->parameter_offsets[literal->parameter - 1];
            found.text = data_rows_next_value(&stored, &found.length);
            enum value_type type;
            if (found.length > 0 && slot->typing == TYPED_BY_VALUE &&
                statement_scan_number(found.text, &type) == found.length)
                found.type = type;
        }
        if (holds_password(found) ||
            (sample->statement->calls_set_config && found.text && found.type == TYPE_UNKNOWN &&
             set_statements_names_password(found.text)))
            *omission = OMITTED_PASSWORD;
        slot->types_seen |= found.text ? found.type : 0;
        if (!slot->is_list) {
            data_rows_add_value(values, found.text, found.length);
            continue;
        }
        add_element(&cache->list, found);
        if (i + 1 == sample->literal_count || literal[1].slot != literal->slot) {
            text_add_bytes(&cache->list, "}", 1);
            data_rows_add_value(values, cache->list.bytes, cache->list.length);
            cache->list.length = 0;
        }
    }
    return strcmp(at, sample->text + compared) == 0;
}

static int by_wording(const void *left, const void *right)
{
    const struct statement *a = left, *b = right;
    if (a->kind != b->kind || a->omission != b->omission)
        return a->kind != b->kind ? (int)a->kind - (int)b->kind
                                  : (int)a->omission - (int)b->omission;
    int order = strcmp(a->wording, b->wording);
    order = order ? order : (int)a->setting_count - (int)b->setting_count;
    for (size_t i = 0; order == 0 && i < a->slot_count; i++)
        order = a->slots[i].is_list != b->slots[i].is_list
                    ? a->slots[i].is_list - b->slots[i].is_list
                    : a->slots[i].has_decimal - b->slots[i].has_decimal;
    return order;
}

static int by_hash(const void *left, const void *right)
{
    uint64_t a = ((const struct samples_alike *)left)->hash,
             b = ((const struct samples_alike *)right)->hash;
    return (a > b) - (a < b);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(left, right);
}

static const char *intern_outline(struct statement_cache *cache, const char *wording)
{
    char *outline = outline_of(wording);
    const char *known = *(char **)memory_check(tsearch(outline, &cache->outlines, by_text));
    if (known != outline)
        free(outline);
    return known;
}

// Returns the cache's own copy of the statement, which it makes if there is none yet.
static struct statement *intern(struct statement_cache *cache, const struct statement *found)
{
    struct statement **known = tfind(found, &cache->statements, by_wording);
    if (known)
        return *known;
    struct arena *arena = &cache->statement_arena;
    struct statement *statement = arena_copy(arena, found, sizeof *found);
    statement->wording = arena_text(arena, found->wording);
    statement->outline = intern_outline(cache, found->wording);
    statement->name = found->name ? arena_text(arena, found->name) : NULL;
    statement->setting_names = arena_new(arena, found->setting_count, sizeof(char *));
    for (size_t i = 0; i < found->setting_count; i++)
        if (found->setting_names[i])
            statement->setting_names[i] = arena_text(arena, found->setting_names[i]);
    statement->slots = arena_copy(arena, found->slots, found->slot_count * sizeof *found->slots);
    cache->statement_bytes +=
        2 * sizeof *found + 2 * strlen(found->wording) + found->slot_count * sizeof *found->slots;
    memory_check(tsearch(statement, &cache->statements, by_wording));
    return statement;
}

static const struct sample *add_sample(struct statement_cache *cache, const char *text,
                                       uint64_t hash)
{
    if (cache->sample_bytes > MOST_SAMPLE_BYTES)
        forget_samples(cache);
    struct arena scratch = {0}, *arena = &cache->sample_arena;
    struct analysis analysis = statement_analyse(text, &scratch);
    struct sample *sample = arena_new(arena, 1, sizeof *sample);
    if (cache->statement_bytes > MOST_STATEMENT_BYTES && *analysis.statement.wording &&
        !tfind(&analysis.statement, &cache->statements, by_wording))
        analysis = (struct analysis){.statement = {"", .omission = OMITTED_RARE}};
    sample->statement = intern(cache, &analysis.statement);
    struct literal *literals =
        arena_copy(arena, analysis.literals, analysis.literal_count * sizeof *literals);
    for (size_t i = 0; i < analysis.literal_count; i++)
        literals[i].value = literals[i].value ? arena_text(arena, literals[i].value) : NULL;
    sample->text = arena_text(arena, text);
    sample->literals = literals;
    sample->literal_count = analysis.literal_count;
    cache->sample_bytes +=
        4 * sizeof *sample + 2 * strlen(text) + analysis.literal_count * (sizeof *literals + 16);
    arena_clear(&scratch);
    struct samples_alike *alike = *(struct samples_alike **)memory_check(
        tsearch(arena_copy(arena, &(struct samples_alike){.hash = hash}, sizeof *alike),
                &cache->samples, by_hash));
    sample->older = alike->newest;
    return alike->newest = sample;
}

const struct statement *statement_cache_find(struct statement_cache *cache, const char *text,
                                             uint64_t hash, const char *detail, struct text *values,
                                             enum omission *omission)
{
    if (strnlen(text, LONGEST_STATEMENT_BYTES) == LONGEST_STATEMENT_BYTES)
        return intern(cache, &(struct statement){"", .omission = OMITTED_LONG});
    read_parameters(cache, detail);
    size_t length = values->length;
    struct samples_alike **alike =
        tfind(&(struct samples_alike){.hash = hash}, &cache->samples, by_hash);
    const struct sample *sample = alike ? (*alike)->newest : NULL;
    for (int tries = 0; sample && tries < MOST_SAMPLES_ALIKE; tries++, sample = sample->older) {
        if (match(cache, sample, text, values, omission))
            return sample->statement;
        values->length = length;
        *omission = KEPT;
    }
    sample = add_sample(cache, text, hash);
    if (!match(cache, sample, text, values, omission))
        *omission = OMITTED_OTHER;
    return sample->statement;
}

const struct statement *statement_cache_number_savepoint(struct statement_cache *cache,
                                                         const struct statement *statement,
                                                         uint32_t number)
{
    struct statement renamed = *statement;
    char *wording = text_format("%s_%u", statement->wording, number);
    renamed.wording = wording;
    const struct statement *kept = intern(cache, &renamed);
    free(wording);
    return kept;
}
