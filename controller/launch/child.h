// A process that the launch starts, and its pipes. Nothing here waits for them.
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"
#include "controller/launch/control_socket.h"

#include <poll.h>
#include <sys/types.h>

enum {
    CHILD_POLL_FDS = 2,
    CHILD_LINE_BYTES = 700,
};

// A launcher or a local agent, with pipes to feed it and to read its lines. Starts as {0}.
struct child {
    pid_t pid;       // 0 unless it runs
    int wait_status; // once it is reaped
    int input_fd;
    int output_fd; // standard output and error together
    const char *unsent;
    size_t unsent_bytes;
    char line[CHILD_LINE_BYTES];
    size_t line_bytes;
    struct control_socket *control_socket; // of an ssh, or NULL; it is removed when the child ends
};

bool child_open(struct child *child, const char *const *argv, struct error *error);
// The bytes must last until they are sent, and replace any that are not.
void child_feed(struct child *child, const void *bytes, size_t count);
void child_poll_fds(const struct child *child, struct pollfd fds[CHILD_POLL_FDS]);
// Moves what the pipes allow, and hands over each whole line of output.
void child_pump(struct child *child, void (*on_line)(void *context, char *line), void *context);
// Once the child has ended, reaps it, hands over its last lines and says how it ended.
bool child_reap(struct child *child, void (*on_line)(void *context, char *line), void *context,
                struct short_text *ending);
// Writes a newline to its input, unless the pipe is full.
void child_ring(struct child *child);
void child_close_input(struct child *child);
void child_remove_control_socket(struct child *child);
// Asks the child's process group to end, and kills it at the deadline.
void child_terminate(struct child *child, int64_t deadline_ns);
// Ends the child's process group if it still runs.
void child_kill(struct child *child);
