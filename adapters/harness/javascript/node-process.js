// The statements of Node's host for signals, children and the end of the process.

const SIGNALS = ["SIGUSR2", "SIGHUP", "SIGTERM", "SIGWINCH"];
/** @type {Set<string>} */
const watchedSignals = new Set();

/** Returns the function that stops it. As the manual says, `removeListener` alone has no effect on
 * an event that is being emitted.
 * @param {string} event @param {() => void} callback @returns {() => void} */
function addListener(event, callback) {
    const process = require("process");
    let isActive = true;
    const listener = () => isActive && callback();
    process.on(event, listener);
    return () => {
        isActive = false;
        process.removeListener(event, listener);
    };
}

/** @type {Source} */
function watchSignal(callback, _number, { choice }) {
    const [process, timers] = [require("process"), require("timers")];
    const name = choice
        ? `SIG${choice.toUpperCase()}`
        : SIGNALS.find((s) => !watchedSignals.has(s));
    if (!name) throw setupError("cannot watch more than the limit of 4 signals");
    watchedSignals.add(name);
    const gate = new Gate();
    // A `signal` keeps the loop alive, and Node has no way to reference a listener.
    const keepAlive = timers.setTimeout(() => {}, 2 ** 31 - 1);
    const actions = {
        share: () => ({ gate: gate.state, signal: name }),
        can: () => gate.isOpen(),
        send: () => process.kill(process.pid, name),
        clear() {
            gate.close();
            stopListening();
            timers.clearTimeout(keepAlive);
        },
    };
    const stopListening = addListener(name, () => {
        Gate.countCall(actions);
        callback(1, "data");
    });
    return addMethods(actions, keepAlive, ["ref", "unref"]);
}

/** The children that have not been reported. */
class Children {
    constructor() {
        /** @type {Map<number, boolean>} by process ID, whether it waits for its input */
        this.waiting = new Map();
    }

    /** @param {string[]} command @param {number | "ignore"} stdio @param {Callback} callback
     * @returns {Actions} */
    start([program, ...args], stdio, callback) {
        const { spawn } = require("child_process");
        const child = spawn(program, args, { stdio: [stdio, stdio, "ignore"] });
        const pid = child.pid || 0;
        if (pid > 0) this.waiting.set(pid, stdio !== "ignore");
        if (stdio !== "ignore") require("fs").closeSync(stdio);
        child.on("error", () => callback(0, "error")).on("exit", (code, signal) => {
            this.waiting.delete(pid);
            const status = signal ? 256 + require("os").constants.signals[signal] : Number(code);
            callback(status, "success");
        });
        /** @type {Actions} */
        const actions = {
            can: (keyword) => keyword !== "kill" || this.waiting.has(pid),
            kill: (signal) => child.kill(signal),
            "hang-up"() {},
        };
        return addMethods(actions, child, ["ref", "unref"]);
    }

    areAtRest() {
        return [...this.waiting].every(([pid, waits]) =>
            (waits ? /^State:\t[^RD]/m : /^State:\tZ/m).test(readStatus(`/proc/${pid}`))
        );
    }
}

/** @param {string} folder of a process or a thread, which may have ended */
function readStatus(folder) {
    try {
        return require("fs").readFileSync(`${folder}/status`, "utf8");
    } catch (_error) {
        return "State:\tZ";
    }
}

/** A text that is the same in two calls only if all other threads have slept in between, or "". */
function sleepSignature() {
    const own = String(require("process").pid);
    const threads = require("fs").readdirSync("/proc/self/task").filter((id) => id !== own);
    const all = threads.map((id) => readStatus(`/proc/self/task/${id}`)).join("");
    return /^State:\t[RD]/m.test(all) ? "" : `asleep ${all.match(/ctxt_switches:.*/g)}`;
}

/** @param {Children} children @returns {boolean} whether all came to rest within 3 seconds */
function settle(children) {
    const unchanging = new Int32Array(new SharedArrayBuffer(4));
    for (let look = 0, before = ""; look < 3000; look++) {
        Atomics.wait(unchanging, 0, 0, 1);
        const now = sleepSignature();
        if (now !== "" && now === before && children.areAtRest()) return true;
        before = now;
    }
    return false;
}

/** @param {Children} children @returns {Record<string, Source>} */
function processSources(children) {
    return {
        "before-exit"(callback) {
            return { clear: addListener("beforeExit", () => callback()) };
        },
        child: (callback, status) =>
            children.start(["/bin/sh", "-c", `exit ${status}`], "ignore", callback),
        signal: watchSignal,
    };
}

/** @param {Children} children @returns {Record<string, Source>} */
function childSources(children) {
    return {
        "child-waiting": (callback, status, { answer }) =>
            children.start(
                ["/bin/sh", "-c", `read line; exit ${status}`],
                Number(answer),
                callback,
            ),
        "child-cat": (callback, _number, { answer }) =>
            children.start(["/bin/cat"], Number(answer), callback),
        "child-missing": (callback) =>
            children.start(["/proc/self/no-program"], "ignore", callback),
    };
}
