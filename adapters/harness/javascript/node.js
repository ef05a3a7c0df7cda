// The host for Node 10 and later, and for Deno and Bun, which have Node's modules.

const DESCRIPTOR_LIMIT = 10000;

/**
 * Makes descriptors without waiting on the loop.
 * @typedef {object} Descriptors
 * @property {(count: number) => void} reserve says that so many will be needed
 * @property {() => number} readable gives one with a byte waiting
 * @property {() => number} empty gives a pipe that is open for reading and writing
 * @property {() => Channel} [channel]
 */

/** @typedef {{reader: number, writer: number}} Channel two descriptors that do not block */

/** @param {string} message */
function setupError(message) {
    return Object.assign(new Error(message), { code: "ESETUP" });
}

/** @param {string} message */
function unsupportedError(message) {
    return Object.assign(new Error(message), { code: "EUNSUPPORTED" });
}

/** @returns {Descriptors} Node has neither pipe(2) nor socketpair(2), so these are named pipes. */
function namedPipes() {
    const fs = require("fs");
    /** @type {number[]} */
    const spare = [];

    /** @param {number} count */
    function reserve(count) {
        const prefix = `${require("os").tmpdir()}/loopcheck-${Math.random()}`;
        const paths = Array.from({ length: count }, (_, i) => `${prefix}-${i}`);
        try {
            require("child_process").execFileSync("mkfifo", ["-m", "600", ...paths], {
                stdio: "pipe",
            });
            for (const path of paths) spare.push(fs.openSync(path, "r+"));
        } catch (error) {
            const [cause] = String(Object(error).stderr || error).split("\n");
            throw setupError(`cannot make a named pipe: ${cause}`);
        } finally {
            paths.filter((path) => fs.existsSync(path)).forEach((path) => fs.unlinkSync(path));
        }
    }
    function empty() {
        if (spare.length === 0) reserve(64);
        return /** @type {number} */ (spare.pop());
    }
    function readable() {
        const fd = empty();
        fs.writeSync(fd, "x");
        return fd;
    }
    function channel() {
        const { O_RDONLY, O_WRONLY, O_NONBLOCK } = fs.constants;
        const both = empty();
        const reader = fs.openSync(`/proc/self/fd/${both}`, O_RDONLY | O_NONBLOCK);
        const writer = fs.openSync(`/proc/self/fd/${both}`, O_WRONLY | O_NONBLOCK);
        fs.closeSync(both);
        return { reader, writer };
    }
    return { reserve, readable, empty, channel };
}

/** @returns {Record<string, (...args: (number | Int32Array)[]) => number>} */
function openLibc() {
    const signatures = {
        socketpair: ["i32", "i32", "i32", "pointer"],
        pipe: ["pointer"],
        write: ["i32", "pointer", "usize"],
    };
    const isBun = "bun" in require("process").versions;
    /** @type {Record<string, object>} */
    const symbols = {};
    for (const [name, types] of Object.entries(signatures)) {
        const parameters = types.map((type) => type === "pointer" ? "buffer" : type);
        symbols[name] = isBun ? { args: types, returns: "i32" } : { parameters, result: "i32" };
    }
    const ffi = isBun ? require("bun:ffi") : Deno;
    return ffi.dlopen("libc.so.6", symbols).symbols;
}

/** @returns {Descriptors} Bun can watch only a socket, and it and Deno can call libc for one. */
function libcDescriptors() {
    const [AF_UNIX, SOCK_STREAM] = [1, 1];
    const libc = openLibc();
    const pair = new Int32Array(2);
    return {
        reserve() {},
        readable() {
            if (libc.socketpair(AF_UNIX, SOCK_STREAM, 0, pair) !== 0) {
                throw setupError("cannot make a pair of sockets");
            }
            libc.write(pair[1], new Int32Array(1), 1);
            return pair[0];
        },
        empty() {
            if (libc.pipe(pair) !== 0) throw setupError("cannot make a pipe");
            // Deno's `fs` knows only the descriptors that it has opened itself.
            return require("fs").openSync(`/proc/self/fd/${pair[0]}`, "r+");
        },
    };
}

/** The statements that need descriptors. */
class DescriptorSources {
    /** @param {string} runtime */
    constructor(runtime) {
        this.runtime = runtime;
        /** @type {Descriptors | undefined} */
        this.maker = undefined;
        this.count = 0;
        /** @type {(() => void)[]} */
        this.releases = [];
    }

    descriptors() {
        if (++this.count > DESCRIPTOR_LIMIT) {
            throw setupError(`cannot use more than the limit of ${DESCRIPTOR_LIMIT} descriptors`);
        }
        if (!this.maker) this.maker = this.runtime === "node" ? namedPipes() : libcDescriptors();
        return this.maker;
    }

    /** @param {Plan} plan */
    prepare({ statements }) {
        const needsOne = /^(io|close|hold|watch|watch-pipe|watch-reuse|stream)$/;
        const count = statements.filter(({ keyword }) => needsOne.test(keyword)).length;
        const repeats = statements.filter(({ keyword }) => keyword === "repeat");
        const guess = repeats.reduce((sum, { number }) => sum + number, count + 8);
        if (count > 0) this.descriptors().reserve(Math.min(guess, 2000));
    }

    /** @param {object} options */
    openSocket(options) {
        const { Socket } = require("net");
        const fd = this.descriptors().readable();
        if (this.runtime !== "bun") return new Socket({ ...options, fd });
        return new Socket(options).connect(/** @type {never} */ ({ fd }));
    }

    /** Clearing does not destroy the socket, as that would add a close callback.
     * @param {Callback} callback @returns {Actions} */
    io(callback) {
        let active = true;
        const clear = () => {
            active = false;
            socket.pause().unref();
        };
        const onByte = () => {
            clear();
            callback();
            return false;
        };
        // Node 10 and an old Bun ignore `onread`. The others honour it, and then emit no "data".
        // A new Bun that is given both reads in spite of a pause.
        const onread = { buffer: require("buffer").Buffer.alloc(1), callback: onByte };
        const socket = this.openSocket(this.runtime === "bun" ? {} : { onread });
        socket.on("data", onByte);
        return { clear, ref: () => active && socket.ref(), unref: () => socket.unref() };
    }

    /** @param {Callback} callback */
    close(callback) {
        this.openSocket({}).on("close", () => callback()).destroy();
    }

    /** @param {Callback} callback @returns {Actions} */
    hold(callback) {
        const fs = require("fs");
        const fd = this.descriptors().empty();
        fs.read(fd, require("buffer").Buffer.alloc(1), 0, 1, null, () => callback(0, "success"));
        let released = false;
        const release = () => {
            if (!released) fs.writeSync(fd, "x");
            released = true;
        };
        this.releases.push(release);
        return { release, share: () => ({ fd }) };
    }
}

/** @param {string} runtime @param {DescriptorSources} descriptors @param {Children} children */
function nodeSources(runtime, descriptors, children) {
    const [fs, net] = [require("fs"), require("net")];
    const anyFile = fs.openSync("/dev/null", "r");
    const sources = standardSources(require("timers"));
    sources.tick = (callback) => require("process").nextTick(callback);
    sources.work = (callback) => {
        let isWaiting = false;
        function start() {
            isWaiting = true;
            fs.fstat(anyFile, () => {
                isWaiting = false;
                callback(0, "success");
            });
        }
        start();
        return { start, release() {}, can: (keyword) => keyword !== "start" || !isWaiting };
    };
    sources.io = (callback) => descriptors.io(callback);
    sources.close = (callback) => descriptors.close(callback);
    sources.hold = (callback) => descriptors.hold(callback);
    // A connect that fails at once reports from the pending phase, but on Bun from a tick.
    if (runtime !== "bun") {
        sources.pending = (callback) =>
            void net.connect("/dev/null/none").on("error", () => callback());
    }
    Object.assign(sources, processSources(children), channelSources(descriptors));
    // Deno looks for a signal's listeners on another thread, some time after it was caught. A `send`
    // and a later `clear` are then a race, which can kill the process.
    if (runtime === "deno") delete sources.signal;
    return sources;
}

/** The sources that only later releases of Node itself have, with what they need declared.
 * @param {number} major Node's, or 0 @param {DescriptorSources} descriptors @param {Children} children */
function optionalSources(major, descriptors, children) {
    /** @type {Record<string, Source>} */
    const sources = {};
    /** @type {[string[], string[]]} */
    const [actions, capabilities] = [[], []];
    if (major >= 16) {
        Object.assign(
            sources,
            streamSources(),
            childSources(children),
            watcherSources(descriptors),
        );
        Object.assign(sources, { "signal-of": watchSignal, wake: watchWakeUps });
        actions.push(...PEER_ACTIONS, "pause", "resume", "kill", "start");
        capabilities.push("write-queue", "shutdown", "spawn", "wake-up", "unref-input");
    }
    return { sources, capabilities, statements: [...Object.keys(sources), ...actions] };
}

/** Reads one line from loopcheck, which writes it in one piece. */
function readAnswer() {
    const ANSWERS = 5;
    const buffer = require("buffer").Buffer.alloc(4096);
    const length = require("fs").readSync(ANSWERS, buffer, 0, buffer.length, null);
    return buffer.toString("utf8", 0, length).trim();
}

/** @param {number} fd @param {string} text */
function writeAll(fd, text) {
    const bytes = require("buffer").Buffer.from(text);
    for (let done = 0; done < bytes.length;) {
        done += require("fs").writeSync(fd, bytes, done, bytes.length - done);
    }
}

/** @returns {DriverHost} */
function nodeHost() {
    const [fs, process] = [require("fs"), require("process")];
    const runtime = ["deno", "bun"].find((name) => name in process.versions) || "node";
    const descriptors = new DescriptorSources(runtime);
    const major = runtime === "node" ? parseInt(process.versions.node) : 0;
    const children = new Children();
    const optional = optionalSources(major, descriptors, children);
    const [firstSecond] = process.hrtime();
    const threads = major >= 16 ? new Threads(firstSecond) : undefined;
    return {
        now() {
            const [seconds, nanoseconds] = process.hrtime();
            return (seconds - firstSecond) * 1e9 + nanoseconds;
        },
        // Unlike console.log, this schedules nothing.
        print: (line) => writeAll(1, `${line}\n`),
        sources: { ...nodeSources(runtime, descriptors, children), ...optional.sources },
        statements: optional.statements,
        capabilities: optional.capabilities,
        threads,
        settle: major > 0 ? () => settle(children) : undefined,
        readAnswer,
        cpuTime() {
            const { user, system } = process.cpuUsage();
            return (user + system) * 1000;
        },
        setPoolVariable: (size) => process.env.UV_THREADPOOL_SIZE = String(size),
        prepare(plan) {
            if (plan.pool > 0) process.env.UV_THREADPOOL_SIZE = String(plan.pool);
            descriptors.prepare(plan);
            if (threads) threads.prepare(plan);
        },
        args: process.argv.slice(2),
        describe: () => [
            `name ${runtime}`,
            `version ${process.versions[runtime]}`,
            `profile ${runtime === "node" ? "node" : "core"}`,
            "resolution 1000000 coarse",
        ],
        readFile: (path) => fs.readFileSync(path, "utf8"),
        openOutput(path) {
            const fd = fs.openSync(path, "w");
            if (threads) threads.output = fd;
            return (text) => writeAll(fd, text);
        },
        exit() {
            process.removeAllListeners("exit");
            process.exit(0);
        },
        quit() {
            process.removeAllListeners("exit");
            descriptors.releases.forEach((release) => release()); // An exit waits for the pool.
            process.exit(0);
        },
        onExit: (callback) => process.on("exit", (status) => status === 0 && callback()),
    };
}
