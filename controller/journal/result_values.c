#include "controller/journal/result_values.h"

#include "common/base/clock.h"
#include "common/script/passwords.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

struct short_text timestamp_text(int64_t unix_ns)
{
    struct timespec time = clock_timespec(unix_ns > 0 ? unix_ns : 0);
    struct tm utc;
    struct short_text result;
    size_t length =
        strftime(result.text, sizeof result.text, "%FT%T", gmtime_r(&time.tv_sec, &utc));
    snprintf(result.text + length, sizeof result.text - length, ".%06dZ",
             (int)(time.tv_nsec / NS_PER_US));
    return result;
}

// Returns the CRC-32 of `hidden`, a text whose passwords have been hidden, and frees that text.
static struct short_text take_fingerprint(char *hidden)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%08lx", crc32_z(0, (Bytef *)hidden, strlen(hidden)));
    free(hidden);
    return result;
}

struct short_text script_fingerprint(const Pb__Script *script)
{
    return take_fingerprint(script_text_without_passwords(script));
}

struct short_text sql_fingerprint(const char *sql)
{
    return take_fingerprint(script_hide_passwords(sql));
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

void put_value(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value ? value : json_null());
}

void put_count(json_t *object, const char *key, uint64_t count)
{
    put_value(object, key, count <= INT64_MAX ? json_integer((json_int_t)count) : NULL);
}

void put_number(json_t *object, const char *key, double number)
{
    put_value(object, key, json_real(number));
}

void put_flag(json_t *object, const char *key, bool flag)
{
    put_value(object, key, json_boolean(flag));
}

void put_text(json_t *object, const char *key, const char *text)
{
    char *copy = text ? text_make_printable(text_format("%s", text), false) : NULL;
    put_value(object, key, json_string(copy));
    free(copy);
}

json_t *put_object(json_t *parent, const char *key)
{
    json_t *object = json_object();
    put_value(parent, key, object);
    return object;
}

json_t *put_array(json_t *parent, const char *key)
{
    json_t *array = json_array();
    put_value(parent, key, array);
    return array;
}

json_t *append_object(json_t *array)
{
    json_t *object = json_object();
    json_array_append_new(array, object);
    return object;
}

void put_counters(json_t *object, const ProtobufCMessage *message)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type == PROTOBUF_C_TYPE_UINT64 && field->label != PROTOBUF_C_LABEL_REPEATED)
            put_count(object, field->name,
                      *(const uint64_t *)((const char *)message + field->offset));
    }
}

json_t *put_spread(json_t *parent, const char *key, const struct spread *spread)
{
    json_t *object = put_object(parent, key);
    put_count(object, "count", spread->count);
    put_count(object, "min", spread->min);
    put_number(object, "mean", spread_mean(spread));
    put_count(object, "max", spread->max);
    return object;
}

void print_json(json_t *root, FILE *out)
{
    json_dumpf(root, out, JSON_INDENT(2) | JSON_REAL_PRECISION(RESULT_DIGITS));
    fputc('\n', out);
    json_decref(root);
}
