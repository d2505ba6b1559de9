"""A gate that fails a change which adds a TODO line.

The contract is in .towpath/wit/deps/. What you print shows in `towpath plugin test`.
"""

from wit_world import exports
from wit_world.exports.gate import Description, Scope, Subject
from wit_world.imports import repo
from wit_world.imports.verdicts import (
    Failure,
    Finding,
    Severity,
    Verdict,
    Verdict_Fail,
    Verdict_Pass,
)

MARKERS = ["TODO"]


class Gate(exports.Gate):
    def describe(self, base: str) -> Description:
        # A rule about the change is not run again when the trunk moves.
        return Description(Scope.CHANGE, checks=[])

    def judge(self, subject: Subject) -> Verdict:
        # Findings go to the agent, which gets a round to correct them.
        findings = [
            Finding(Severity.ERROR, change.path, line.number, f"finish this: {line.text}")
            for change in repo.changes(subject.base, subject.head)
            for line in repo.diff(subject.base, subject.head, change.path).added
            if any(marker in line.text for marker in MARKERS)
        ]
        if findings:
            return Verdict_Fail(Failure("it leaves work unfinished", findings, signature=None))
        return Verdict_Pass("nothing is left unfinished")
