/* What each library can do itself. */
#include <string.h>

#include "results/report/page.h"

/* By the name of the capability. The others are details of these. */
static const char *const features[][2] = {
    {"io", "Watching a descriptor"},
    {"interval", "Repeating timers"},
    {"restart", "Restarting a timer"},
    {"stream", "Sockets and pipes as streams"},
    {"write-queue", "A queue of writes on a stream"},
    {"shutdown", "Closing a stream's sending side"},
    {"passing", "Passing descriptors"},
    {"job", "A pool of threads for blocking work"},
    {"job-cancel", "Cancelling such work"},
    {"wake-up", "Waking the loop from another thread"},
    {"signal", "Watching signals"},
    {"child", "Watching child processes"},
    {"spawn", "Starting child processes"},
    {"fork", "Carrying on after fork"},
    {"second-loop", "Several loops in a process"},
    {"exit", "Ending when nothing is left"},
    {"unref", "Handles that do not keep the loop alive"},
    {"idle", "A hook that keeps the loop from sleeping"},
    {"prepare", "A hook before polling"},
    {"check", "A hook after polling"},
    {"immediate", "Immediates"},
    {"tick", "Ticks and microtasks"},
};

static void add_feature_cell(struct block *table, const struct loop_info *loop,
                             const char *capability)
{
    const char *support = NULL;
    for (guint i = 0; i < loop->capabilities->len; i++)
        if (strcmp(((struct pair *)loop->capabilities->pdata[i])->key, capability) == 0)
            support = ((struct pair *)loop->capabilities->pdata[i])->value;
    g_auto(GStrv) unmapped = g_strsplit(loop->unmapped ?: "", " ", 0);
    if (support == NULL)
        cell_add(table, NULL);
    else if (strcmp(support, support_names[SUPPORT_NATIVE]) == 0)
        cell_add(table, "yes")->style = "pass";
    else if (g_strv_contains((const char *const *)unmapped, capability))
        cell_add(table, "yes, untested")->style = "by-design";
    else if (strcmp(support, support_names[SUPPORT_LAYERED]) == 0)
        cell_add(table, "layered%s", loop->unmapped != NULL ? "" : " *")->style = "differs";
    else
        cell_add(table, "no%s", loop->unmapped != NULL ? "" : " *")->style = "faint";
}

void add_features(struct block *parent, const struct page *page)
{
    struct block *section = SECTION(parent, "features", "Features");
    section->is_page_only = true;
    struct block *text =
        PARAGRAPH(section, "<b>Yes</b> is a feature of the library's own. <b>Yes, untested</b> is "
                           "one that the library has and its adapter lacks. "
                           "<b>No</b> is one that the library lacks. So is <b>layered</b>, but "
                           "there the harness supplied it for the tests.");
    struct block *table = TABLE(section, "Feature");
    g_autoptr(GPtrArray) loops = g_ptr_array_new();
    bool has_unknown = false;
    for (guint i = 0; i < page->results->loops->len; i++) {
        struct loop_info *loop = page->results->loops->pdata[i];
        if (loop->capabilities->len == 0 || strcmp(loop->name, FLOOR_NAME) == 0)
            continue;
        g_ptr_array_add(loops, loop);
        table_add_column(table, false, "%s", loop->loop);
        has_unknown |= loop->unmapped == NULL;
    }
    if (has_unknown)
        block_append(text, " With *, only the adapter is known to lack it: the results do not say "
                           "whether the library does.");
    for (size_t i = 0; i < G_N_ELEMENTS(features) && loops->len > 0; i++) {
        cell_add(table, "%s", features[i][1]);
        for (guint j = 0; j < loops->len; j++)
            add_feature_cell(table, loops->pdata[j], features[i][0]);
    }
}
