"""The official conformance suite's client scenarios, with `MCP` as `py-agent run` uses it."""

import asyncio
import json
import sys
import webbrowser
from pathlib import Path

import httpx
import playwright
import pytest
import yaml

from py_agent.agent_file import Settings
from py_agent.cli.sign_in import TerminalHost
from py_agent.plugins import MCP
from py_agent.toolkit.origins import origin_of
from tests.support.browser import ROOT
from tests.support.calls import Caller
from tests.support.prerequisites import install_conformance_suite
from tests.support.runs import finish, of_type

HERE = Path(__file__).parent / "conformance"
SUITE = HERE / "node_modules/@modelcontextprotocol/conformance"
#: The suite needs Node 22, which Playwright brings.
NODE = Path(playwright.__file__).parent / "driver/node"

#: These must fail, and the manual must say why.
EXCEPTIONS = {"auth/pre-registration": "needs a client secret"}
#: In these a client passes by giving up, and it must be for the right reason.
REFUSALS = {
    "auth/scope-retry-limit": "Signing in did not help",
    "auth/resource-mismatch": "is for another server",
    "auth/metadata-issuer-mismatch": "is another issuer's",
    **{
        f"auth/iss-{how}": "does not say that it is from"
        for how in ("supported-missing", "wrong-issuer", "unexpected", "normalized")
    },
}
#: It times a reconnection, which a busy machine may make late.
TIMED = "sse-retry"
DOCUMENT = "https://conformance-test.local/client-metadata.json"


@pytest.fixture(scope="module", autouse=True)
def installed_suite():
    install_conformance_suite()


@pytest.fixture(autouse=True)
def visitor_agrees(monkeypatch):
    """The suite's sign-in page sends a browser straight back."""
    monkeypatch.setattr(webbrowser, "open", lambda url: httpx.get(url, follow_redirects=True))


def calls_for(scenario, context, offered):
    """What a model would call. The suite's null for a boolean is no valid argument."""
    if "toolCalls" in context:
        return [
            (call["name"], {k: v for k, v in call["arguments"].items() if v is not None})
            for call in context["toolCalls"]
        ]
    if scenario == "json-schema-2020-12-preservation":
        return [("json_schema_echo", {"schema": offered[0].parameters})]
    samples = {"number": 2, "string": "text"}
    calls = []
    for spec in offered:
        fields, required = (spec.parameters.get(key, ()) for key in ("properties", "required"))
        calls.append(
            (spec.name, {name: samples.get(fields[name].get("type")) for name in required})
        )
    return calls


async def be_the_client(url, scenario, context):
    """Returns what went wrong."""
    id = DOCUMENT if scenario == "auth/basic-cimd" else context.get("client_id")
    settings = Settings(**{"client-ids": {origin_of(url): id} if id else {}})
    async with Caller(MCP(url), host=TerminalHost(settings)) as caller:
        caller.answer_with({})
        greeting = await finish(caller.send("Hello"))
        problems = [notice.data["message"] for notice in of_type(greeting, "notice")]
        for name, arguments in calls_for(scenario, context, caller.mock.requests[-1].tools):
            result = await caller.call(name, **arguments)
            if result.status != "ok" and scenario != "json-schema-ref-no-deref":
                problems.append(result.text)
    return problems


async def run_suite(folder, *options):
    """Each scenario's failures and warnings, by its name."""
    one_at_a_time, problems = asyncio.Lock(), {}

    async def serve(reader, writer):
        job = json.loads(await reader.readline())
        try:
            async with one_at_a_time:
                problems[job["scenario"]] = await be_the_client(**job)
            writer.write("\n".join(problems[job["scenario"]]).encode())
        finally:
            writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        port = server.sockets[0].getsockname()[1]
        command = f'"{sys.executable}" -IS "{HERE / "relay.py"}" {port}'
        arguments = ["client", "--command", command, "--timeout", "100000", "-o", folder, *options]
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        suite = await asyncio.create_subprocess_exec(
            NODE, SUITE / "dist/index.js", *arguments, **pipes
        )
        output, _ = await suite.communicate()
    assert problems, output.decode()
    faults = {}
    for scenario, said in problems.items():
        checks = json.loads(max(folder.glob(f"{scenario}-20*/checks.json")).read_text())
        failed = [each for each in checks if each["status"] in ("FAILURE", "WARNING")]
        faults[scenario] = [each.get("errorMessage") or each["description"] for each in failed]
        if not any(each["status"] == "SUCCESS" for each in checks):
            faults[scenario].append("No check has passed.")
        if scenario not in REFUSALS:
            faults[scenario] += said
        elif REFUSALS[scenario] not in "".join(said):
            faults[scenario].append(f"It did not give up as it should: {said}")
    return faults


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
async def test_every_required_scenario_passes_but_for_the_listed_exceptions(revision, tmp_path):
    required = yaml.safe_load((SUITE / f"requirements/{revision}.yaml").read_text())["client"]
    faults = await run_suite(tmp_path, "--requirements", revision)
    for _ in range(2):
        if faults.get(TIMED):
            faults |= await run_suite(tmp_path, "--scenario", TIMED)

    failed = {name: faults[name] for name in required if faults[name]}
    assert failed.keys() == EXCEPTIONS.keys(), failed
    assert "Basic authentication" in failed["auth/pre-registration"][0]
    assert not faults["json-schema-2020-12-preservation"]
    manual = " ".join((ROOT / "docs/tools.md").read_text().split())
    assert f"| {revision} | {len(required) - len(failed)} of {len(required)} |" in manual
    assert all(f"`{name}`, {reason}" in manual for name, reason in EXCEPTIONS.items())
