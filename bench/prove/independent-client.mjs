// A check on loopbench's client that shares no code and no method with it.
//   node independent-client.mjs serve     is an echo server on $PORT
//   node independent-client.mjs measure   starts that server, loads it as stream-echo does, and
//                                         prints its CPU time for each request, in nanoseconds,
//                                         and the requests a second
import { Buffer } from "node:buffer";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import net from "node:net";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";

const CONNECTIONS = 100;
const REQUEST = Buffer.alloc(64, "x");
const WARM_UP_MS = 500;
const TIMED_MS = 2000;
const NS_PER_TICK = 1e7; // /proc counts in hundredths of a second

let answers = 0;

/** @returns {void} */
function serve() {
    const server = net.createServer({ noDelay: true }, (socket) => {
        socket.on("error", () => socket.destroy()).pipe(socket);
    });
    server.listen(Number(process.env.PORT), "127.0.0.1", () => {
        console.log(/** @type {net.AddressInfo} */ (server.address()).port);
    });
}

/**
 * @param {number} pid
 * @returns {number} its user and system time, in nanoseconds
 */
function cpuTime(pid) {
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]
        .split(" ");
    return (Number(fields[11]) + Number(fields[12])) * NS_PER_TICK;
}

/**
 * Sends a request, and another after each answer.
 * @param {number} port
 * @returns {net.Socket}
 */
function keepBusy(port) {
    let received = 0;
    /** @type {(count: number) => boolean} */
    const callback = (count) => {
        received += count;
        if (received === REQUEST.length) {
            received = 0;
            answers++;
            socket.write(REQUEST);
        }
        return true;
    };
    const onread = { buffer: Buffer.alloc(REQUEST.length), callback };
    const socket = net.connect({ port, host: "127.0.0.1", onread });
    socket.setNoDelay().write(REQUEST);
    return socket;
}

/** @returns {Promise<void>} */
async function measure() {
    const server = spawn(process.execPath, [process.argv[1], "serve"], {
        env: { ...process.env, PORT: "0" },
    });
    const [port] = await once(server.stdout, "data");
    const pid = Number(server.pid);
    const sockets = Array.from(
        { length: CONNECTIONS },
        () => keepBusy(Number(port)),
    );
    await sleep(WARM_UP_MS);

    const cpuBefore = cpuTime(pid), began = performance.now();
    answers = 0;
    await sleep(TIMED_MS);
    const seconds = (performance.now() - began) / 1000;
    console.log((cpuTime(pid) - cpuBefore) / answers, answers / seconds);
    for (const socket of sockets) socket.destroy();
    server.kill();
}

if (process.argv[2] === "serve") serve();
else await measure();
