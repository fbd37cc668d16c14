// Lines for a person, on standard error. Any thread may call these. Control characters other
// than newlines are replaced, so text from a server or an agent cannot drive the terminal.
#pragma once

#include <stdbool.h>
#include <stddef.h>

void log_set_program(const char *name);
// Leaves out the lines of log_info. Call it before any thread starts.
void log_be_quiet(void);
bool log_is_quiet(void);

// Writes "program: ", the severity and the text; without a severity, only the text.
void log_line(const char *severity, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define log_notice(...) log_line(NULL, __VA_ARGS__)
#define log_info(...) (log_is_quiet() ? (void)0 : log_notice(__VA_ARGS__))
#define log_warning(...) log_line("warning: ", __VA_ARGS__)
#define log_error(...) log_line("", __VA_ARGS__)

// Hands lines to `sink` instead, one call at a time, while a full-screen view owns the terminal.
// NULL restores standard error. The sink must not log.
void log_divert(void (*sink)(void *context, const char *line), void *context);
