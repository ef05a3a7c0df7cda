// The statements of Node's host that watch a descriptor.

/** @param {number} writer @param {() => void} stop @returns {Actions} */
function channelActions(writer, stop) {
    const fs = require("fs");
    const gate = new Gate();
    return {
        share: () => ({ gate: gate.state, fd: writer }),
        can: (keyword) => gate.isOpen() || keyword === "clear",
        send: () => fs.writeSync(writer, "x"),
        "send-later"() {
            const { spawn } = require("child_process");
            const script = "sleep 0.1; printf x";
            spawn("/bin/sh", ["-c", script], { stdio: ["ignore", writer, "ignore"] }).unref();
        },
        "hang-up"() {
            gate.close();
            fs.closeSync(writer);
        },
        clear() {
            gate.close();
            stop();
        },
    };
}

/** @param {DescriptorSources} descriptors */
function openChannel(descriptors) {
    return /** @type {() => Channel} */ (descriptors.descriptors().channel)();
}

/** Reads one byte in each callback. @param {Channel} channel @param {Callback} callback */
function watchChannel({ reader, writer }, callback) {
    let state = "reading";
    const socket = socketWithReader({ fd: reader, writable: false }, 1, () => call(1, "data"));
    const actions = channelActions(writer, () => {
        state = "ended";
        socket.pause().unref();
    });
    const { can } = actions;
    /** @type {Callback} */
    function call(value, outcome) {
        if (outcome === "end") state = "ended";
        Gate.countCall(actions);
        callback(value, outcome);
    }
    socket.on("end", () => call(0, "end")).resume();
    return Object.assign(addMethods(actions, socket, ["ref", "unref"]), {
        /** @param {string} keyword */
        can(keyword) {
            if (keyword === "pause") return state === "reading";
            if (keyword === "resume") return state === "paused";
            return ["ref", "unref", "watch-reuse"].includes(keyword)
                ? state !== "ended"
                : can(keyword);
        },
        pause() {
            state = "paused";
            socket.pause();
        },
        resume() {
            state = "reading";
            socket.resume();
        },
        giveUpDescriptor() {
            actions.clear();
            socket.destroy();
            return reader;
        },
    });
}

/** A socket that reads into one buffer. Unlike others, it stops reading as soon as it is paused.
 * @param {object} options @param {number} size @param {(bytes: Uint8Array) => void} onData */
function socketWithReader(options, size, onData) {
    const buffer = require("buffer").Buffer.alloc(size);
    /** @param {number} count */
    const callback = (count) => void onData(buffer.subarray(0, count));
    const { Socket } = require("net");
    return new Socket(/** @type {object} */ ({ ...options, onread: { buffer, callback } }));
}

/** @param {DescriptorSources} descriptors @returns {Record<string, Source>} */
function channelSources(descriptors) {
    const { Socket } = require("net");
    if (descriptors.runtime !== "node") return {};

    /** @type {Source} */
    function stream(callback) {
        const { reader, writer } = openChannel(descriptors);
        const socket = new Socket({ fd: reader, readable: true, writable: false });
        const actions = channelActions(writer, () => socket.destroy());
        socket.on("data", (bytes) => {
            Gate.countCall(actions);
            callback(bytes.length, "data");
        });
        socket.on("end", () => callback(0, "end"));
        return actions;
    }

    /** @type {Source} */
    const watch = (callback) => watchChannel(openChannel(descriptors), callback);

    // Before Node 12, a socket cannot be made to read one byte at a time.
    const hasOnRead = parseInt(require("process").versions.node) >= 12;
    return hasOnRead ? { stream, watch, "watch-pipe": watch } : { stream };
}

/** Opens a pipe again under a given free number. Node has no dup2(2), so this fills the lower ones.
 * @param {number} reader @param {number} number */
function reopenAs(reader, number) {
    const fs = require("fs");
    const { O_RDONLY, O_NONBLOCK } = fs.constants;
    const opened = [reader];
    let fd;
    while ((fd = fs.openSync(`/proc/self/fd/${reader}`, O_RDONLY | O_NONBLOCK)) < number) {
        opened.push(fd);
    }
    opened.forEach((other) => fs.closeSync(other));
    if (fd !== number) throw setupError("cannot reuse a descriptor");
    return fd;
}

/** @param {DescriptorSources} descriptors @returns {Record<string, Source>} */
function watcherSources(descriptors) {
    return {
        "watch-file"(callback, _number, { refuse }) {
            const reader = require("fs").openSync(require("process").execPath, "r");
            try {
                return watchChannel({ reader, writer: -1 }, callback);
            } catch (error) {
                if (Object(error).code !== "ERR_INVALID_FD_TYPE") throw error;
                refuse();
                return { can: () => false };
            }
        },
        "watch-reuse"(callback, _number, { target }) {
            const { reader, writer } = openChannel(descriptors);
            const number = Number(target.giveUpDescriptor());
            return watchChannel({ reader: reopenAs(reader, number), writer }, callback);
        },
    };
}
