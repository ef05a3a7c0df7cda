/* The loop uses the processor while it has only to wait. */

static void check_end(void)
{
    const double used = clock() * 1e3 / CLOCKS_PER_SEC;
    printf("it has used %.0f ms of processor time\n", used);
    conclude(used > SPINNING_CPU_MS);
}

static void check_deadline(void)
{
    check_end();
}
