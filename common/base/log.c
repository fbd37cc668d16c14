#include "common/base/log.h"

#include "common/base/text.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *program = "orderstorm";
static void (*diverted_sink)(void *context, const char *line);
static void *diverted_context;
static bool is_quiet;

void log_set_program(const char *name)
{
    program = name;
}

void log_be_quiet(void)
{
    is_quiet = true;
}

bool log_is_quiet(void)
{
    return is_quiet;
}

void log_divert(void (*sink)(void *context, const char *line), void *context)
{
    pthread_mutex_lock(&lock);
    diverted_sink = sink;
    diverted_context = context;
    pthread_mutex_unlock(&lock);
}

void log_line(const char *severity, const char *format, ...)
{
    struct text line = {0};
    if (severity)
        text_add(&line, "%s: %s", program, severity);
    va_list arguments;
    va_start(arguments, format);
    text_add_arguments(&line, format, arguments);
    va_end(arguments);
    text_make_printable(line.bytes, true);

    pthread_mutex_lock(&lock);
    if (diverted_sink) {
        diverted_sink(diverted_context, line.bytes);
    } else {
        // Use a single write, so that lines from several processes are not interleaved.
        text_add(&line, "\n");
        fwrite(line.bytes, 1, line.length, stderr);
    }
    pthread_mutex_unlock(&lock);
    free(line.bytes);
}
