"""Loaded as sitecustomize in a Python client that is going to be copied.

Python's exit takes every module apart and looks for garbage. That touches each page of a copy, and
takes longer than the rest of its run. So it is skipped, but only if no finalizer that it would call
can do anything. What exists at the first connection is examined once, before the client is copied,
and each copy then examines only what it has made since.
"""

import atexit
import gc
import io
import os
import sys
import types
from _weakref import ref

# Their finalizers close a socket or log a warning.
QUIET_MODULES = {"_asyncio", "_socket", "asyncio.base_events", "asyncio.futures",
                 "asyncio.selector_events", "asyncio.streams", "asyncio.tasks",
                 "asyncio.unix_events", "urllib3.response"}
FRAMES = {types.GeneratorType: "gi_frame", types.CoroutineType: "cr_frame",
          types.AsyncGeneratorType: "ag_frame"}
STANDARD = getattr(sys, "stdlib_module_names", ())
examined: "set[str]" = set()
suspects: "list[ref[object]]" = []
has_connected = False
exits_in_full = False


def is_standard(thing: object) -> bool:
    return (getattr(thing, "__module__", None) or "builtins").split(".")[0] in STANDARD


def only_warns(finalizer: object) -> bool:
    code = getattr(finalizer, "__code__", None)
    if code is None or not {"warn", "warn_explicit"} & set(code.co_names):
        return False
    import opcode
    return [opcode.opname[step][:4] for step in code.co_code[::2]].count("CALL") == 1


def is_quiet_class(kind: type) -> bool:
    owner = next((base for base in kind.__mro__ if "__del__" in vars(base)), None)
    if owner is None:
        return not issubclass(kind, ref)
    return (bool({kind.__module__, owner.__module__} & QUIET_MODULES)
            or only_warns(vars(owner)["__del__"]))


def is_quiet_file(file: io.IOBase) -> bool:
    if not isinstance(type(file).__del__, types.WrapperDescriptorType):
        return False
    try:
        return file.closed or is_standard(type(file)) and (
            isinstance(file, (io.BytesIO, io.StringIO, io.FileIO)) or not file.writable()
            or file in (sys.stdout, sys.stderr, sys.stdout.buffer, sys.stderr.buffer))
    except Exception:
        return False


def is_quiet(thing: object) -> bool:
    if type(thing) in FRAMES:
        return getattr(thing, FRAMES[type(thing)]) is None
    if issubclass(type(thing), ref):
        callback = getattr(thing, "__callback__")
        return callback is None or is_standard(callback)
    return isinstance(thing, io.IOBase) and is_quiet_file(thing)


def may_connect(module: object) -> bool:
    """Compiled code can do anything as it frees an object. Its imports are in its first pages."""
    path = isinstance(module, types.ModuleType) and module.__dict__.get("__file__")
    if not isinstance(path, str) or not path.endswith(".so"):
        return False
    with open(path, "rb") as library:
        start = library.read(1 << 20)
    return b"\0connect\0" in start or b"\0curl_" in start


def examine_what_is_new() -> None:
    global exits_in_full
    modules = sys.modules.keys() - examined
    examined.update(modules)
    try:
        exits_in_full |= any(name.split(".")[0] not in STANDARD
                             and may_connect(sys.modules.get(name)) for name in modules)
        things = gc.get_objects()
        kinds = {kind for kind in set(map(type, things)) if not is_quiet_class(kind)}
        suspects.extend(ref(thing) for thing in things
                        if type(thing) in kinds and not is_quiet(thing))
    except Exception:
        exits_in_full = True


def before_collection(phase: str, details: "dict[str, int]") -> None:
    if details["generation"] == 2:
        gc.unfreeze()


def on_audit(event: str, arguments: object) -> None:
    global has_connected
    if has_connected or event not in ("socket.connect", "subprocess.Popen"):
        return
    has_connected = True
    examine_what_is_new()
    # This hides all that has been examined from `gc.get_objects`.
    gc.freeze()
    gc.callbacks.append(before_collection)


@atexit.register
def leave_memory_alone() -> None:
    examine_what_is_new()
    if exits_in_full or not all(one() is None or is_quiet(one()) for one in suspects):
        return gc.unfreeze()
    if has_connected:
        gc.callbacks.remove(before_collection)
    kept: "list[object]" = [sys.modules.pop(name) for name in list(sys.modules)
                            if name not in ("__main__", "sys", "builtins", "threading")]
    kept.append(kept)
    gc.freeze()


sys.addaudithook(on_audit)

# The client must not see this folder, and must get the module that this one stands in front of.
here = os.path.dirname(__file__)
sys.path.remove(here)
others = [part for part in os.environ.pop("PYTHONPATH").split(os.pathsep) if part != here]
if others:
    os.environ["PYTHONPATH"] = os.pathsep.join(others)
this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
finally:
    sys.modules.setdefault("sitecustomize", this)
