#include "controller/launch/bootstrap.h"

#include "bootstrap.sh.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

static void add_fetches(struct text *script, const struct bundle *bundle)
{
    struct utsname machine;
    uname(&machine);
    text_add(script, "check_machine '%s %s'\nsplit_files() {\n", machine.sysname, machine.machine);
    size_t total_bytes = 0;
    for (size_t i = 0; i < bundle->count; i++) {
        text_add(script, "take %zu ", bundle->files[i].size);
        text_add_shell_word(script, bundle->files[i].name);
        text_add(script, " || return\n");
        total_bytes += bundle->files[i].size;
    }
    // Ask for half as much space again as the files need. The archive, which is less than half
    // their size, is stored beside them until they are unpacked.
    text_add(script, "}\nfill_cache %016" PRIx64 " %zu\ndescribe_host\n", bundle->fingerprint,
             total_bytes + total_bytes / 2);
}

// Runs the agent through the dynamic loader in the bundle, because the host's own loader might not
// match our C library.
static void add_bundled_program(struct text *script, const struct bundle *bundle)
{
    if (bundle->loader) {
        text_add(script, "\"$cache\"/");
        text_add_shell_word(script, bundle->loader);
        text_add(script, " --library-path \"$cache\" ");
    }
    text_add(script, "\"$cache\"/" AGENT_PROGRAM);
}

static void add_installed_program(struct text *script, const char *path)
{
    bool is_in_home = strncmp(path, "~/", 2) == 0;
    if (is_in_home)
        text_add(script, "\"$HOME\"");
    text_add_shell_word(script, path + is_in_home);
}

// The script is wrapped in braces, so that the shell reads all of it before running any. Its
// commands can then read the data that follows on standard input.
char *bootstrap_script(const char *installed_path, const struct bundle *bundle,
                       const char *const *arguments)
{
    struct text script = {0};
    text_add(&script, "{\n%s\necho " BOOTSTRAP_CONNECTED "\n", BOOTSTRAP_SH);
    if (installed_path) {
        text_add(&script, "check_installed ");
        add_installed_program(&script, installed_path);
    } else {
        add_fetches(&script, bundle);
    }
    text_add(&script, "\necho " BOOTSTRAP_READY "\nexec ");
    if (installed_path)
        add_installed_program(&script, installed_path);
    else
        add_bundled_program(&script, bundle);
    for (; *arguments; arguments++) {
        text_add(&script, " ");
        text_add_shell_word(&script, *arguments);
    }
    text_add(&script, "\n}\n");
    return script.bytes;
}
