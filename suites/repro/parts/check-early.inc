/* The suspect is a timer that runs before its delay is over. */

static void check_start(struct handle *h)
{
    h->started = now_ms();
    h->started_on_loop = loop_ms(); //@ MAY_USE_CACHED_TIME
}

static void check_call(struct handle *h, const char *outcome)
{
    if (strcmp(h->name, SUSPECT) != 0)
        return;
    double waited = now_ms() - h->started;
    if (loop_ms() - h->started_on_loop > waited) //@ MAY_USE_CACHED_TIME
        waited = loop_ms() - h->started_on_loop; //@ MAY_USE_CACHED_TIME
    printf("%s ran after %.3f ms\n", h->name, waited);
    if (waited <= h->delay - SLACK_MS)
        conclude(true);
    h->started += h->period;
    h->started_on_loop += h->period; //@ MAY_USE_CACHED_TIME
}
