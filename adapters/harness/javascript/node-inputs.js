// The statements of Node's host that wait for something from outside the loop.

/** @returns {Record<string, Source>} */
function processSources() {
    const [process, timers] = [require("process"), require("timers")];
    const unusedSignals = ["SIGUSR2", "SIGHUP", "SIGTERM", "SIGWINCH"];
    return {
        "before-exit"(callback) {
            const listener = () => callback();
            process.on("beforeExit", listener);
            return { clear: () => process.removeListener("beforeExit", listener) };
        },
        child(callback, status) {
            const { spawn } = require("child_process");
            spawn("/bin/sh", ["-c", `exit ${status}`], { stdio: "ignore" }).on(
                "exit",
                (code, signal) =>
                    callback(signal ? 256 + require("os").constants.signals[signal] : Number(code)),
            );
        },
        signal(callback) {
            const name = unusedSignals.shift();
            if (!name) throw setupError("cannot watch more than the limit of 4 signals");
            const listener = () => callback(1);
            process.on(name, listener);
            // A `signal` keeps the loop alive, and Node has no way to reference a listener.
            const keepAlive = timers.setTimeout(() => {}, 2 ** 31 - 1);
            let active = true;
            return {
                send: () => active && process.kill(process.pid, name),
                clear() {
                    active = false;
                    process.removeListener(name, listener);
                    timers.clearTimeout(keepAlive);
                },
            };
        },
    };
}

/** @param {number} writer @param {() => void} stop @returns {Actions} */
function channelActions(writer, stop) {
    const fs = require("fs");
    let open = true;
    return {
        send: () => open && fs.writeSync(writer, "x"),
        "send-later"() {
            if (!open) return;
            const { spawn } = require("child_process");
            const script = "sleep 0.1; printf x";
            spawn("/bin/sh", ["-c", script], { stdio: ["ignore", writer, "ignore"] }).unref();
        },
        "hang-up"() {
            if (open) fs.closeSync(writer);
            open = false;
        },
        clear() {
            open = false;
            stop();
        },
    };
}

/** @param {DescriptorSources} descriptors @returns {Record<string, Source>} */
function channelSources(descriptors) {
    const { Socket } = require("net");
    if (descriptors.runtime !== "node") return {};
    const openChannel = () => /** @type {() => Channel} */ (descriptors.descriptors().channel)();

    /** @type {Source} */
    function stream(callback) {
        const { reader, writer } = openChannel();
        const socket = new Socket({ fd: reader, readable: true, writable: false });
        socket.on("data", (bytes) => callback(bytes.length)).on("end", () => callback(0));
        return channelActions(writer, () => socket.destroy());
    }

    /** @type {Source} */
    function watch(callback) {
        const { reader, writer } = openChannel();
        const onread = { buffer: require("buffer").Buffer.alloc(1), callback: () => callback(1) };
        const socket = new Socket(/** @type {object} */ ({ fd: reader, writable: false, onread }));
        socket.on("end", () => callback(0)).resume();
        return channelActions(writer, () => socket.pause().unref());
    }

    // Before Node 12, a socket cannot be made to read one byte at a time.
    const hasOnRead = parseInt(require("process").versions.node) >= 12;
    return hasOnRead ? { stream, watch, "watch-pipe": watch } : { stream };
}
