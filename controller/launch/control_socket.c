#include "controller/launch/control_socket.h"

#include "common/base/interrupt.h"
#include "common/base/process.h"
#include "common/base/text.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"

enum {
    // A socket's path may have at most 107 bytes. We add 24 to the parent folder's path, and ssh
    // adds another 17 for a temporary name.
    MAX_PARENT_BYTES = 66,
    MAX_REMOVAL_ATTEMPTS = 3,
};

struct control_socket {
    char *folder;
    char *path;
    struct interrupt_cleanup cleanup;
};

// Removes the folder and its contents. It retries, because an ssh that is still running may create
// or rename its socket in between, which it cannot do once the folder is gone.
static void remove_folder(void *folder)
{
    for (int i = 0; i < MAX_REMOVAL_ATTEMPTS; i++) {
        DIR *entries = opendir(folder);
        if (!entries)
            return;
        for (const struct dirent *entry; (entry = readdir(entries));)
            unlinkat(dirfd(entries), entry->d_name, 0);
        closedir(entries);
        if (rmdir(folder) == 0)
            return;
    }
}

struct control_socket *control_socket_new(struct error *error)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/' || strlen(parent) > MAX_PARENT_BYTES ||
        parent[strspn(parent, PLAIN_CHARACTERS)] || access(parent, W_OK) != 0)
        parent = "/tmp";
    char *folder = process_make_temporary_folder(parent, "orderstorm-ssh-XXXXXX", error);
    if (!folder)
        return NULL;
    struct control_socket *socket = memory_new(1, sizeof *socket);
    *socket =
        (struct control_socket){folder, text_format("%s/s", folder), {remove_folder, folder, NULL}};
    interrupt_add_cleanup(&socket->cleanup);
    return socket;
}

const char *control_socket_path(const struct control_socket *socket)
{
    return socket->path;
}

void control_socket_free(struct control_socket *socket)
{
    if (!socket)
        return;
    remove_folder(socket->folder);
    interrupt_remove_cleanup(&socket->cleanup);
    free(socket->folder);
    free(socket->path);
    free(socket);
}
