"""Loaded as sitecustomize in a run that records stacks. It tells misfire which lines send on each
socket and start each program, in the format that tracer/stacks/marker.hpp describes."""

import _thread
import itertools
import os
import sys
from posix import getpid, stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType, ModuleType
    from typing import Any

MOST_FRAMES = 200
SPAWNS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.spawn"}
calls = itertools.count(1)
this_thread = getattr(_thread, "_local")()
task_creator: "Any" = None  # A context variable, once asyncio is loaded.
runs_a_callback: "object" = None  # The code of the event loop that does.


class Activation:
    """Stands in a frame's unused `f_trace`, and so names it without keeping its variables alive."""

    def __init__(self) -> None:
        self.name = f"{getpid()}.{next(calls)}"

    def __call__(self, *event: object) -> None:
        pass


def activation_of(frame: "FrameType") -> str:
    if frame.f_trace is None and sys.gettrace() is None:
        frame.f_trace = Activation()
    tag: object = frame.f_trace
    return tag.name if isinstance(tag, Activation) else ""


def creator_of_thread() -> "list[str]":
    threading = sys.modules.get("threading")
    thread = threading and threading._active.get(threading.get_ident())
    return getattr(this_thread, "creator", None) or getattr(thread, "_misfire_creator", [])


def stack(as_creator: bool = False) -> "list[str]":
    """The live frames, and then those that created this task or thread."""
    frames = []
    frame: "FrameType | None" = sys._getframe(1)
    while frame is not None and frame.f_code is not runs_a_callback:
        code = frame.f_code
        if frame.f_globals is not globals():
            name = getattr(code, "co_qualname", code.co_name).replace("<locals>.", "")
            frames.append(f"{code.co_filename}\x1f{frame.f_lineno}\x1f{name}\x1f"
                          f"{activation_of(frame)}\x1f{'started' if as_creator else ''}")
        frame = frame.f_back
    frames += creator_of_thread() if frame is None else task_creator.get()
    return frames[:MOST_FRAMES]


def tell(target: object) -> None:
    try:
        stat("\x1e".join([f"/proc/misfire-stack/{target}", *stack()]))
    except (OSError, ValueError):
        pass


def before(owner: type, name: str, action: "Callable[..., None]") -> None:
    method = getattr(owner, name)

    def wrapper(*arguments: object, **options: object) -> object:
        action(*arguments, **options)
        return method(*arguments, **options)

    setattr(owner, name, wrapper)


def on_send(socket: "Any", *arguments: object, **options: object) -> None:
    tell(socket.fileno())


def hook_sockets(module: "ModuleType") -> None:
    for name in "send", "sendall", "sendmsg":
        before(module.socket, name, on_send)


def hook_tls(module: "ModuleType") -> None:
    for name in "send", "write":
        before(module.SSLSocket, name, on_send)


def on_call_soon(loop: object, callback: object = None, *arguments: object,
                 context: "Any" = None) -> None:
    """A task's first step is scheduled by the code that creates it."""
    task = getattr(callback, "__self__", None)
    if context is not None and not arguments and isinstance(task, sys.modules["asyncio"].Task):
        try:
            context.run(task_creator.set, stack(as_creator=True))
        except RuntimeError:
            pass  # A later step, which the task schedules from inside its own context.


def hook_tasks(module: "ModuleType") -> None:
    global runs_a_callback, task_creator
    task_creator = sys.modules["contextvars"].ContextVar("creator", default=[])
    runs_a_callback = module.Handle._run.__code__
    before(module.BaseEventLoop, "call_soon", on_call_soon)


def hook_pools(module: "ModuleType") -> None:
    submit = module.ThreadPoolExecutor.submit

    def wrapper(pool: object, job: "Callable[..., object]", /, *arguments: object,
                **options: object) -> object:
        creator = stack(as_creator=True)

        def run() -> object:
            this_thread.creator = creator
            return job(*arguments, **options)

        return submit(pool, run)

    module.ThreadPoolExecutor.submit = wrapper


def hook_threads(module: "ModuleType") -> None:
    before(module.Thread, "start",
           lambda thread: setattr(thread, "_misfire_creator", stack(as_creator=True)))


# Importing these here would change what the client sees, so each is hooked when it is imported.
HOOKS = {"socket": hook_sockets, "ssl": hook_tls, "asyncio": hook_tasks, "threading": hook_threads,
         "concurrent.futures.thread": hook_pools}


class HookingFinder:
    def find_spec(self, name: str, *where: "Any") -> "Any":
        others = sys.meta_path[sys.meta_path.index(self) + 1:] if name in HOOKS else []
        spec: "Any" = next(filter(None, (other.find_spec(name, *where) for other in others)), None)
        if spec:
            load = spec.loader.exec_module

            def load_and_hook(module: "ModuleType") -> None:
                load(module)
                if module.__name__ == name:
                    HOOKS[name](module)

            spec.loader.exec_module = load_and_hook
        return spec


def on_audit(event: str, arguments: "tuple[Any, ...]") -> None:
    if event == "socket.connect":
        tell(arguments[0].fileno())
    elif event in SPAWNS:
        tell("child")


for loaded in HOOKS.keys() & sys.modules.keys():
    HOOKS[loaded](sys.modules[loaded])
sys.meta_path.insert(0, HookingFinder())
sys.addaudithook(on_audit)

# The client must get the module that this one stands in front of.
sys.path.remove(os.path.dirname(__file__))
this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
finally:
    sys.modules.setdefault("sitecustomize", this)
