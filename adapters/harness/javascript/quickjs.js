// The host for QuickJS. `qjs --std` makes its modules `std` and `os` global.

/**
 * @typedef {{puts(text: string): void, flush(): void, readAsString(): string}} QuickFile
 * @typedef {object} QuickGlobals
 * @property {string[]} scriptArgs
 * @property {{out: QuickFile, open(path: string, mode: string): QuickFile,
 *     popen(command: string, mode: string): QuickFile, loadFile(path: string): string,
 *     exit(status: number): void}} std
 * @property {{now(): number, getpid(): number, pipe(): number[] | null, close(fd: number): void,
 *     write(fd: number, bytes: ArrayBuffer, start: number, count: number): number,
 *     setReadHandler(fd: number, callback: (() => void) | null): void}} os
 */

/** @param {QuickGlobals["os"]} os @param {() => void} callback @returns {Actions} */
function quickjsIo(os, callback) {
    const pipe = os.pipe();
    // The loop waits in select(2), which takes no higher number.
    if (!pipe || pipe[0] >= 1024) throw setupError("cannot make a pipe that QuickJS can watch");
    os.write(pipe[1], new ArrayBuffer(1), 0, 1);
    os.close(pipe[1]);
    let active = true;
    const clear = () => {
        if (!active) return;
        active = false;
        os.setReadHandler(pipe[0], null);
        os.close(pipe[0]);
    };
    os.setReadHandler(pipe[0], () => {
        clear();
        callback();
    });
    return { clear };
}

/** @param {QuickFile} file @param {string} text */
function quickjsWrite(file, text) {
    file.puts(text);
    file.flush();
}

/** @returns {DriverHost} */
function quickjsHost() {
    const { std, os, scriptArgs } = /** @type {QuickGlobals} */ (Object(globalThis));
    const start = os.now();
    return {
        now: () => (os.now() - start) * 1e6,
        print: (line) => quickjsWrite(std.out, `${line}\n`),
        sources: { ...standardSources(os), io: (callback) => quickjsIo(os, callback) },
        args: scriptArgs.slice(1),
        describe() {
            // A script can learn the version only from the help text.
            const help = std.popen(`/proc/${os.getpid()}/exe --help`, "r").readAsString();
            const [, version] = /version (\S+)/.exec(help) || ["", "unknown"];
            return ["name quickjs", `version ${version.replace(/-/g, ".")}`, "resolution 1000000"];
        },
        readFile: (path) => std.loadFile(path),
        openOutput(path) {
            const file = std.open(path, "w");
            return (text) => quickjsWrite(file, text);
        },
        quit: () => std.exit(0),
    };
}
