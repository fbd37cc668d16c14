// --password-command: runs it at the start, and then on a thread of its own, regularly and when
// asked. Neither its text nor what it prints reaches a message or a command line.
#pragma once

#include "common/base/error.h"

struct password_command;

// Gets the password after each run; `is_stale` if that run failed. Called on either thread.
typedef void password_listener(void *context, const char *password, bool is_stale);

// Runs the command once. NULL if it fails. The text must outlive the result.
struct password_command *password_command_new(const char *text, struct error *error);
// Tells the listener the first password before it returns, and begins renewing.
bool password_command_start(struct password_command *command, password_listener *listener,
                            void *context, struct error *error);
// Has it run again soon. Does not wait. NULL is fine.
void password_command_request(struct password_command *command);
// Ends a run that is under way. NULL is fine.
void password_command_free(struct password_command *command);
