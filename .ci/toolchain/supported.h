/*
 * The build preprocesses this first, to refuse a target on which verdicts would be wrong.
 *
 * loopcheck's child replaces functions of libc by their names. A 32-bit libc has a second set of
 * names for 64-bit time, such as __clock_gettime64, and each library chooses its set when it is
 * compiled. Its calls could then go past the simulated clock, however loopcheck itself was built.
 * The replacements also know only the names and extensions of glibc.
 */
#if __SIZEOF_POINTER__ != 8
#error "loopcheck needs a 64-bit target: on others, a library can go past its simulated clock"
#else

#include <features.h>
#if !defined __GLIBC__ || defined __UCLIBC__
#error "loopcheck needs glibc, whose functions it replaces to simulate the clock and failures"
#endif

#endif
