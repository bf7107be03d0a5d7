#include "node/launchers/labeller.h"

#include "common/base/rank_set.h"
#include "common/base/text.h"

#include <stdlib.h>

static const RkLabeller labellers[] = {
    {"orterun", "--tag-output", "^\\[\\d+,(\\d{1,7})\\]<std(?:out|err)>:"},
    {"mpirun prterun", "--tag-output", "^\\[\\d+,(\\d{1,7})\\]<std(?:out|err)>: ?", "ompi_info"},
    {"mpiexec.hydra", "-prepend-rank", "^\\[(\\d{1,7})\\] ?"},
    {"srun", "--label", "^ *(\\d{1,7}): ?"},
};

const RkLabeller *rk_labeller_find(const char *command)
{
    g_autofree char *path = g_find_program_in_path(command),
                    *real = path ? realpath(path, NULL) : NULL;
    for (size_t i = 0; real && i < G_N_ELEMENTS(labellers); i++) {
        g_autofree char *folder = g_path_get_dirname(real),
                        *sibling = g_build_filename(folder, labellers[i].sibling, NULL);
        if (rk_text_matches(rk_text_basename(real), labellers[i].programs) &&
            g_file_test(sibling, G_FILE_TEST_EXISTS)) {
            return &labellers[i];
        }
    }
    return NULL;
}

const char *rk_labeller_read(const RkLabeller *labeller, const char *line, uint32_t *rank)
{
    g_autoptr(GRegex) regex =
        labeller ? g_regex_new(labeller->pattern, G_REGEX_RAW, 0, NULL) : NULL;
    g_autoptr(GMatchInfo) match = NULL;
    int number = 0, end = 0;
    *rank = RK_NO_RANK;
    if (regex && g_regex_match(regex, line, 0, &match)) {
        g_match_info_fetch_pos(match, 1, &number, NULL);
        g_match_info_fetch_pos(match, 0, NULL, &end);
        *rank = g_ascii_strtoull(line + number, NULL, 10);
    }
    return line + end;
}
