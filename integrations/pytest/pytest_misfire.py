"""A pytest plugin. The `misfire` fixture gives a test a fresh world of fakes, and `--misfire`
searches each test for faults that break it.

The wheel installs all of it. For the fixture alone, copy this file beside your tests and put
`pytest_plugins = ["pytest_misfire"]` in conftest.py. PYTEST_DONT_REWRITE
"""

# Debian's pluggy has no types, and so pytest.hookimpl has none.
# mypy: allow-untyped-decorators
from __future__ import annotations

import ast
import glob
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from fnmatch import fnmatchcase
from functools import cache
from http.client import HTTPConnection
from importlib import metadata
from pathlib import Path
from typing import Any

import pytest

Json = dict[str, Any]

WORLD = "/worlds/default"
TOO_LATE = (
    "misfire: the test modules were imported with your own settings, so a client that they made "
    "would reach your own service. Name the fixture as a parameter of the test, or add "
    "`-p pytest_misfire -o misfire_fixture=true` to the command.")
REACHED_A_FAKE = (
    "misfire: this test has no misfire fixture, but reached a fake through a client that was made "
    "earlier. To reach your own service, make the client in the test.")


def program() -> str:
    """The one in the variable MISFIRE, or else the wheel's, or else the one on PATH."""
    if "MISFIRE" in os.environ:
        return os.environ["MISFIRE"]
    installed = (file for wheel in metadata.distributions(name="misfire")
                 for file in wheel.files or () if file.name == "misfire")
    return next((os.path.abspath(file.locate()) for file in installed), "misfire")


@contextmanager
def serving() -> Iterator[str]:
    """Runs `misfire serve`, and gives the HOST:PORT of its control API."""
    try:
        server = subprocess.Popen([program(), "serve"], stdout=subprocess.PIPE, text=True)
    except OSError as error:
        raise pytest.UsageError(f"misfire: cannot run {program()}: {error.strerror}. Put it on "
                                "PATH, or name it in the variable MISFIRE") from error
    with server:
        try:
            words = shlex.split(server.stdout.readline() if server.stdout else "")
            if not words:
                raise RuntimeError("misfire serve did not start")
            yield words[1].partition("http://")[2]
        finally:
            server.terminate()


def call(address: str, method: str, path: str, body: Json | None = None) -> Json:
    connection = HTTPConnection(address, timeout=60)
    try:
        connection.request(method, path, json.dumps(body or {}))
        response = connection.getresponse()
        reply: Json = json.load(response)
    finally:
        connection.close()
    if response.status >= 400:
        raise ValueError(f"misfire: {reply['error']}")
    return reply


class World:
    def __init__(self, address: str, options: Json) -> None:
        made = call(address, "PUT", WORLD, options)
        self._address = address
        self.env: dict[str, str] = made["env"]
        self._unverified = False
        self._mistakes: list[str] = []

    def _call(self, method: str, action: str, body: Json | None = None) -> Json:
        return call(self._address, method, WORLD + action, body)

    def arm(self, on: str, fault: str, **more: Any) -> None:
        """Arms a fault, with the keys of a scenario. Write `for` as `for_`."""
        keys = {key.rstrip("_"): value for key, value in more.items()}
        self._call("POST", "/faults", {"faults": [{"on": on, "fault": fault, **keys}]})
        self._unverified = True

    def advance(self, duration: str) -> None:
        self._call("POST", "/clock", {"advance": duration})

    def baseline(self, answer: object = "") -> None:
        """Keeps what has happened as the fault-free run, with its answer, and starts over."""
        self._call("POST", "/baseline", {"ok": answer})

    def reset(self) -> None:
        self._note_mistakes()
        self._call("POST", "/reset")

    def ledger(self) -> Json:
        return self._call("GET", "/ledger")

    def verify(self, answer: object = "", error: object = None) -> None:
        """Fails the test unless every invariant held, given the client's answer or its error."""
        claim = {"ok": answer} if error is None else {"error": str(error)}
        verdict = self._call("POST", "/verdict", claim)
        self._unverified = False
        if verdict["verdict"] != "pass":
            pytest.fail(verdict["text"], pytrace=False)

    def _note_mistakes(self) -> None:
        """verify() would have failed on a fault that never fired."""
        if self._unverified:
            self._mistakes.append("a fault was armed, but verify() was not called after it")
            self._mistakes += [f"{armed['fault']} never fired"
                               for armed in self.ledger()["faults"] if not armed["fired"]]
        self._unverified = False

    def mistakes(self) -> list[str]:
        """Returns what the test left unproved."""
        self._note_mistakes()
        return self._mistakes


@cache
def overriding_variables() -> list[str]:
    """Globs, in lower case, on the variables that would lead a client away from the fakes."""
    listed = subprocess.run([program(), "list", "variables"], stdout=subprocess.PIPE, text=True,
                            check=True).stdout
    return [name for action, name in map(str.split, listed.splitlines()) if action == "unset"]


def proxies_but_for_loopback() -> dict[str, str]:
    """Code that touches no fake may need its proxy."""
    env = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    direct = env.get("no_proxy") or env.get("NO_PROXY", "")
    direct = direct if direct == "*" else f"127.0.0.1,localhost,{direct}".rstrip(",")
    return {**env, "no_proxy": direct, "NO_PROXY": direct}


def pass_on_kubeconfig() -> None:
    """The Kubernetes client reads the variable once, on import."""
    for module in list(sys.modules.values()):
        if "KUBE_CONFIG_DEFAULT_LOCATION" in getattr(module, "__dict__", ()):
            vars(module)["KUBE_CONFIG_DEFAULT_LOCATION"] = os.getenv("KUBECONFIG", "~/.kube/config")


@contextmanager
def redirected(env: dict[str, str]) -> Iterator[None]:
    """Sends this process's clients to the world that has these variables."""
    changes: dict[str, str | None] = {
        name: None for name in os.environ
        if any(fnmatchcase(name.lower(), pattern) for pattern in overriding_variables())}
    changes.update({"NO_PROXY": "*", "no_proxy": "*", **env})

    def apply(values: dict[str, str | None]) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        pass_on_kubeconfig()

    own = {name: os.getenv(name) for name in changes}
    apply(changes)
    try:
        yield
    finally:
        # What the user's code has set meanwhile stays.
        apply({name: own[name] for name in changes if os.getenv(name) == changes[name]})


def guard_kubernetes(
    kubeconfig: str, request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> None:
    """The Python client keeps the cluster that it loaded."""
    if "kubernetes.config" not in sys.modules:
        return
    client = sys.modules["kubernetes.client"]
    earlier = client.Configuration.get_default_copy()
    request.addfinalizer(lambda: client.Configuration.set_default(earlier))
    sys.modules["kubernetes.config"].load_kube_config(kubeconfig)
    fake = client.Configuration.get_default_copy().host
    call_api = client.ApiClient.call_api

    def call_only_the_fake(api: Any, *arguments: Any, **keywords: Any) -> Any:
        if api.configuration.host != fake:
            pytest.fail(f"misfire: this Kubernetes client is set up for {api.configuration.host}, "
                        "which is not the fake. Let it load the default configuration.")
        return call_api(api, *arguments, **keywords)

    monkeypatch.setattr(client.ApiClient, "call_api", call_only_the_fake)


def marked_options(item: pytest.Item) -> Json:
    """The marker's keywords. A scenario's file, named from the test's folder, becomes its text."""
    marker = item.get_closest_marker("misfire")
    options = dict(marker.kwargs) if marker else {}
    options.pop("search", None)
    if marker and marker.args:
        options["scenario"] = marker.args[0]
    if isinstance(options.get("scenario"), (str, Path)):
        options["scenario"] = (item.path.parent / options["scenario"]).read_text("utf-8-sig")
    return options


def uses_the_fixture(item: pytest.Item) -> bool:
    return "misfire" in getattr(item, "fixturenames", ())


def asks_for_the_fixture(file: Path) -> bool:
    """By a parameter, or by name in a call such as usefixtures()."""
    try:
        source = file.read_bytes()
        nodes = ast.walk(ast.parse(source)) if b"misfire" in source else iter(())
    except (OSError, SyntaxError, ValueError):
        return False
    return any(
        isinstance(node, ast.arg) and node.arg == "misfire"
        or isinstance(node, ast.Call) and "fixture" in ast.dump(node.func)
        and any(isinstance(part, ast.Constant) and part.value == "misfire" for part in node.args)
        for node in nodes)


def sources_of_the_run(config: pytest.Config) -> Iterator[Path]:
    """The selected tests, and the files beside, below and above them that may hold fixtures."""
    here = config.invocation_params.dir
    named = [here / argument.partition("::")[0]
             for argument in config.known_args_namespace.file_or_dir]
    usual = [path for pattern in config.getini("testpaths") if here == config.rootpath
             for path in map(Path, glob.glob(str(here / pattern), recursive=True))]
    for path in [path for path in named if os.path.exists(path)] or usual or [here]:
        if path.is_file():
            yield path
        for above in path.parents:
            yield above / "conftest.py"
            if above.is_relative_to(config.rootpath):
                yield from (file for file in above.glob("*.py")
                            if not any(map(file.match, config.getini("python_files"))))
        for folder, folders, files in os.walk(path):
            folders[:] = [name for name in folders if is_searched(Path(folder, name), config)]
            yield from (Path(folder, name) for name in files if name.endswith(".py"))


def is_searched(folder: Path, config: pytest.Config) -> bool:
    return not (folder.name == "site-packages"
                or any(map(folder.match, config.getini("norecursedirs"))))


def expects_the_fixture(config: pytest.Config) -> bool:
    """This must be known before any of the user's code is imported, so it reads the sources."""
    setting = config.getini("misfire_fixture")
    if setting not in ("auto", "true", "false"):
        raise pytest.UsageError(f"misfire_fixture is auto, true or false, not {setting}")
    if setting != "auto":
        return bool(setting == "true")
    return ("misfire" in config.getini("usefixtures")
            or any(map(asks_for_the_fixture, set(sources_of_the_run(config)))))


class ProcessWorld:
    """The world that this process's own variables lead to. It lasts as long as pytest does."""

    def __init__(self, config: pytest.Config) -> None:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        self.address = stack.enter_context(serving())
        # Opened once and now, before a test can mock sockets.
        self._control = stack.enter_context(closing(HTTPConnection(self.address, timeout=60)))
        self.env = {**self._describe()["env"], **proxies_but_for_loopback()}
        self._redirection = stack.enter_context(ExitStack())
        self.redirect(True)

    def redirect(self, to_fakes: bool) -> None:
        self._redirection.close()
        if to_fakes:
            self._redirection.enter_context(redirected(self.env))

    def traffic(self) -> int:
        """A request that is not modelled shows only as a connection."""
        world = self._describe()
        return int(world["requests"] + world["connections"])

    def _describe(self) -> Json:
        self._control.request("GET", WORLD)
        world: Json = json.load(self._control.getresponse())
        return world


class FixturePlugin:
    """One world at fixed addresses, so that a client that outlives a test reaches the next one's.

    The process's clients are led to it from the start, but not in tests without the fixture.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.world = ProcessWorld(config)
        self._shared_fixtures: set[str] = set()
        self._current: World | None = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """Each worker starts from the user's own settings."""
        self.world.redirect(False)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        # Or an earlier test could leave a client of the user's own service in a cache.
        session.items.sort(key=uses_the_fixture, reverse=True)
        for item in filter(uses_the_fixture, session.items):
            self._shared_fixtures.update(getattr(item, "fixturenames", ()))
        self.world.redirect(False)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.world.redirect(uses_the_fixture(item))
        before = self.world.traffic()
        yield
        if self._current is None and self.world.traffic() > before:
            item.warn(pytest.PytestWarning(REACHED_A_FAKE))

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Before any fixture, or what one had made in the world would be lost."""
        self._current = None
        if uses_the_fixture(item):
            self.world_of(item)

    def world_of(self, item: pytest.Item) -> World:
        if self._current is None:
            self._current = World(self.world.address, marked_options(item))
        return self._current

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """xdist can still run a test without the fixture first."""
        with ExitStack() as stack:
            if fixturedef.scope != "function" and fixturedef.argname in self._shared_fixtures:
                stack.enter_context(redirected(self.world.env))
            yield


def start_again_with_the_plugin_first(config: pytest.Config) -> None:
    """The conftest.py that loaded it has already run, with the user's own settings."""
    root = Path(__file__).parents[__name__.count(".")]
    path = os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), str(root)]))
    env = {**os.environ, "PYTHONPATH": path}
    given = list(config.invocation_params.args)
    arguments = ["-p", __name__, *given]
    if capture := config.pluginmanager.get_plugin("capturemanager"):
        capture.stop_global_capturing()
    sys.stdout.flush()
    os.chdir(config.invocation_params.dir)
    if sys.argv[1:] == given and Path(sys.argv[0]).stem in ("pytest", "py", "__main__"):
        # With the same start, so that a wrapper such as `coverage run` stays.
        words = os.fsdecode(Path("/proc/self/cmdline").read_bytes()).split("\0")[1:-1]
        os.execve(sys.executable,
                  [sys.executable, *words[:len(words) - len(given)], *arguments], env)
    status = subprocess.call([sys.executable, "-m", "pytest", *arguments], env=env)
    pytest.exit("misfire: the tests ran in a new process", returncode=status)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("misfire")
    group.addoption("--misfire", action="store_true",
                    help="search the tests that touch a fake for faults that break them")
    group.addoption("--misfire-args", default="", metavar="FLAGS",
                    help="more flags for the search, as in --misfire-args='--budget 20s'")
    parser.addini("misfire_fixture", default="auto",
                  help="whether tests use the misfire fixture, so that imports must see the fakes: "
                       "auto, true or false")


def start_searching(config: pytest.Config) -> None:
    try:
        from misfire_pytest.plugin import SearchPlugin
    except ModuleNotFoundError as error:
        raise pytest.UsageError(
            "--misfire needs the folder misfire_pytest beside pytest_misfire.py; "
            "the wheel installs both") from error
    config.pluginmanager.register(SearchPlugin(config, sys.modules[__name__]), "misfire-search")


LOADED_FIRST = pytest.StashKey[bool]()
FIXTURE_PLUGIN = pytest.StashKey[FixturePlugin]()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    early_config.stash[LOADED_FIRST] = True
    if early_config.known_args_namespace.misfire:
        start_searching(early_config)
    elif expects_the_fixture(early_config):
        early_config.stash[FIXTURE_PLUGIN] = FixturePlugin(early_config)
        early_config.pluginmanager.register(early_config.stash[FIXTURE_PLUGIN], "misfire-fixture")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "misfire(scenario, clock, search): what the test's world starts as; with "
                   "search=False, --misfire runs it as usual")
    if LOADED_FIRST in config.stash or hasattr(config, "workerinput"):
        return
    if config.getoption("misfire", False) or expects_the_fixture(config):
        start_again_with_the_plugin_first(config)


@pytest.fixture(scope="session")
def misfire_server(pytestconfig: pytest.Config) -> Iterator[str]:
    """The HOST:PORT of the control API."""
    if FIXTURE_PLUGIN in pytestconfig.stash:
        yield pytestconfig.stash[FIXTURE_PLUGIN].world.address
    else:
        with serving() as address:
            yield address


PASSED = pytest.StashKey[bool]()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    outcome = yield
    item.stash[PASSED] = outcome.excinfo is None


@pytest.fixture
def misfire(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Iterator[World]:
    """A fresh world. Its addresses are in os.environ for the length of the test."""
    item = request.node
    if FIXTURE_PLUGIN not in request.config.stash:
        pytest.fail(TOO_LATE, pytrace=False)
    world = request.config.stash[FIXTURE_PLUGIN].world_of(item)
    with redirected(world.env):
        guard_kubernetes(world.env["KUBECONFIG"], request, monkeypatch)
        yield world
    mistakes = world.mistakes()
    # A test that failed had no chance to verify.
    if mistakes and item.stash.get(PASSED, False):
        item.warn(pytest.PytestWarning("misfire: " + "; ".join(mistakes)))
