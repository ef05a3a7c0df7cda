// The two ways to run the interpreter: as a driver, which records a history for loopcheck to judge,
// and alone, which prints the labels.

/** @returns {DriverHost | undefined} A further runtime needs a host, and one line here. */
function findHost() {
    if (typeof require === "function") return nodeHost();
    if ("scriptArgs" in globalThis && "os" in globalThis) return quickjsHost();
}

/** Tries each plain source once, since a runtime may have a function and not implement it.
 * @param {DriverHost} host */
function findCapabilities({ sources, capabilities = [], statements = [] }) {
    /** @type {Record<string, string>} */
    const names = { micro: "microtask", hold: "job", work: "job" };
    const [present, missing] = [new Set(["exit", ...capabilities]), new Set()];
    const call = { choice: "", answer: "", target: {}, record() {}, refuse() {} };
    for (const [keyword, source] of Object.entries(sources)) {
        const name = names[keyword] || keyword;
        if (statements.includes(keyword)) continue;
        try {
            const actions = source(() => {}, 1, call) || {};
            present.add(name);
            if (keyword === "timeout" && actions.refresh) present.add("restart");
            if (keyword === "timeout" && actions.unref) present.add("unref");
        } catch (error) {
            if (Object(error).code === "ESETUP") throw error;
            missing.add(name);
        }
    }
    return [...present].filter((name) => !missing.has(name));
}

/** @param {DriverHost} host @param {string[]} capabilities */
function findOptionalStatements(host, capabilities) {
    const statements = ["within", "beyond", "on-time", "prompt", "release-all", "on"];
    statements.push(...host.statements || []);
    if (host.cpuTime) statements.push("cpu-start", "cpu-under");
    if (host.setPoolVariable) statements.push("pool-env");
    if (host.settle) statements.push("settle");
    if (host.exit) statements.push("exit");
    if (host.threads) statements.push("thread", "await", "join", "interrupt");
    if (capabilities.includes("watch")) {
        statements.push("watch", "watch-pipe", "send-later");
    }
    return statements;
}

/** @param {DriverHost} host @param {(text: string) => void} write */
function describe(host, write) {
    write("protocol 1\n");
    try {
        const capabilities = findCapabilities(host);
        const statements = findOptionalStatements(host, capabilities);
        write(`${host.describe().join("\n")}\n`);
        write(`native ${capabilities.join(" ")}\nstatements ${statements.join(" ")}\n`);
    } catch (error) {
        write(`error ${Object(error).message}\n`);
    }
    host.quit();
}

/** @param {DriverHost} host @param {(text: string) => void} write @returns {Observer} */
function historyWriter(host, write) {
    let unwritten = host.onExit ? "" : "implicit-exit\n";
    function flush() {
        write(unwritten);
        unwritten = "";
    }
    /** @type {Observer["record"]} */
    function record(event, handle, statement, value = 0, outcome = "") {
        const line = `${event} ${Math.round(host.now())} ${handle} ${statement} ${value}`;
        unwritten += outcome ? `${line} ${outcome}\n` : `${line}\n`;
        // Other threads write to the pipe too, and it keeps only 4096 bytes together.
        if (unwritten.length > 3968) flush();
    }
    return {
        record,
        flush,
        ask(handle, statement, target) {
            record("ask", handle, statement, target);
            flush();
            return host.readAnswer ? host.readAnswer() : "";
        },
        exit(statement) {
            record("quit", 0, statement);
            flush();
            if (host.exit) host.exit();
        },
        abort(kind, message) {
            write(`${unwritten}${kind} ${message}\n`);
            host.quit();
        },
    };
}

/** @param {DriverHost} host */
function runAsDriver(host) {
    const [command, outputPath, planPath] = host.args;
    const write = host.openOutput(outputPath);
    if (command === "describe") return describe(host, write);

    const observer = historyWriter(host, write);
    if (host.onExit) {
        host.onExit(() => {
            observer.record("exit", 0, 0);
            observer.flush();
        });
    }
    new Interpreter(parsePlan(host.readFile(planPath).split("\n")), host, observer).start();
}

/** @param {Plan} plan @param {Host} host */
function runAlone(plan, host) {
    /** @param {string} message @returns {never} */
    function fail(message) {
        throw new Error(message);
    }
    new Interpreter(plan, host, {
        record(event, _handle, statement) {
            if (event === "log") host.print(plan.statements[statement].word);
        },
        flush() {},
        ask: (_handle, statement) =>
            fail(`'${plan.statements[statement].keyword}' needs loopcheck as its peer`),
        exit: () => ("exit" in host ? Object(host).exit() : fail("this runtime has no 'exit'")),
        abort: (_kind, message) => fail(message),
    }).start();
}

/** @param {string[]} [planLines] a scenario to run alone */
function main(planLines) {
    const host = findHost();
    if (planLines) return runAlone(parsePlan(planLines), host || webHost());
    if (!host) throw new Error("there is no host for this runtime");
    runAsDriver(host);
}
