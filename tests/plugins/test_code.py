"""`Code` where there is no sandbox. `tests/browser/test_code.py` has the interpreter."""

import pytest

from py_agent import NativeHost, UsageError
from py_agent.plugins import Code
from tests.support.calls import Caller


@pytest.mark.parametrize("name", ["run_python", "run_javascript"])
async def test_model_written_code_never_runs_in_the_process(name, tmp_path):
    async with Caller(Code(), host=NativeHost()) as caller:
        result = await caller.call(name, code=f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert result.status == "error" and "needs a browser" in result.text
    assert not (tmp_path / "ran").exists()


async def test_code_can_wait_for_approval():
    async with Caller(Code(approval=True), host=NativeHost()) as caller:
        assert (await caller.start("run_python", code="1")).outcome == "paused"


@pytest.mark.parametrize("options", [{"timeout": 0}, {"memory": 32}, {"memory": 4096}])
def test_impossible_limits_are_refused(options):
    with pytest.raises(UsageError, match="Code needs"):
        Code(**options)


def test_an_approval_function_that_does_not_fit_is_refused_at_once():
    Code(approval=lambda code: "open(" in code)
    with pytest.raises(UsageError, match="source"):
        Code(approval=lambda source: "open(" in source)
