/* The program crashes, is ended by the library, or hangs. */

static void on_crash(int number)
{
    printf("it has died of signal %d\n", number);
    conclude(true);
}

static void on_library_exit(void)
{
    puts("the library has called exit()");
    conclude(true);
}

static void check_begin(void)
{
    const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGSYS};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        signal(fatal[i], on_crash);
    atexit(on_library_exit); //@ LIBRARY_EXITS
}

static void check_deadline(void)
{
    puts("it has not ended");
    conclude(true); //@ ENDS_IN_A_HANG
}
