// The statements of Node's host for connections, on net.Socket and net.Server.

/** Byte N of each direction of a stream is N modulo this. */
const PATTERN_PERIOD = 251;
const READ_SIZE = 65536;

/** @param {number} offset @param {number} count */
function patternBytes(offset, count) {
    const period = Array.from({ length: PATTERN_PERIOD }, (_, i) => (offset + i) % PATTERN_PERIOD);
    return require("buffer").Buffer.alloc(count, Uint8Array.from(period));
}

/** One end of a connection. It reads only once it is resumed. */
class Connection {
    /** @param {Callback} callback @param {Call} call
     * @param {(onData: (bytes: Uint8Array) => void) => import("net").Socket} open */
    constructor(callback, call, open) {
        this.callback = callback;
        this.written = this.received = 0;
        this.isReading =
            this.hasEnded =
            this.isShutDown =
            this.isCleared =
            this.isClosed =
                false;
        this.socket = open((bytes) => this.onData(bytes)).pause();
        this.isConnecting = this.socket.connecting;
        this.isConnected = !this.isConnecting;
        this.socket.on("connect", () => this.endConnect("success"));
        this.socket.on("end", () => this.endInput("end"));
        this.socket.on(
            "error",
            () => this.isConnecting ? this.endConnect("error") : this.endInput("error"),
        );
        this.socket.on("close", () => {
            // This is how Node says that a connect was given up.
            if (this.isConnecting) this.endConnect("error");
            this.isClosed = true;
            if (this.isCleared) call.record("closed");
        });
    }

    /** @param {string} outcome */
    endConnect(outcome) {
        this.isConnecting = false;
        this.isConnected = outcome === "success";
        this.callback(0, outcome);
    }

    /** @param {Uint8Array} bytes */
    onData(bytes) {
        const isRight = patternBytes(this.received, bytes.length).equals(bytes);
        this.received += bytes.length;
        this.callback(bytes.length, isRight ? "data" : "wrong");
    }

    /** A socket has one "error" event for both directions. @param {string} outcome */
    endInput(outcome) {
        const wasReading = this.isReading;
        this.isReading = false;
        this.hasEnded = true;
        if (wasReading) this.callback(0, outcome);
    }

    /** @param {string} keyword */
    can(keyword) {
        const isOpen = this.isConnected && !this.isCleared;
        if (keyword === "pause") return this.isReading;
        if (keyword === "resume") {
            return isOpen && !this.isReading && !this.hasEnded && !this.socket.destroyed;
        }
        if (keyword === "write" || keyword === "shutdown") return isOpen && !this.isShutDown;
        return !this.isCleared;
    }

    /** @param {Callback} callback @returns {(error?: Error | null) => void} */
    static completion(callback) {
        return (error) => callback(0, error ? "error" : "success");
    }

    /** @returns {Actions} */
    actions() {
        const { socket } = this;
        /** @type {Actions} */
        const actions = {
            can: (keyword) => this.can(keyword),
            closesLater: () => !this.isClosed,
            clear: () => {
                this.isCleared = true;
                this.isReading = false;
                socket.destroy();
            },
            pause: () => {
                this.isReading = false;
                socket.pause();
            },
            resume: () => {
                this.isReading = true;
                socket.resume();
            },
            write: (callback, count) => {
                socket.write(patternBytes(this.written, count), Connection.completion(callback));
                this.written += count;
            },
            shutdown: (callback) => {
                this.isShutDown = true;
                socket.end(Connection.completion(callback));
            },
        };
        return addMethods(actions, socket, ["ref", "unref"]);
    }
}

/** @type {Source} */
function openConnection(callback, _number, call) {
    const isPipe = call.choice === "pipe" || Boolean(call.target.isPipe);
    const isWriter = call.choice === "pipe";
    const directions = { readable: !isWriter, writable: !isPipe || isWriter };
    const options = { fd: Number(call.answer), allowHalfOpen: true, ...directions };
    const connection = new Connection(
        callback,
        call,
        (onData) => socketWithReader(options, READ_SIZE, onData),
    );
    connection.hasEnded = !directions.readable;
    connection.isShutDown = !directions.writable;
    const actions = connection.actions();
    if (!isWriter) return actions;
    /** @type {Actions["can"]} */
    const can = (keyword) => keyword !== "shutdown" && connection.can(keyword);
    return { ...actions, can, isPipe() {} };
}

/** @type {Source} */
function connect(callback, _number, call) {
    const isPort = /^\d+$/.test(call.answer);
    const address = isPort
        ? { host: "127.0.0.1", port: Number(call.answer) }
        : { path: call.answer.replace(/^@/, "\0") };
    return new Connection(
        callback,
        call,
        (onData) => socketWithReader({ allowHalfOpen: true }, READ_SIZE, onData).connect(address),
    ).actions();
}

/** Node accepts each connection itself. One that the body does not take is closed. @type {Source} */
function listen(callback, _number, { answer }) {
    const server = require("net").createServer({ allowHalfOpen: true, pauseOnConnect: true });
    /** @type {import("net").Socket[]} */
    const offered = [];
    server.on("connection", (socket) => {
        offered.push(socket);
        callback(0, "success");
        offered.splice(0).forEach((left) => left.destroy());
    });
    server.on("error", () => callback(0, "error")).listen({ fd: Number(answer) });
    /** @type {Actions} */
    const actions = {
        can: (keyword) =>
            keyword === "peer-connect" ||
            (server.listening && keyword !== "resume" &&
                (keyword !== "accept" || offered.length > 0)),
        take: () => offered.pop(),
        clear: () => server.close(),
    };
    return addMethods(actions, server, ["ref", "unref"]);
}

/** An accepted socket has no `onread`, so it cannot be paused without buffering. @type {Source} */
function accept(callback, _number, call) {
    const socket = /** @type {import("net").Socket} */ (call.target.take());
    const actions = new Connection(callback, call, (onData) => socket.on("data", onData)).actions();
    delete actions.pause;
    return actions;
}

/** @param {string} keyword @returns {Source} */
function request(keyword) {
    return (callback, number, { target }) => {
        if (!target[keyword]) throw unsupportedError(`this runtime cannot ${keyword} a 'stream'`);
        target[keyword](callback, number);
    };
}

/** @returns {Record<string, Source>} */
function streamSources() {
    return {
        open: openConnection,
        "open-peer": openConnection,
        listen,
        accept,
        connect,
        "connect-nowhere": connect,
        write: request("write"),
        shutdown: request("shutdown"),
    };
}
