// Lines for a person, on standard error. Any thread may call these. Control characters other
// than newlines are replaced, so text from a server or an agent cannot drive the terminal.
#pragma once

void log_set_program(const char *name);

void log_info(const char *format, ...) __attribute__((format(printf, 1, 2)));
// "program: warning: ..."
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
// "program: ..."
void log_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Hands lines to `sink` instead, one call at a time, while a full-screen view owns the terminal.
// NULL restores standard error. The sink must not log.
void log_divert(void (*sink)(void *context, const char *line), void *context);
