// @ts-check
// `loopcheck run --trace` preloads this into Node. Before each callback it writes a row to standard
// output, so whatever the program prints follows the row of the callback that printed it. It only
// observes: it schedules nothing, and wraps none of the program's functions.
//
// A row is MARK, and then these fields with tabs between them and a newline after them: 1 or 0, the
// time in milliseconds, the phase, the callback, and where that was scheduled. A row with 0 is one
// of Node's own, which is shown only if it prints, or if a row with no fields follows it.
"use strict";
const asyncHooks = require("async_hooks");
const { Buffer } = require("buffer");
const fs = require("fs");
const path = require("path");
const process = require("process");
const { promiseHooks } = require("v8");

if (!promiseHooks) {
    fs.writeSync(2, "--trace needs Node 16.14 or later\n");
    process.exit(1);
}

const MARK = "\x1Eloopcheck\x1F";
const ROW_LIMIT = 10000;
const SCHEDULE_LIMIT = 100000;

/**
 * @typedef {object} Scheduled
 * @property {string} phase
 * @property {string} name the call that the program made
 * @property {string} place the file and line of that call, or empty
 * @property {boolean} shown
 * @property {object} [resource]
 * @property {boolean} [adopts] for a promise: its next job adopts the state of a thenable
 * @property {boolean} [isAdoption]
 */

/** @type {Record<string, string>} Any other kind of resource calls back from poll. */
const PHASES = {
    Timeout: "timers",
    Immediate: "check",
    TickObject: "ticks",
    Microtask: "microtasks",
    WRITEWRAP: "pending/poll",
    SHUTDOWNWRAP: "pending/poll",
    PIPECONNECTWRAP: "pending/poll",
    TCPCONNECTWRAP: "pending/poll",
    UDPSENDWRAP: "pending/poll",
};

/** @type {Scheduled} */
const OUTSIDE = { phase: "", name: "an event of `process`", place: "", shown: false };
/** @type {Map<number, Scheduled>} */
const resources = new Map();
/** @type {WeakMap<object, Scheduled>} */
const promises = new WeakMap();
const hrtime = process.hrtime.bigint;
const { writeSync } = fs;

let running = OUTSIDE;
let runningIsShown = false;
let [depth, rowCount, scheduleCount] = [0, 0, 0];
let start = hrtime();
/** @type {(() => unknown)[]} */
let stops = [];

/** @param {string[]} fields */
function writeRow(fields) {
    const row = Buffer.from(`${MARK}${fields.map((f) => f.replace(/\s/g, " ")).join("\t")}\n`);
    for (let done = 0; done < row.length;) {
        try {
            done += writeSync(1, row, done);
        } catch (error) {
            if (Object(error).code !== "EAGAIN") return;
        }
    }
}

/** @param {Scheduled} next */
function beginRow(next) {
    [running, runningIsShown] = [next, next.shown];
    const time = (Number(hrtime() - start) / 1e6).toFixed(3);
    writeRow([next.shown ? "1" : "0", time, next.phase, next.name, next.place]);
}

function stopTracing() {
    if (stops.length === 0) return;
    stops.splice(0).forEach((stop) => stop());
    beginRow({ phase: "", name: "(too many to trace)", place: "", shown: true });
}

/** @returns {NodeJS.CallSite[]} */
function captureStack() {
    const { prepareStackTrace, stackTraceLimit } = Error;
    Error.prepareStackTrace = (_error, frames) => frames;
    Error.stackTraceLimit = 40;
    const frames = /** @type {NodeJS.CallSite[]} */ (Object(new Error().stack));
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
    return frames;
}

/** @param {string} name */
function publicName(name) {
    return name.startsWith("importModuleDynamically") ? "import" : name.replace(/^.*\./, "");
}

/** Finds the innermost line of the program on the stack, and the function that it is calling. */
function findCaller() {
    if (++scheduleCount > SCHEDULE_LIMIT) stopTracing();
    const isHook = /^node:(async_hooks|internal\/(async|promise)_hooks)$/;
    /** @type {NodeJS.CallSite | undefined} */
    let callee;
    for (const frame of captureStack()) {
        const file = frame.getFileName() || "";
        if (frame.isAsync()) return undefined;
        if (file === __filename || isHook.test(file)) continue;
        if (file === "" || file.startsWith("node:")) {
            callee = frame;
            continue;
        }
        // The program's own code is running, whoever scheduled the callback.
        if (!runningIsShown && stops.length > 0) writeRow([]);
        runningIsShown = true;
        const name = path.basename(file.startsWith("file:") ? decodeURIComponent(file) : file);
        return {
            place: `${name}:${frame.getLineNumber()}`,
            callee: callee ? publicName(callee.getFunctionName() || "") : "",
            calleeFile: callee ? callee.getFileName() || "" : "",
        };
    }
}

/** @param {number} id @param {string} type @param {number} trigger @param {object} resource */
function onResource(id, type, trigger, resource) {
    if (type === "PROMISE") return;
    const caller = findCaller();
    const phase = PHASES[type] || "poll";
    // A server accepts a connection outside any callback.
    const origin = running === OUTSIDE
        ? resources.get(trigger) || { name: "", place: "" }
        : running;
    const { name, place } = caller ? { name: caller.callee, place: caller.place } : origin;
    const isQueued = phase === "ticks" || phase === "microtasks";
    const isDirect = caller !== undefined && caller.calleeFile.endsWith("/task_queues");
    const isLoading = caller !== undefined && caller.calleeFile.includes("/modules/");
    const shown = isQueued ? isDirect : place !== "" && !isLoading;
    resources.set(id, { phase, name: name || type, place, shown, resource });
}

/** @param {object} promise @param {object | undefined} parent */
function onPromise(promise, parent) {
    const caller = findCaller();
    const phase = "microtasks";
    if (caller) {
        const name = caller.callee || (parent ? "await" : "async function");
        const shown = caller.calleeFile === "";
        promises.set(promise, { phase, name, place: caller.place, shown, adopts: !parent });
    } else if (running.isAdoption) {
        const { place, shown } = running;
        promises.set(promise, { phase, name: "settle as the thenable did", place, shown });
    } else {
        const name = running.place ? running.name : "the top level of a module";
        const shown = running.shown && running.name === "finally"; // It chains one more job.
        promises.set(promise, { phase, name, place: running.place, shown });
    }
}

/** @param {Scheduled | undefined} scheduled */
function enter(scheduled) {
    if (++depth > 1) return;
    if (scheduled && scheduled.shown && ++rowCount > ROW_LIMIT) return stopTracing();
    beginRow(scheduled || { ...OUTSIDE, name: "Node's own callback" });
}

function leave() {
    if (depth > 0 && --depth === 0 && stops.length > 0) beginRow(OUTSIDE);
}

/** Node keeps a handle's close callback under this symbol. @param {object} resource */
function isClosing(resource) {
    const symbols = Object.getOwnPropertySymbols(resource);
    return symbols.some((symbol) => symbol.description === "handle_onclose");
}

/** @param {number} id */
function beforeResource(id) {
    const scheduled = resources.get(id);
    if (!scheduled) return;
    const closes = scheduled.resource !== undefined && isClosing(scheduled.resource);
    enter(closes ? { ...scheduled, phase: "close" } : scheduled);
}

/** A promise's first job runs its handler, if it has one. Any other calls a thenable's `then`.
 * @param {object} promise */
function beforePromise(promise) {
    const scheduled = promises.get(promise);
    if (!scheduled || !scheduled.adopts) enter(scheduled);
    else enter({ ...scheduled, name: "adopt a thenable", isAdoption: true });
    if (scheduled) scheduled.adopts = true;
}

function startTracing() {
    // A process that the program forks must not write rows too.
    process.execArgv.length = 0;
    captureStack(); // The first one is slow, which could make a timer due.
    const options = {
        init: onResource,
        before: beforeResource,
        after: (/** @type {number} */ id) => resources.has(id) && leave(),
        trackPromises: false, // Tracking marks each promise, and console.log would show the marks.
    };
    const hook = asyncHooks.createHook(options).enable();
    const stop = promiseHooks.createHook({ init: onPromise, before: beforePromise, after: leave });
    stops = [() => hook.disable(), () => stop()];
    start = hrtime();
    beginRow({ phase: "script", name: "the script", place: "", shown: false });
}

if (require("worker_threads").isMainThread) startTracing();
