#include "node/doctor/linkage.h"

#include "common/base/error.h"
#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/base/text.h"
#include "node/target/elf_handle.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

static Elf *open_elf(const char *path, int *fd)
{
    *fd = rk_file_hangs(path) ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    elf_version(EV_CURRENT);
    return elf_begin(*fd, ELF_C_READ_MMAP, NULL);
}

RkSymbolUse rk_file_find_symbol(const char *path, const char *patterns)
{
    rk_autofd int fd = -1;
    g_autoptr(Elf) elf = open_elf(path, &fd);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        bool has_symbols = gelf_getshdr(section, &header) &&
                           (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB);
        Elf_Data *data = has_symbols ? elf_getdata(section, NULL) : NULL;
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            bool is_import = symbol.st_shndx == SHN_UNDEF;
            if (!(is_import && GELF_ST_BIND(symbol.st_info) == STB_WEAK) &&
                rk_text_matches(elf_strptr(elf, header.sh_link, symbol.st_name), patterns)) {
                return is_import ? RK_SYMBOL_IMPORTED : RK_SYMBOL_DEFINED;
            }
        }
    }
    return RK_SYMBOL_ABSENT;
}

GArray *rk_file_list_exports(const char *path, const char *patterns)
{
    rk_autofd int fd = -1;
    g_autoptr(Elf) elf = open_elf(path, &fd);
    GArray *addresses = g_array_new(false, false, sizeof(uint64_t));
    Elf_Scn *section = rk_elf_find_section(elf, ".dynsym");
    GElf_Shdr header;
    Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
            rk_text_matches(elf_strptr(elf, header.sh_link, symbol.st_name), patterns)) {
            g_array_append_val(addresses, symbol.st_value);
        }
    }
    return addresses;
}

static const char *name_symbol(Elf *elf, size_t table, size_t index)
{
    Elf_Scn *section = elf_getscn(elf, table);
    GElf_Shdr header;
    GElf_Sym symbol;
    return index && gelf_getshdr(section, &header) &&
                   gelf_getsym(elf_getdata(section, NULL), (int)index, &symbol)
               ? rk_text_intern(elf_strptr(elf, header.sh_link, symbol.st_name))
               : NULL;
}

const char *rk_file_name_import(const char *path, uint64_t slot)
{
    rk_autofd int fd = -1;
    g_autoptr(Elf) elf = open_elf(path, &fd);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA
                             ? elf_getdata(section, NULL)
                             : NULL;
        GElf_Rela relocation;
        for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
            if (relocation.r_offset == slot) {
                return name_symbol(elf, header.sh_link, GELF_R_SYM(relocation.r_info));
            }
        }
    }
    return NULL;
}

bool rk_file_has_section(const char *path, const char *names)
{
    rk_autofd int fd = -1;
    g_autoptr(Elf) elf = open_elf(path, &fd);
    return rk_elf_find_section(elf, names) != NULL;
}

// An ldd that waits for a file system may not be killable. So its output goes to a file, and not to
// a pipe that it would keep open; and `timeout` kills itself too, so that it waits for nothing.
static char *run_ldd(const char *path, GError **error)
{
    rk_autofd int out = memfd_create("ldd", MFD_CLOEXEC);
    g_autofree char *seconds = g_strdup_printf("%d", (int)(RK_FILE_PATIENCE_US / G_USEC_PER_SEC));
    char *argv[] = {"timeout", "-s", "KILL", seconds, "env", "LC_ALL=C", "ldd", (char *)path, NULL};
    GPid pid;
    int status = 0;
    if (!g_spawn_async_with_fds(NULL, argv, NULL,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                    G_SPAWN_STDERR_TO_DEV_NULL,
                                NULL, NULL, &pid, -1, out, -1, error)) {
        return NULL;
    }
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (WIFSIGNALED(status) || WEXITSTATUS(status) == 128 + SIGKILL) {
        g_set_error(error, RK_ERROR, RK_ERROR_TIMEOUT,
                    "the libraries of %s are unknown: ldd did not answer within %s s", path,
                    seconds);
        return NULL;
    }
    g_autofree char *file = g_strdup_printf("/proc/self/fd/%d", out), *output = NULL;
    g_file_get_contents(file, &output, NULL, error);
    return g_steal_pointer(&output);
}

bool rk_file_list_libraries(const char *path, GPtrArray *found, GPtrArray *missing, GError **error)
{
    g_autofree char *output = run_ldd(path, error);
    if (!output) {
        return false;
    }
    // ldd maps every library, and lists none if one does not fit. These are the loader's own words.
    if (rk_is_memory_limited() && (strstr(output, "error while loading shared libraries") ||
                                   (!*output && rk_file_has_section(path, ".dynamic")))) {
        return rk_fail(error, RK_ERROR_SYSTEM,
                       "ldd cannot list the libraries of %s, and probably %s", path,
                       rk_shortage_describe(RK_SHORTAGE_MEMORY).text);
    }
    // These are ldd's own words.
    g_autoptr(GRegex) entry = g_regex_new("^\\t(?:(.*) => )?(?:not found|(.*) \\(0x\\w+\\))$",
                                          G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(entry, output, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        GPtrArray *list = parts[2] ? found : missing;
        if (list) {
            g_ptr_array_add(list, g_strdup(parts[2] ? parts[2] : parts[1]));
        }
    }
    return true;
}
