// QuickJS has its timers in `os`, and a user's program expects them to be global.
globalThis.setTimeout = os.setTimeout;
globalThis.clearTimeout = os.clearTimeout;
