// A private temporary folder for the control socket of one ssh. An ssh that is killed leaves its
// socket behind, so the controller removes the folder, also when a second Ctrl-C ends it at once.
#pragma once

#include "common/base/error.h"

struct control_socket;

struct control_socket *control_socket_new(struct error *error);
// Where ssh is to make the socket. No character in it is special to ssh or a shell.
const char *control_socket_path(const struct control_socket *socket);
// Removes the folder. `socket` may be NULL.
void control_socket_free(struct control_socket *socket);
