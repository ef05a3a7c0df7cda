/* The suspect is called though it is not waiting for anything. */

static void check_call(const struct handle *h, const char *outcome)
{
    printf("%s%s\n", h->name, h->state != ACTIVE ? ", though it is not active" : "");
    if (h->state != ACTIVE && strcmp(h->name, SUSPECT) == 0)
        conclude(true);
}
