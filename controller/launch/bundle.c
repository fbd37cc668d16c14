#include "controller/launch/bundle.h"

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/process.h"
#include "common/base/random.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define LISTING_PATIENCE_NS (60 * NS_PER_S)

char *bundle_find_agent(struct error *error)
{
    char *folder = process_program_folder();
    char *path = text_format("%s/" AGENT_PROGRAM, folder);
    if (access(path, X_OK) != 0) {
        free(path);
        path = process_find_on_path(AGENT_PROGRAM);
    }
    if (!path)
        error_set(error, AGENT_PROGRAM " is neither in %s nor on PATH; install it", folder);
    free(folder);
    return path;
}

static bool add_file(struct bundle *bundle, const char *name, const char *path, struct error *error)
{
    struct stat status;
    void *bytes = MAP_FAILED;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &status) == 0)
        bytes = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    int failure = errno;
    if (fd >= 0)
        close(fd);
    if (bytes == MAP_FAILED)
        return error_set(error, "cannot read %s: %s", path, strerror(failure));

    bundle->files = memory_resize(bundle->files, bundle->count + 1, sizeof *bundle->files);
    bundle->files[bundle->count++] = (struct bundle_file){
        .name = text_format("%s", name),
        .bytes = bytes,
        .size = (size_t)status.st_size,
        .mapped_bytes = (size_t)status.st_size,
    };
    return true;
}

// Strips the program, by leaving off everything after the last ELF segment that the loader maps.
// That is the symbols and the debugging information.
static void strip(struct bundle_file *file)
{
    ElfW(Ehdr) *header = file->bytes;
    if (file->size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phentsize != sizeof(ElfW(Phdr)) || header->e_phoff > file->size)
        return;
    const ElfW(Phdr) *segments = (void *)((char *)file->bytes + header->e_phoff);
    size_t end = header->e_phoff + header->e_phnum * sizeof *segments;
    for (size_t i = 0; i < header->e_phnum && end <= file->size; i++)
        end = MAX(end, segments[i].p_offset + segments[i].p_filesz);
    if (end >= file->size)
        return;
    file->size = end;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
}

// Handles one line of the loader's list of libraries. A line has the form "name => path (address)"
// or "name => not found". The form "path (address)" is used for the loader itself, which we bundle,
// and for preloaded libraries, which we skip.
static bool add_listed_file(struct bundle *bundle, char *line, struct error *error)
{
    line += strspn(line, "\t ");
    char *address = strstr(line, " (0x");
    char *arrow = strstr(line, " => ");
    if (address)
        *address = '\0';
    if (arrow)
        *arrow = '\0';
    if (arrow && !address)
        return error_set(error, "it needs %s, which this machine lacks", line);
    const char *name = basename(line);
    bool is_loader = line[0] == '/' && strncmp(name, "ld", 2) == 0;
    if (!arrow && !is_loader)
        return true;
    if (!add_file(bundle, name, arrow ? arrow + strlen(" => ") : line, error))
        return false;
    if (is_loader)
        bundle->loader = bundle->files[bundle->count - 1].name;
    return true;
}

// Adds the agent's shared libraries. LD_TRACE_LOADED_OBJECTS makes the loader list them instead of
// running the program, as ldd does. The NSS modules are added too: before glibc 2.34, even
// /etc/passwd, /etc/hosts and DNS are read through modules that must match the C library.
static bool add_libraries(struct bundle *bundle, const char *agent_path, struct error *error)
{
    FILE *listing = fdopen(memfd_create("libraries", MFD_CLOEXEC), "r");
    if (!listing)
        return error_set(error, "cannot list its libraries: %s", strerror(errno));
    const char *argv[] = {"env",
                          "LD_TRACE_LOADED_OBJECTS=1",
                          "LD_PRELOAD=libnss_files.so.2:libnss_dns.so.2",
                          agent_path,
                          "--version",
                          NULL};
    pid_t pid;
    bool ok =
        child_start(&(struct child_plan){.argv = argv, .output_fd = fileno(listing)}, &pid, error);
    if (ok && !child_wait(pid, clock_now_ns() + LISTING_PATIENCE_NS, NULL)) {
        child_stop(pid, SIGKILL, 0);
        ok = error_set(error, "listing its libraries took too long");
    }
    rewind(listing);
    char *line = NULL;
    for (size_t capacity = 0; ok && getline(&line, &capacity, listing) > 0;)
        ok = add_listed_file(bundle, line, error);
    free(line);
    fclose(listing);
    return ok;
}

bool bundle_collect(struct bundle *bundle, const char *agent_path, struct error *error)
{
    if (!add_file(bundle, AGENT_PROGRAM, agent_path, error) ||
        !add_libraries(bundle, agent_path, error))
        return error_wrap(error, "cannot send %s to the hosts (--agent-path uses an installed one)",
                          agent_path);
    strip(&bundle->files[0]);
    for (size_t i = 0; i < bundle->count; i++) {
        const struct bundle_file *file = &bundle->files[i];
        uint64_t crc =
            crc32_z(crc32_z(0, (void *)file->name, strlen(file->name)), file->bytes, file->size);
        bundle->fingerprint = random_mix(bundle->fingerprint + (crc << 32) + file->size);
    }
    return true;
}

void bundle_fini(struct bundle *bundle)
{
    for (size_t i = 0; i < bundle->count; i++) {
        munmap(bundle->files[i].bytes, bundle->files[i].mapped_bytes);
        free(bundle->files[i].name);
    }
    free(bundle->files);
    *bundle = (struct bundle){0};
}
