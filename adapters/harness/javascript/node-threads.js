// The statements of Node's host for other threads, which are workers, and for wake-ups.

const THREAD_LIMIT = 64;

/**
 * What another thread needs to act on a handle: one of the last three members says how it sends.
 * @typedef {{handle: number, gate?: Int32Array, fd?: number, signal?: string, channel?: string}} Shared
 * @typedef {{index: number, named: Map<string, Shared>}} ThreadTask
 */

/** Lets other threads send to a handle until it is closed, and tells them of its callbacks. */
class Gate {
    constructor() {
        /** Whether it is closed, the sends in progress, and the callbacks so far. */
        this.state = new Int32Array(
            typeof SharedArrayBuffer === "function"
                ? new SharedArrayBuffer(12)
                : new ArrayBuffer(12),
        );
    }

    isOpen() {
        return this.state[0] === 0;
    }

    /** No send follows this call. */
    close() {
        Atomics.store(this.state, 0, 1);
        while (Atomics.load(this.state, 1) > 0);
    }

    /** @param {Actions} actions */
    static countCall(actions) {
        const { gate } = /** @type {{gate: Int32Array}} */ (actions.share());
        Atomics.add(gate, 2, 1);
        if (Atomics.notify) Atomics.notify(gate, 2);
    }
}

/** A wake-up is a message, since that is what a worker has to wake the main thread. @type {Source} */
function watchWakeUps(callback) {
    const channel = `wake-up ${Math.random()}`;
    const receiver = new BroadcastChannel(channel);
    const sender = new BroadcastChannel(channel);
    Object(sender).unref();
    const gate = new Gate();
    const actions = {
        share: () => ({ gate: gate.state, channel }),
        can: () => gate.isOpen(),
        send: () => sender.postMessage(0),
        clear() {
            gate.close();
            receiver.close();
            sender.close();
        },
    };
    receiver.onmessage = () => {
        Gate.countCall(actions);
        callback(1);
    };
    return addMethods(actions, receiver, ["ref", "unref"]);
}

/** The whole program of a worker. It uses nothing from outside this function. */
function runWorker() {
    const [fs, process, threads] = [require("fs"), require("process"), require("worker_threads")];
    /** @type {{busy: Int32Array, port: any, output: number, firstSecond: number, statements: Statement[]}} */
    const { busy, port, output, firstSecond, statements } = threads.workerData;
    /** @type {Map<string, BroadcastChannel>} */
    const channels = new Map();
    let callsAtSend = 0;

    function now() {
        const [seconds, nanoseconds] = process.hrtime();
        return (seconds - firstSecond) * 1e9 + nanoseconds;
    }
    /** @param {string} event @param {Shared} target @param {number} index */
    function record(event, { handle }, index) {
        if (output >= 0) fs.writeSync(output, `thread ${event} ${now()} ${handle} ${index}\n`);
    }
    /** @param {Shared} target */
    function deliver({ fd, signal, channel = "" }) {
        if (fd !== undefined) return fs.writeSync(fd, "x");
        if (signal) return process.kill(process.pid, signal);
        const sender = channels.get(channel) || new BroadcastChannel(channel);
        channels.set(channel, sender);
        sender.postMessage(0);
    }
    /** @param {Shared} target @param {Int32Array} gate @param {number} index */
    function send(target, gate, index) {
        callsAtSend = Atomics.load(gate, 2);
        Atomics.add(gate, 1, 1);
        if (Atomics.load(gate, 0) === 0) {
            record("send", target, index);
            deliver(target);
            record("sent", target, index);
        }
        Atomics.sub(gate, 1, 1);
    }
    /** @param {number} nanoseconds */
    function spin(nanoseconds) {
        if (nanoseconds >= 1e6) Atomics.wait(busy, 0, 1, nanoseconds / 1e6);
        else for (const end = now() + nanoseconds; now() < end;);
    }
    /** @param {number} owner @param {ThreadTask["named"]} named */
    function runBody(owner, named) {
        for (let index = owner + 1; index < statements[owner].end; index = statements[index].end) {
            const { keyword, number, word } = statements[index];
            const target = named.get(word);
            if (keyword === "repeat") { for (let i = 0; i < number; i++) runBody(index, named); }
            else if (keyword === "spin") spin(number);
            else if (keyword === "interrupt") {
                record("disturb", { handle: 0 }, index);
                deliver({ handle: 0, signal: "SIGALRM" });
            } else if (!target) continue;
            else if (keyword === "send" && target.gate) send(target, target.gate, index);
            else if (keyword === "await" && target.gate) Atomics.wait(target.gate, 2, callsAtSend);
            else if (keyword === "release") {
                record("release", target, index);
                if (target.fd !== undefined) deliver(target);
            }
        }
    }
    for (;;) {
        Atomics.store(busy, 0, 0);
        Atomics.notify(busy, 0);
        while (Atomics.load(busy, 0) === 0) Atomics.wait(busy, 0, 0);
        const { index, named } = Object(threads.receiveMessageOnPort(port)).message;
        runBody(index, named);
    }
}

/** A worker takes some 30 ms to start, so they are started ahead of the script, and used again. */
class Threads {
    /** @param {number} firstSecond the epoch of the history's times */
    constructor(firstSecond) {
        this.firstSecond = firstSecond;
        /** The descriptor of the history, if there is one. */
        this.output = -1;
        /** @type {Statement[]} */
        this.statements = [];
        /** @type {{busy: Int32Array, port: {postMessage(task: ThreadTask): void}}[]} */
        this.workers = [];
    }

    /** @param {Plan} plan */
    prepare({ statements }) {
        this.statements = statements;
        if (statements.some(({ keyword }) => keyword === "interrupt")) {
            require("process").on("SIGALRM", () => {});
        }
        const count = statements.filter(({ keyword }) => keyword === "thread").length;
        for (let i = 0; i < Math.min(count, THREAD_LIMIT); i++) this.addWorker();
        this.join();
    }

    /** The kernel gives the signal to the main thread if that can take it. */
    static interrupt() {
        const process = require("process");
        process.kill(process.pid, "SIGALRM");
    }

    addWorker() {
        if (this.workers.length === THREAD_LIMIT) {
            throw setupError(`cannot run more than the limit of ${THREAD_LIMIT} threads at once`);
        }
        const { MessageChannel, Worker } = require("worker_threads");
        const { port1, port2: port } = new MessageChannel();
        const busy = new Int32Array(new SharedArrayBuffer(4)).fill(1);
        const { statements, output, firstSecond } = this;
        const workerData = { busy, port, statements, output, firstSecond };
        new Worker(`(${runWorker})()`, { eval: true, workerData, transferList: [port] }).unref();
        this.workers.push({ busy, port: port1 });
        return this.workers[this.workers.length - 1];
    }

    /** @param {Int32Array} busy */
    static awaitIdle(busy) {
        while (Atomics.load(busy, 0) === 1) Atomics.wait(busy, 0, 1);
    }

    /** @param {number} index @param {Map<string, Handle>} handles */
    start(index, handles) {
        /** @type {ThreadTask["named"]} */
        const named = new Map();
        for (const { word } of this.statements.slice(index + 1, this.statements[index].end)) {
            const target = handles.get(word);
            if (!target) continue;
            if (!target.actions.share) throw unsupportedError(`a worker cannot act on '${word}'`);
            named.set(word, { handle: target.handle, ...Object(target.actions.share()) });
        }
        const idle = this.workers.find(({ busy }) => Atomics.load(busy, 0) === 0);
        const { busy, port } = idle || this.addWorker();
        Threads.awaitIdle(busy);
        port.postMessage({ index, named });
        Atomics.store(busy, 0, 1);
        Atomics.notify(busy, 0);
    }

    join() {
        this.workers.forEach(({ busy }) => Threads.awaitIdle(busy));
    }
}
