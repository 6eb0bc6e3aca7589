import sandbox


def test_runs():
    sandbox.run("./status")


def test_counts():
    assert len(sandbox.run("./list")) == 5


def test_counts_again():
    assert len(sandbox.run("./other")) == 5


def test_retries():
    sandbox.run("./migrate", attempts=2)


def test_plain():
    assert sandbox.run
