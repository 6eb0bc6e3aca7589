"""A Node client's requests have the lines that made them."""

import subprocess

import pytest
from conftest import ROOT, in_soak
from marked_clients import (assert_lines_are_as_marked, assert_stacks_change_nothing, duplicate,
                            lines, write)

# A package, so that none of its lines is the user's.
LIBRARY = """const http = require("node:http"), http2 = require("node:http2");
const url = process.env.MISFIRE_SANDBOX_URL + "/process";
const post = (command) => ({ method: "POST", body: JSON.stringify({ command }) });
const pause = (time) => new Promise((resolve) => setTimeout(resolve, time));
const agent = new http.Agent({ keepAlive: true, maxSockets: 3 });
const ended = (stream) => new Promise((resolve, reject) =>
  stream.on("error", reject).on("close", resolve).on("response", (reply) => reply.resume?.()));
let session;
exports.url = url;
exports.post = post;
exports.viaFetch = async (command) => {
  await pause(1);
  await (await fetch(url, post(command))).text();
};
exports.viaHttp = async (command) => {
  await pause(1);
  await ended(http.request(url, { method: "POST", agent }).end(post(command).body));
};
exports.viaHttp2 = (command) => pause(1).then(() => {
  session ??= http2.connect(url);
  const stream = session.request({ ":method": "POST", ":path": "/process" });
  return ended(stream.end(post(command).body).resume());
});
exports.close = () => session?.close();
exports.retrying = async function retrying(command) {
  for (;;) try { return await exports.viaFetch(command); } catch { await pause(10); }
};
exports.later = (command) => new Promise((resolve) =>
  setTimeout(() => exports.retrying(command).then(() => resolve())));
const jobs = [];
let worker;
exports.queued = (command) => new Promise((resolve) => {
  jobs.push(() => exports.viaFetch(command).then(resolve));
  worker ??= setInterval(() => jobs.shift()?.(), 100);
}).finally(() => command.endsWith("last") && clearInterval(worker));
"""
IMPORT = 'import * as api from "api";\n'
END = 'await api.retrying("./job");\n'


@pytest.fixture(autouse=True)
def library(misfire, node):
    write(misfire, "node_modules/api/index.js", LIBRARY)


def duplicate_in(misfire, code, name="job.mjs"):
    write(misfire, name, code)
    return duplicate(misfire, ["node", name])


def test_each_way_to_ask_has_its_line(misfire):
    found = duplicate_in(misfire, IMPORT + """
import { execFile, execSync, spawnSync } from "node:child_process";
import { promisify } from "node:util";
const curl = (command) => ["-s", api.url, "-d", api.post(command).body];
await fetch(api.url, api.post("echo @"));
await promisify(execFile)("curl", curl("echo @"));
spawnSync("curl", curl("echo @"));
execSync(`curl -s ${api.url} -d '{"command": "echo @"}'`);
await new Promise((resolve) => setTimeout(() => {
  api.viaHttp("echo @").then(resolve);
}));
await Promise.all([
  api.viaHttp2("echo @"),
  api.viaHttp2("echo @"),
]);
api.close();
await api.queued("echo @");
await api.queued("echo @ last");
""" + END)
    assert_lines_are_as_marked(found, 9)


@pytest.mark.soak
@pytest.mark.parametrize("way", ["viaFetch", "viaHttp", "viaHttp2"])
def test_each_of_sixty_concurrent_requests_has_its_own_line(misfire, way):
    found = duplicate_in(misfire, IMPORT + f"const send = api.{way};" + """
async function awaits(i) { await null; await send(`echo @ ${i}`); }
await Promise.all(Array.from({ length: 15 }, (_, i) => [
  awaits(i),
  send(`echo @ ${i}`),
  Promise.resolve().then(() => send(`echo @ ${i}`)),
  new Promise((resolve) => setTimeout(() => resolve(send(`echo @ ${i}`)))),
]).flat());
api.close();
""" + END)
    assert_lines_are_as_marked(found, 60)


def test_the_site_of_a_duplicate_is_the_loop_and_not_its_helper(misfire):
    found = duplicate_in(misfire, IMPORT + """class Box {
  async exec(command) { await api.viaFetch(command); }
}
async function withRetry(action) {
  for (let attempt = 0; attempt < 2; attempt++) {
    try { return await action(); } catch { continue; }
  }
}
await withRetry(() => new Box().exec("./job"));
""")
    assert (found["site"]["line"], found["site"]["function"]) == (7, "withRetry")
    for stack in found["request"], found["retry"]:
        assert [(frame["line"], frame["function"]) for frame in stack["frames"]] == [
            (3, "Box.exec"), (10, "<anonymous>"), (7, "withRetry"), (10, "<module>")]
        assert not any("only_started" in frame for frame in stack["frames"])


@pytest.mark.soak
def test_a_loop_of_calls_that_block_is_the_site_too(misfire):
    found = duplicate_in(misfire, """const { execFileSync } = require("node:child_process");
const { url, post } = require("api");
function run(command) { execFileSync("curl", ["-s", url, "-d", post(command).body]); }
function deploy() {
  for (const _ of [1, 2]) try { return run("./job"); } catch { continue; }
}
for (const _ of [1]) deploy();
""", "job.cjs")
    assert (found["site"]["line"], found["site"]["function"]) == (5, "deploy")
    assert lines(found["retry"]) == [3, 5, 7] and found["retry"]["command_line"][0] == "curl"
    assert found["retry"]["frames"][-1]["function"] == "<module>"


@pytest.mark.parametrize("code, only_started", [
    ('await api.later("./job");', None),
    in_soak('api.later("./job");\nawait api.viaFetch("true");', True),
    in_soak('const job = api.later("./job");\nawait Promise.all([job, api.later("true")]);', True),
])
def test_behind_a_callback_a_line_is_waiting_only_if_that_is_certain(misfire, code, only_started):
    found = duplicate_in(misfire, IMPORT + code)
    assert (found["site"]["line"], found["site"].get("only_started")) == (2, only_started)
    assert only_started or found["advice"].startswith("The retry is a library's: retrying in api/")


@pytest.mark.soak
def test_a_refused_connection_has_its_line(misfire):
    write(misfire, "job.mjs", IMPORT + """await api.viaHttp("./first").catch(() => {});
""")
    result = misfire.run(["node", "job.mjs"], faults=[{"on": "sandbox.exec", "fault": "refuse"}])
    assert result.finding("truthful_outcome")["site"]["line"] == 2


def test_stacks_change_no_trace_hash(misfire):
    write(misfire, "job.mjs", IMPORT + """import { execSync } from "node:child_process";
await api.viaHttp(`echo ${crypto.randomUUID()} ${Math.random()} ${Date.now()}`);
await api.viaHttp2("true");
api.close();
try { execSync("false"); } catch (error) { console.log(error.stack, Error.stackTraceLimit); }
""" + END)
    assert_stacks_change_nothing(misfire, ["node", "job.mjs"])


@pytest.mark.soak
@pytest.mark.parametrize("client", [
    ["node", "--enable-source-maps", "out/job.mjs"],
    ["node", "--no-warnings", "--experimental-transform-types", "job.mts"],
])
def test_a_source_map_gives_the_line_as_it_was_written(misfire, client):
    write(misfire, "job.mts", IMPORT + "interface Job {\n  command: string;\n}\n" + END)
    if "out/job.mjs" in client:
        flags = "--noCheck --sourceMap --module nodenext --outDir out job.mts".split()
        subprocess.run([ROOT / "tests/node_modules/.bin/tsc", *flags],
                       cwd=misfire.folder, check=True)
    site = duplicate(misfire, client)["site"]
    assert (site["file"], site["line"], site["function"]) == ("job.mts", 5, "<module>")


@pytest.mark.soak
def test_a_loaders_own_source_map_is_used(misfire):
    found = duplicate_in(misfire, IMPORT + """Error.prepareStackTrace = (error, [site]) =>
  `${error}\\n    at f (${site?.getFileName()}:${site?.getLineNumber() - 3}:1)`;
""" + END)
    assert found["site"]["line"] == 1
