/* The fault is a certain sequence of callbacks, which may end with the loop's end or a hang. */

static void note(const char *event)
{
    static size_t next;
    if (next > 0 && strstr(event, ": data") != NULL && strcmp(event, faulty_order[next - 1]) == 0)
        return; // Input may come in any number of pieces.
    puts(event);
    if (strcmp(event, faulty_order[next]) != 0 || faulty_order[++next] == NULL)
        conclude(faulty_order[next] == NULL);
}

static void check_call(const struct handle *h, const char *outcome)
{
    char event[256];
    const bool has_count = h->count > 0 && strcmp(outcome, "data") != 0;
    snprintf(event, sizeof event, has_count ? "%s: %s, %ld" : "%s: %s", h->name, outcome, h->count);
    note(event);
}

static void check_deadline(void)
{
    long total = 0;
    for (const struct handle *h = newest; h != NULL; h = h->older)
        total += h->count;
    char event[256];
    snprintf(event, sizeof event, "nothing more happens, and the counts add up to %ld", total);
    note(event);
}

static void check_end(void)
{
    note("the loop ends");
}
