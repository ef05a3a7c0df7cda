// The interpreter of scenarios, in plain ECMAScript 2018. All that it needs from a runtime is in a
// Host. It never waits on the loop itself, so the scenario's main script is the real main script.

/**
 * @typedef {object} Statement
 * @property {string} keyword
 * @property {number} end
 * @property {number} number
 * @property {string} word
 * @property {string} target the name that it acts on, if it also makes a handle
 * @property {string} choice
 * @typedef {{pool: number, statements: Statement[]}} Plan
 *
 * @typedef {(value?: number, outcome?: string) => void} Callback
 * @typedef {object} Call what a source is told about its statement
 * @property {string} choice
 * @property {string} answer what loopcheck has opened for it
 * @property {Actions} target
 * @property {(event: string, value?: number) => void} record an event of the new handle
 * @property {() => void} refuse says that the runtime's call has failed, so the body runs at once
 * @typedef {Record<string, (...args: any[]) => unknown>} Actions by keyword, what `clear`, `unref`
 *     and so on do to a handle. `can` may say that a statement does not apply to it now.
 * @typedef {(callback: Callback, number: number, call: Call) => Actions | void} Source
 *     `number` is the statement's own, with a time in milliseconds
 * @typedef {{handle: number, index: number, actions: Actions}} Handle
 *
 * @typedef {object} Host
 * @property {() => number} now the monotonic clock, in nanoseconds
 * @property {(line: string) => void} print
 * @property {Record<string, Source>} sources by the keyword of the statement that schedules
 * @property {() => number} [cpuTime] what the process has used, in nanoseconds
 * @property {(size: number) => void} [setPoolVariable]
 * @property {() => boolean} [settle] waits until all other threads and children are at rest
 * @property {Threads} [threads]
 * @property {(plan: Plan) => void} [prepare] is called before the script begins
 *
 * @typedef {object} DriverCalls what a host must add to be judged
 * @property {string[]} args the command's arguments
 * @property {() => string[]} describe the lines of the description, but for the capabilities
 * @property {(path: string) => string} readFile
 * @property {(path: string) => (text: string) => void} openOutput gives a blocking write
 * @property {() => string} [readAnswer] waits for a line from loopcheck
 * @property {() => void} [exit] does what a program does to exit with status 0
 * @property {string[]} [statements] the optional ones that it has beyond those of any host
 * @property {string[]} [capabilities] likewise
 * @property {() => void} quit ends the process at once, with status 0
 * @property {(callback: () => void) => void} [onExit] calls back when the loop has ended
 * @typedef {Host & DriverCalls} DriverHost
 *
 * @typedef {object} Observer
 * @property {(event: string, handle: number, statement: number, value?: number,
 *     outcome?: string) => void} record
 * @property {(handle: number, statement: number, target?: number) => string} ask
 * @property {(statement: number) => void} exit
 * @property {() => void} flush is called whenever the loop could go to sleep
 * @property {(kind: "unsupported" | "error", message: string) => void} abort does not return
 */

const DEPTH_LIMIT = 100000;
const MEASURES = ["within", "beyond", "on-time", "prompt", "cpu-start", "cpu-under"];
const TIMERS = ["timeout", "interval"];
const ACTIONS = "clear refresh ref unref release send send-later hang-up pause resume kill start"
    .split(" ");
/** loopcheck opens the connections of these, and is their peer. */
const OPENED = "open open-peer listen connect connect-nowhere child-waiting child-cat".split(" ");
const PEER_ACTIONS = "peer-write peer-read peer-shutdown peer-reset peer-connect".split(" ");
/** The answer of a `clear` that a `closed` event will follow. */
const CLOSES_LATER = 2;

/** @param {string[]} lines @returns {Plan} */
function parsePlan(lines) {
    /** @type {Plan} */
    const plan = { pool: 0, statements: [] };
    for (const line of lines) {
        const [key, value, end, number, word = ""] = line.split(" ");
        if (key === "pool") plan.pool = Number(value);
        const last = plan.statements[plan.statements.length - 1];
        if (key === "target" || key === "choice") last[key] = value;
        if (key !== "statement") continue;
        const rest = { word, target: "", choice: "" };
        plan.statements.push({ keyword: value, end: Number(end), number: Number(number), ...rest });
    }
    return plan;
}

class Interpreter {
    /** @param {Plan} plan @param {Host} host @param {Observer} observer */
    constructor(plan, host, observer) {
        this.plan = plan;
        this.host = host;
        this.observer = observer;
        /** @type {Map<string, Handle>} */
        this.named = new Map();
        /** How often each `first` and `at` has been reached. */
        this.reached = new Float64Array(plan.statements.length);
        /** @type {{owner: number, next: number, repeats: number, outcome: string}[]} */
        this.frames = [];
        /** @type {Handle[]} The holds since the last `release-all`. */
        this.holds = [];
        /** @type {Handle} */
        this.running = { handle: 0, index: 0, actions: {} };
        this.handleCount = 0;
        /** The ticks and microtasks that have yet to run. */
        this.queuedCount = 0;
    }

    start() {
        const { prepare } = this.host;
        if (prepare) this.attempt(() => prepare(this.plan));
        this.runBody(this.running, 0, "");
    }

    /** @template T @param {() => T} call @returns {T | undefined} */
    attempt(call) {
        try {
            return call();
        } catch (error) {
            // A lack of descriptors or of memory is the machine's fault. Others are the runtime's.
            const { code = "", message } = /** @type {{code?: string, message: string}} */ (error);
            if (code === "EUNSUPPORTED") return void this.observer.abort("unsupported", message);
            if (!["EMFILE", "ENFILE", "ENOMEM", "EAGAIN", "ESETUP"].includes(code)) throw error;
            this.observer.abort("error", message);
        }
    }

    /** @param {string} name @param {string} keyword @returns {Handle | undefined} */
    findTarget(name, keyword) {
        const target = keyword === "accept" ? this.running : this.named.get(name);
        return target && (!target.actions.can || target.actions.can(keyword)) ? target : undefined;
    }

    /** @param {number} index */
    schedule(index) {
        const { observer } = this;
        const { keyword, number, word, choice, target: name } = this.plan.statements[index];
        const source = this.host.sources[keyword];
        if (!source) return observer.abort("unsupported", `this runtime has no '${keyword}'`);
        const hasTarget = name !== "" || keyword === "accept";
        const target = hasTarget ? this.findTarget(name, keyword) : { handle: 0, actions: {} };
        if (!target) return;
        const handle = this.handleCount + 1;
        const answer = OPENED.includes(keyword) ? observer.ask(handle, index, target.handle) : "-";
        if (answer === "") return;
        if (keyword === "watch-reuse") observer.record("clear", target.handle, index);

        /** @type {Handle} */
        const made = { handle: ++this.handleCount, index, actions: {} };
        const queued = Number(keyword === "tick" || keyword === "micro");
        /** @type {Callback} */
        const callback = (value, outcome) => {
            this.queuedCount -= queued;
            this.runBody(made, typeof value === "number" ? value : 0, outcome || "");
        };
        /** @type {Call["record"]} */
        const record = (event, value) => {
            observer.record(event, handle, index, value);
            if (event === "closed") observer.flush();
        };
        this.queuedCount += queued;
        record("schedule", target.handle);
        const isTimer = TIMERS.includes(keyword);
        const refuse = () => {
            observer.record("answered", handle, index, 0, "error");
            this.enter(index, 1, "error");
        };
        const call = { choice, answer, target: target.actions, record, refuse };
        const start = () => source(callback, isTimer ? number / 1e6 : number, call);
        made.actions = this.attempt(start) || {};
        if (isTimer) record("armed");
        if (keyword === "hold") this.holds.push(made);
        if (word) this.named.set(word, made);
    }

    /** @param {Handle} target @param {string} keyword */
    isPeers(target, keyword) {
        const isOpened = OPENED.includes(this.plan.statements[target.index].keyword) ||
            this.plan.statements[target.index].keyword === "accept";
        return isOpened && [...PEER_ACTIONS, "send", "hang-up"].includes(keyword);
    }

    /** @param {number} index */
    act(index) {
        const { observer } = this;
        const { keyword, word, number } = this.plan.statements[index];
        const target = this.findTarget(word, keyword);
        if (!target) return;
        if (this.isPeers(target, keyword)) return void observer.ask(target.handle, index);
        const { [keyword]: action, closesLater } = target.actions;
        if (!action) {
            return observer.abort("unsupported", `this runtime cannot ${keyword} '${word}'`);
        }
        const value = keyword === "clear" && closesLater && closesLater() ? CLOSES_LATER : 0;
        observer.record(keyword === "send-later" ? "send" : keyword, target.handle, index, value);
        this.attempt(() => action(number));
        if (keyword === "refresh") observer.record("armed", target.handle, index);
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

    /** @param {number} index */
    interrupt(index) {
        this.observer.record("disturb", 0, index);
        Threads.interrupt();
    }

    /** @param {number} owner @param {number} times @param {string} outcome that `on` asks about */
    enter(owner, times, outcome = this.frames[this.frames.length - 1].outcome) {
        if (times === 0 || this.plan.statements[owner].end === owner + 1) return;
        if (this.frames.length === DEPTH_LIMIT) {
            const limit = `the limit of ${DEPTH_LIMIT} open calls and bodies`;
            this.observer.abort("error", `cannot go deeper than ${limit}`);
        }
        this.frames.push({ owner, next: owner + 1, repeats: times - 1, outcome });
    }

    /** @param {number} nanoseconds */
    spin(nanoseconds) {
        for (const end = this.host.now() + nanoseconds; this.host.now() < end;);
    }

    /** @param {number} handle @param {number} index @param {string} outcome */
    execute(handle, index, outcome) {
        const { keyword, number, choice } = this.plan.statements[index];
        const { setPoolVariable, settle, threads } = this.host;
        if (keyword === "log") this.observer.record("log", handle, index);
        else if (keyword === "spin") this.spin(number);
        else if (keyword === "call") this.enter(number, 1);
        else if (keyword === "repeat") this.enter(index, number);
        else if (keyword === "first") this.enter(index, Number(++this.reached[index] <= number));
        else if (keyword === "at") this.enter(index, Number(++this.reached[index] === number));
        else if (keyword === "on") this.enter(index, Number(outcome === choice));
        else if (keyword === "release-all") this.releaseAll(index);
        else if (keyword === "exit") this.observer.exit(index);
        else if (keyword === "pool-env" && setPoolVariable) setPoolVariable(number);
        else if (keyword === "settle" && settle) {
            settle() && this.observer.record("settle", 0, index);
        } else if (keyword === "thread" && threads) {
            this.attempt(() => threads.start(index, this.named));
        } else if (keyword === "interrupt" && threads) this.interrupt(index);
        else if (keyword === "join" && threads) threads.join();
        else if (MEASURES.includes(keyword)) this.measure(handle, index);
        else if (ACTIONS.includes(keyword) || PEER_ACTIONS.includes(keyword)) this.act(index);
        else if (keyword !== "def") this.schedule(index);
    }

    /** @param {Handle} running @param {number} value @param {string} outcome */
    runBody(running, value, outcome) {
        const { frames, observer, plan: { statements } } = this;
        const { handle, index: owner } = running;
        observer.record("begin", handle, owner, value, outcome);
        this.running = running;
        if (handle === 0) observer.flush(); // From here on, a hang is not one of starting up.
        if (frames.length > 0) return; // The history shows that one callback ran inside another.
        for (this.enter(owner, 1, outcome); frames.length > 0;) {
            const frame = frames[frames.length - 1];
            const index = frame.next;
            if (index < statements[frame.owner].end) {
                frame.next = statements[index].end;
                this.execute(handle, index, frame.outcome);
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
