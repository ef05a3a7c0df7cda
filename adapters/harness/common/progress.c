#include "adapters/harness/common/progress.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "adapters/harness/common/clock.h"

#define REDRAW_EVERY (100 * LC_MS)
#define FIRST_LINE_AFTER (2 * LC_SECOND)
#define LINE_EVERY (15 * LC_SECOND)

static char *time_left(uint64_t elapsed, double fraction)
{
    if (fraction <= 0 || elapsed < LC_SECOND)
        return g_strdup("");
    const double seconds = (double)elapsed / LC_SECOND * (1 - fraction) / fraction;
    return seconds < 100 ? g_strdup_printf(", about %.0f s left", MAX(seconds, 1))
                         : g_strdup_printf(", about %.0f min left", seconds / 60);
}

void progress_show(const char *what, double fraction)
{
    static uint64_t began, next;
    const bool terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    const uint64_t now = clock_now();
    if (began == 0) {
        began = now;
        next = terminal ? now : now + FIRST_LINE_AFTER;
    }
    if (terminal && (fraction >= 1 || now >= next))
        fputs("\r\033[K", stderr);
    if (fraction >= 1)
        began = 0;
    if (fraction >= 1 || now < next)
        return;
    next = now + (terminal ? REDRAW_EVERY : LINE_EVERY);
    g_autofree char *left = time_left(now - began, fraction);
    fprintf(stderr, "%s: %d%%%s%s", what, (int)(100 * fraction), left, terminal ? "" : "\n");
}
