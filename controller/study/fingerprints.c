#include "controller/study/fingerprints.h"

#include <inttypes.h>
#include <mbedtls/md.h>
#include <mbedtls/pkcs5.h>
#include <stdlib.h>
#include <string.h>

enum {
    DIGEST_BYTES = 32,
    // Three bytes are enough to notice an edit, but too few to confirm a guessed password.
    COMMAND_DIGEST_BYTES = 3,
    COMMAND_ITERATIONS = 20000,
};

static const char *hexadecimal(const unsigned char *bytes, size_t count, struct arena *arena)
{
    char *text = arena_new(arena, 2 * count + 1, 1);
    for (size_t i = 0; i < count; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return text;
}

const char *fingerprint_of_command(const char *command, const char *salt, struct arena *arena)
{
    unsigned char digest[COMMAND_DIGEST_BYTES];
    mbedtls_md_context_t hash;
    mbedtls_md_init(&hash);
    if (mbedtls_md_setup(&hash, mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), 1) != 0 ||
        mbedtls_pkcs5_pbkdf2_hmac(&hash, (const unsigned char *)command, strlen(command),
                                  (const unsigned char *)salt, strlen(salt), COMMAND_ITERATIONS,
                                  sizeof digest, digest) != 0)
        abort(); // these calls can fail only for lack of memory
    mbedtls_md_free(&hash);
    return hexadecimal(digest, sizeof digest, arena);
}

static void add_option(void *text, const char *name, const char *value)
{
    static const char *const left_out[] = {
        "repeat",         "fresh-copy",    "out",         "dry-run",  "format",
        "before-timeout", "plain",         "script",      "progress", "metrics",
        "join-timeout",   "agent-timeout", "description", "decide",   "watch-host"};
    for (size_t i = 0; i < ARRAY_LENGTH(left_out); i++)
        if (strcmp(name, left_out[i]) == 0)
            return;
    text_add(text, "%s=%s\n", name, value);
}

const char *fingerprint_of_format_1(const struct planned_variant *variant, struct arena *arena)
{
    const struct study_settings *settings = &variant->settings;
    struct text text = {0};
    text_add(&text, "%d %d %zu %zu\n", settings->fresh_copy, settings->before != NULL,
             settings->run.database.endpoints.count, settings->run.database.replicas.count);
    options_visit(&variant->invocation, add_option, &text);
    const Pb__ScriptSettings *scripts = settings->run.script.message;
    for (size_t i = 0; scripts && i < scripts->n_scripts; i++) {
        text_add(&text, "\n@%" PRIu32 "\n", settings->run.script.weights[i]);
        text_add_bytes(&text, scripts->scripts[i]->text.data, scripts->scripts[i]->text.len);
    }
    unsigned char digest[DIGEST_BYTES] = {0};
    mbedtls_md(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), (unsigned char *)text.bytes,
               text.length, digest);
    free(text.bytes);
    return hexadecimal(digest, sizeof digest, arena);
}
