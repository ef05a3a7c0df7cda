// The interpreter of scenarios, in plain ECMAScript 2018. All that it needs from a runtime is in a
// Host. It never waits on the loop itself, so the scenario's main script is the real main script.

/**
 * @typedef {{keyword: string, end: number, number: number, word: string}} Statement
 * @typedef {{pool: number, statements: Statement[]}} Plan
 * @typedef {Record<string, () => unknown>} Actions what `clear`, `unref` and so on do to a handle
 * @typedef {(callback: (value?: number) => void, number: number) => Actions | void} Source
 *     `number` is the statement's own, with a time in milliseconds
 *
 * @typedef {object} Host
 * @property {() => number} now the monotonic clock, in nanoseconds
 * @property {(line: string) => void} print
 * @property {Record<string, Source>} sources by the keyword of the statement that schedules
 * @property {() => number} [cpuTime] what the process has used, in nanoseconds
 * @property {(size: number) => void} [setPoolVariable]
 * @property {(plan: Plan) => void} [prepare] is called before the script begins
 *
 * @typedef {object} DriverCalls what a host must add to be judged
 * @property {string[]} args the command's arguments
 * @property {() => string[]} describe the lines of the description, but for the capabilities
 * @property {(path: string) => string} readFile
 * @property {(path: string) => (text: string) => void} openOutput gives a blocking write
 * @property {() => void} quit ends the process at once, with status 0
 * @property {(callback: () => void) => void} [onExit] calls back when the loop has ended
 * @typedef {Host & DriverCalls} DriverHost
 *
 * @typedef {object} Observer
 * @property {(event: string, handle: number, statement: number, value?: number) => void} record
 * @property {() => void} flush is called whenever the loop could go to sleep
 * @property {(kind: "unsupported" | "error", message: string) => void} abort does not return
 */

const DEPTH_LIMIT = 100000;
const ACTIONS = ["clear", "refresh", "ref", "unref", "release", "send", "send-later", "hang-up"];
const MEASURES = ["within", "beyond", "on-time", "cpu-start", "cpu-under"];
const TIMERS = ["timeout", "interval"];

/** @param {string[]} lines @returns {Plan} */
function parsePlan(lines) {
    /** @type {Plan} */
    const plan = { pool: 0, statements: [] };
    for (const line of lines) {
        const [key, value, end, number, word = ""] = line.split(" ");
        if (key === "pool") plan.pool = Number(value);
        if (key !== "statement") continue;
        plan.statements.push({ keyword: value, end: Number(end), number: Number(number), word });
    }
    return plan;
}

class Interpreter {
    /** @param {Plan} plan @param {Host} host @param {Observer} observer */
    constructor(plan, host, observer) {
        this.plan = plan;
        this.host = host;
        this.observer = observer;
        /** @type {Map<string, {handle: number, actions: Actions}>} */
        this.named = new Map();
        /** How often each `first` and `at` has been reached. */
        this.reached = new Float64Array(plan.statements.length);
        /** @type {{owner: number, next: number, repeats: number}[]} The bodies that are open. */
        this.frames = [];
        /** @type {{handle: number, actions: Actions}[]} The holds since the last `release-all`. */
        this.holds = [];
        this.handleCount = 0;
        /** The ticks and microtasks that have yet to run. */
        this.queuedCount = 0;
    }

    start() {
        const { prepare } = this.host;
        if (prepare) this.attempt(() => prepare(this.plan));
        this.runBody(0, 0, 0);
    }

    /** @template T @param {() => T} call @returns {T | undefined} */
    attempt(call) {
        try {
            return call();
        } catch (error) {
            // A lack of descriptors or of memory is the machine's fault. Others are the runtime's.
            const { code = "", message } = /** @type {{code?: string, message: string}} */ (error);
            if (!["EMFILE", "ENFILE", "ENOMEM", "EAGAIN", "ESETUP"].includes(code)) throw error;
            this.observer.abort("error", message);
        }
    }

    /** @param {number} index */
    schedule(index) {
        const { keyword, number, word } = this.plan.statements[index];
        const source = this.host.sources[keyword];
        if (!source) return this.observer.abort("unsupported", `this runtime has no '${keyword}'`);
        const handle = ++this.handleCount;
        const queued = Number(keyword === "tick" || keyword === "micro");
        /** @param {unknown} [value] */
        const callback = (value) => {
            this.queuedCount -= queued;
            this.runBody(handle, index, typeof value === "number" ? value : 0);
        };
        this.queuedCount += queued;
        this.observer.record("schedule", handle, index);
        const isTimer = TIMERS.includes(keyword);
        const actions = this.attempt(() => source(callback, isTimer ? number / 1e6 : number));
        if (isTimer) this.observer.record("armed", handle, index);
        if (actions && keyword === "hold") this.holds.push({ handle, actions });
        if (actions && word) this.named.set(word, { handle, actions });
    }

    /** @param {number} index */
    act(index) {
        const { keyword, word } = this.plan.statements[index];
        const target = this.named.get(word);
        if (!target) return;
        const action = target.actions[keyword];
        if (!action) {
            return this.observer.abort("unsupported", `this runtime cannot ${keyword} '${word}'`);
        }
        this.observer.record(keyword === "send-later" ? "send" : keyword, target.handle, index);
        this.attempt(action);
        if (keyword === "refresh") this.observer.record("armed", target.handle, index);
    }

    /** @param {number} index */
    releaseAll(index) {
        for (const { handle, actions } of this.holds.splice(0)) {
            this.observer.record("release", handle, index);
            actions.release();
        }
    }

    /** @param {number} handle @param {number} index */
    measure(handle, index) {
        const { cpuTime } = this.host;
        const isOfCpu = this.plan.statements[index].keyword.startsWith("cpu-");
        this.observer.record("measure", handle, index, isOfCpu && cpuTime ? cpuTime() : 0);
    }

    /** @param {number} owner @param {number} times */
    enter(owner, times) {
        if (times === 0 || this.plan.statements[owner].end === owner + 1) return;
        if (this.frames.length === DEPTH_LIMIT) {
            const limit = `the limit of ${DEPTH_LIMIT} open calls and bodies`;
            this.observer.abort("error", `cannot go deeper than ${limit}`);
        }
        this.frames.push({ owner, next: owner + 1, repeats: times - 1 });
    }

    /** @param {number} nanoseconds */
    spin(nanoseconds) {
        for (const end = this.host.now() + nanoseconds; this.host.now() < end;);
    }

    /** @param {number} handle @param {number} index */
    execute(handle, index) {
        const { keyword, number } = this.plan.statements[index];
        const { setPoolVariable } = this.host;
        if (keyword === "log") this.observer.record("log", handle, index);
        else if (keyword === "spin") this.spin(number);
        else if (keyword === "call") this.enter(number, 1);
        else if (keyword === "repeat") this.enter(index, number);
        else if (keyword === "first") this.enter(index, Number(++this.reached[index] <= number));
        else if (keyword === "at") this.enter(index, Number(++this.reached[index] === number));
        else if (keyword === "release-all") this.releaseAll(index);
        else if (keyword === "pool-env" && setPoolVariable) setPoolVariable(number);
        else if (MEASURES.includes(keyword)) this.measure(handle, index);
        else if (ACTIONS.includes(keyword)) this.act(index);
        else if (keyword !== "def") this.schedule(index);
    }

    /** @param {number} handle @param {number} owner @param {number} value */
    runBody(handle, owner, value) {
        const { frames, observer, plan: { statements } } = this;
        observer.record("begin", handle, owner, value);
        if (handle === 0) observer.flush(); // From here on, a hang is not one of starting up.
        if (frames.length > 0) return; // The history shows that one callback ran inside another.
        for (this.enter(owner, 1); frames.length > 0;) {
            const frame = frames[frames.length - 1];
            const index = frame.next;
            if (index < statements[frame.owner].end) {
                frame.next = statements[index].end;
                this.execute(handle, index);
            } else if (frame.repeats-- > 0) {
                frame.next = frame.owner + 1;
            } else {
                frames.pop();
            }
        }
        observer.record("end", handle, owner);
        if (this.queuedCount === 0) observer.flush();
    }
}

/**
 * Gives `actions` those of the named methods that the runtime's own object has.
 * @param {Actions} actions @param {unknown} object @param {string[]} names
 */
function addMethods(actions, object, names) {
    const methods = /** @type {Actions} */ (Object(object));
    for (const name of names) {
        if (typeof methods[name] === "function") actions[name] = () => methods[name]();
    }
    return actions;
}

/**
 * Microtasks, and whichever of the usual timer functions `timers` has.
 * @param {object} timers
 */
function standardSources(timers) {
    const functions = /** @type {Record<string, (...args: unknown[]) => unknown>} */ (timers);
    /** @type {Record<string, Source>} */
    const sources = { micro: (callback) => void Promise.resolve().then(() => callback()) };
    for (const kind of ["Timeout", "Interval", "Immediate"]) {
        const [set, clear] = [functions[`set${kind}`], functions[`clear${kind}`]];
        if (!set || !clear) continue;
        sources[kind.toLowerCase()] = (callback, delay) => {
            const timer = kind === "Immediate" ? set(callback) : set(callback, delay);
            return addMethods({ clear: () => clear(timer) }, timer, ["refresh", "ref", "unref"]);
        };
    }
    return sources;
}

/** @returns {Host} A runtime of which only the web's globals are known. */
function webHost() {
    const clock = typeof performance === "object" ? performance : Date;
    return {
        now: () => clock.now() * 1e6,
        print: (line) => console.log("%s", line),
        sources: standardSources(globalThis),
    };
}
