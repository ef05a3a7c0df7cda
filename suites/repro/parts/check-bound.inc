/* A measurement of the scenario misses its bound in every try. */

static int tries;

static int good_tries;

static void measure(double ms, double low, double high)
{
    printf("try %d took %.2f ms\n", ++tries, ms);
    good_tries += ms >= low && ms <= high;
}

static double took_ms;

static double cpu_start_ms;

static double cpu_ms(void)
{
    return clock() * 1e3 / CLOCKS_PER_SEC;
}

static void check_start(struct handle *h)
{
    h->started = now_ms(); //@ took_ms
}

static void check_call(const struct handle *h, const char *outcome)
{
    took_ms = now_ms() - h->started; //@ took_ms
}

static void check_end(void)
{
    conclude(tries > 0 && good_tries == 0);
}
