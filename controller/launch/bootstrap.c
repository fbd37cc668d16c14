#include "controller/launch/bootstrap.h"

#include "bootstrap.sh.h"
#include "common/base/text.h"

#include <string.h>
#include <sys/utsname.h>

static void add_fetches(struct text *script, const struct bundle *bundle)
{
    struct utsname machine;
    uname(&machine);
    text_add(script, "check_machine '%s %s'\nopen_cache %.16s\n", machine.sysname, machine.machine,
             bundle->checksum);
    for (size_t i = 0; i < bundle->count; i++) {
        text_add(script, "fetch %zu ", i);
        text_add_shell_word(script, bundle->files[i].name);
        text_add(script, " %zu %s\n", bundle->files[i].size, bundle->files[i].checksum);
    }
}

// The host's own loader might not suit our C library.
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

// The braces make the shell read all of it before it runs any.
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
