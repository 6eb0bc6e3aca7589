"""A file that has the answer file's name, and that misfire did not make, is never lost."""

import subprocess

import pytest
from conftest import MISFIRE, eventually

ANSWER = """[ ! -e out.txt ] && curl -fs -m 30 "$MISFIRE_SANDBOX_URL/health" >/dev/null || exit 1
            echo result >out.txt
"""


def scenario(misfire, script=ANSWER):
    return misfire.scenario(client=["sh", "-c", script], answer={"file": "out.txt"})


def answer_files(misfire):
    return {path.name: path.read_text() for path in misfire.folder.glob("*out.txt*")}


@pytest.mark.parametrize("clock", ["real", "simulated"])
@pytest.mark.parametrize("old", [{}, {"out.txt": "mine"}])
def test_the_folder_is_as_it_was_after_misfire_is_killed(misfire, clock, old):
    for name, text in old.items():
        (misfire.folder / name).write_text(text)
    path = scenario(misfire, ANSWER + ": >started; while :; do :; done")
    with subprocess.Popen([MISFIRE, "run", path, "--clock", clock]) as process:
        assert eventually((misfire.folder / "started").exists)
        process.kill()
    assert eventually(lambda: not (misfire.folder / ".out.txt.misfire-lock").exists())
    assert answer_files(misfire) == old


def test_several_misfires_in_one_folder_take_turns(misfire):
    (misfire.folder / "out.txt").write_text("mine")
    command = [MISFIRE, "check", scenario(misfire), "--shard"]
    shards = [subprocess.Popen([*command, f"{shard}/3"]) for shard in range(3)]
    assert [shard.wait(timeout=300) for shard in shards] == [0, 0, 0]
    assert answer_files(misfire) == {"out.txt": "mine"}


@pytest.mark.parametrize("names", [
    ["out.txt.misfire-kept"],
    ["out.txt", "out.txt.misfire-kept", "out.txt.misfire-kept-2", ".out.txt.misfire-lock"],
])
def test_files_with_the_names_that_misfire_uses_are_left_alone(misfire, names):
    for name in names:
        (misfire.folder / name).write_text(name)
    result = misfire("run", scenario(misfire))
    assert result.status == 0 and "out.txt.misfire-kept looks like an old" in result.out, result
    assert answer_files(misfire) == {name: name for name in names}


def test_a_folder_is_refused(misfire):
    (misfire.folder / "out.txt").mkdir()
    result = misfire("run", scenario(misfire))
    assert result.status == 2 and "it is not a plain file" in result.err, result
    assert (misfire.folder / "out.txt").is_dir()


def test_the_client_may_make_the_folder_of_its_answer(misfire):
    result = misfire.run(f"mkdir -p made && cd made && {ANSWER}", answer={"file": "made/out.txt"},
                         expect={"answer": "result\n"})
    assert result.status == 0, result
