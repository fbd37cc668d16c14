// Runs --password-command: once at the start, and then on a thread of its own, both periodically
// and on request. Neither the command's text nor its output ever appears in a message or on a
// command line.
#pragma once

#include "common/base/error.h"

struct password_command;

// Called with the current password after each run of the command. If that run failed, `is_stale` is
// true and the password is the previous one. It may be called on the caller's thread or on the
// renewing thread.
typedef void password_listener(void *context, const char *password, bool is_stale);

// Runs the command once. NULL if it fails. The text must outlive the result.
struct password_command *password_command_new(const char *text, struct error *error);
// Passes the first password to the listener, and starts the thread that renews it.
bool password_command_start(struct password_command *command, password_listener *listener,
                            void *context, struct error *error);
// Asks for the command to be run again soon, without waiting for that. `command` may be NULL.
void password_command_request(struct password_command *command);
// Stops the command if it is running, and frees it. `command` may be NULL.
void password_command_free(struct password_command *command);
