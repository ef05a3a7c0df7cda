/* The suspect is ready, and a chain of callbacks, each scheduled by the one before, goes on. */

static struct handle *victim;

static long current_link;

static long link_when_ready;

static void check_start(struct handle *h)
{
    h->link = current_link + 1;
    h->started = now_ms();
    if (strcmp(h->name, SUSPECT) == 0 && (victim == NULL || victim->state != ACTIVE)) {
        victim = h;
        link_when_ready = current_link;
    }
}

static void check_call(struct handle *h, const char *outcome)
{
    current_link = h->link++;
    bool is_ready = victim != NULL && victim != h && victim->state == ACTIVE;
    is_ready = is_ready && now_ms() >= victim->started + victim->delay + SLACK_MS; //@ SLACK_MS
    is_ready = is_ready && victim->sent > victim->count; //@ WAITS_FOR_INPUT
    if (!is_ready)
        link_when_ready = current_link;
    if (current_link - link_when_ready >= STARVING_LINKS) {
        printf("%s is ready, but %d links of a chain have run first\n", SUSPECT, STARVING_LINKS);
        conclude(true);
    }
}
